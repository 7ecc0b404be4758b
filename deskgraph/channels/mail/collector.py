"""Brings new mail from the mailbox to the service, once each.

Every worker may do this at the same time. The mailbox's bookmark moves in the transaction that stores a mail, so only
one of them stores it, and a crash at any point loses nothing.
"""

import logging
import time
from functools import partial

from imapclient.exceptions import IMAPClientError

from deskgraph.channels.mail.mailbox import Mailbox
from deskgraph.channels.mail.reading import Letter, read_letter, trimmed
from deskgraph.channels.mail.receiving import NOTHING, store_letter
from deskgraph.channels.mail.settings import EmailSettings, MailServer
from deskgraph.checkpoints import mails
from deskgraph.checkpoints.database import Tx
from deskgraph.core.errors import TooMany
from deskgraph.core.tasks import in_own_thread
from deskgraph.desk.definition import Desk
from deskgraph.service.channel import Arrival, Door
from deskgraph.service.customers import Accepted

LONGEST_WAIT = 300.0  # Seconds between two attempts to sign in. Servers lock an account that tries too often.
log = logging.getLogger("deskgraph")


class Collector:
    """Keeps a connection to the mailbox, and makes it again when it breaks."""

    def __init__(self, server: MailServer, settings: EmailSettings, desk: Desk) -> None:
        self._server = server
        self._settings = settings
        self._desk = desk
        self._name = f"{server.user.lower()}@{server.host}/{server.folder}"
        self._mailbox: Mailbox | None = None
        self._failures = 0
        self._next_attempt = 0.0

    async def collect(self, door: Door) -> None:
        """Admit every mail that has come since the bookmark."""
        if time.monotonic() < self._next_attempt:
            return
        try:
            self._mailbox = self._mailbox or await in_own_thread(partial(Mailbox, self._server))
            await self._admit_new_mail(self._mailbox, door)
            self._failures = 0
        except TooMany:
            log.warning("A thread has too many messages waiting, so the mailbox waits too.")
        except (OSError, IMAPClientError) as error:
            self.disconnect()
            self._next_attempt = time.monotonic() + min(LONGEST_WAIT, 2.0 ** min(self._failures, 20))
            self._failures += 1
            cause = f"{type(error).__name__}: {error}".replace(self._server.password, "***")[:300]
            log.warning("The mailbox cannot be read, and will be tried again.", extra={"error": cause})
            await door.db.write(mails.count_failed_read)

    def disconnect(self) -> None:
        if self._mailbox:
            self._mailbox.close()
            self._mailbox = None

    async def _admit_new_mail(self, mailbox: Mailbox, door: Door) -> None:
        numbering = await in_own_thread(mailbox.numbering)
        bookmark = await door.db.read(mails.bookmark, self._name)
        if not bookmark or bookmark.validity != numbering.validity:
            bookmark = await door.db.write(mails.begin_reading, self._name, *numbering)
        if bookmark.last_uid + 1 >= numbering.next_uid:
            return
        for uid in await in_own_thread(partial(mailbox.unread_by_desk, bookmark)):
            fetched = await in_own_thread(partial(mailbox.fetch, uid))
            if not fetched:
                continue
            letter = await in_own_thread(partial(read_letter, fetched, self._desk.settings.masking))
            is_reply = bool(await door.db.read(mails.known, letter.references))
            letter = await in_own_thread(partial(trimmed, letter, is_reply=is_reply))
            await door.admit(Arrival(partial(self._store, letter=letter, validity=numbering.validity, uid=uid)))
            if letter.reply_to and not letter.is_automatic:  # The others stay unread, for a person to look through.
                await in_own_thread(partial(mailbox.mark_read, uid))
        await door.db.write(mails.move_bookmark, self._name, numbering.validity, numbering.next_uid - 1)

    def _store(self, tx: Tx, *, letter: Letter, validity: int, uid: int) -> Accepted:
        is_first = mails.move_bookmark(tx, self._name, validity, uid)
        return store_letter(tx, letter, self._settings, self._desk) if is_first else NOTHING
