"""One connection to an IMAP mailbox. Every method blocks."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from imapclient import SEEN, IMAPClient

from deskgraph.channels.mail.settings import MailServer
from deskgraph.checkpoints.mails import Bookmark

MAX_MAIL_BYTES = 40 * 1024 * 1024  # Of a larger mail, only the headers are read.
FIRST_LOOK_BACK = 86_400
_TIMEOUT = 60

logging.getLogger("imapclient").setLevel(logging.WARNING)  # Below that, it logs whole mails.


class Numbering(NamedTuple):
    """How the server numbers the mailbox just now."""

    validity: int
    next_uid: int


class Fetched(NamedTuple):
    """A mail as the server has it."""

    raw: bytes
    is_whole: bool


class Mailbox:
    """Signs in, and reads mails without marking them."""

    def __init__(self, server: MailServer) -> None:
        tls = ssl.create_default_context()
        self._folder = server.folder
        self._client = IMAPClient(server.host, server.port, ssl=server.is_tls, ssl_context=tls, timeout=_TIMEOUT)
        try:
            if not (server.is_tls or server.is_on_this_machine):
                self._client.starttls(tls)
            self._sign_in(server)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(Exception):
            self._client.shutdown()

    def numbering(self) -> Numbering:
        """Open the folder, or look at it again."""
        folder = self._client.select_folder(self._folder)
        next_uid = folder.get(b"UIDNEXT") or max(self._client.search("ALL"), default=0) + 1
        return Numbering(folder[b"UIDVALIDITY"], next_uid)

    def unread_by_desk(self, bookmark: Bookmark) -> list[int]:
        """List the mails after a bookmark, oldest first. What a person has opened in a mail program counts too."""
        first_new = max(bookmark.last_uid + 1, bookmark.first_new_uid)
        # A range that ends with * always takes in the last mail, even if that is below its start.
        new = [uid for uid in self._client.search(["UID", f"{first_new}:*"]) if uid >= first_new]
        return sorted([*self._left_from_before(bookmark), *new])

    def fetch(self, uid: int) -> Fetched | None:
        """Read a mail. Returns None if it has been moved or deleted meanwhile."""
        size = self._client.fetch([uid], ["RFC822.SIZE"]).get(uid, {}).get(b"RFC822.SIZE", 0)
        part = "" if size <= MAX_MAIL_BYTES else "HEADER"
        raw = self._client.fetch([uid], [f"BODY.PEEK[{part}]"]).get(uid, {}).get(f"BODY[{part}]".encode())
        return Fetched(raw, is_whole=not part) if raw else None

    def mark_read(self, uid: int) -> None:
        self._client.add_flags([uid], [SEEN], silent=True)

    def _sign_in(self, server: MailServer) -> None:
        if f"{server.user}{server.password}".isascii():
            self._client.login(server.user, server.password)
        else:
            self._client.plain_login(server.user, server.password)

    def _left_from_before(self, bookmark: Bookmark) -> Iterator[int]:
        """Yield the mails that were there at the first connection, if they are unread and of the day before it."""
        if bookmark.last_uid + 1 >= bookmark.first_new_uid:
            return
        since = bookmark.began_at - FIRST_LOOK_BACK
        day_before = datetime.fromtimestamp(since - 86_400, UTC).date()  # A search knows only the server's own days.
        span = f"{bookmark.last_uid + 1}:{bookmark.first_new_uid - 1}"
        uids = self._client.search(["UID", span, "UNSEEN", "SINCE", day_before])
        for uid, facts in self._client.fetch(uids, ["INTERNALDATE"]).items():
            if facts[b"INTERNALDATE"].timestamp() >= since:
                yield uid
