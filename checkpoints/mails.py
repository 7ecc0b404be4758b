"""Which thread each e-mail belongs to, and how far a mailbox has been read."""

from collections.abc import Sequence
from typing import NamedTuple

from deskgraph.checkpoints import tallies
from deskgraph.checkpoints.database import Tx, marks


class KnownMail(NamedTuple):
    """An e-mail that the desk has received or written."""

    message_id: str  # Its Message-ID header.
    thread_id: str
    turn: int
    is_ours: bool


class Bookmark(NamedTuple):
    """How far a mailbox has been read. IMAP numbers its mails in rising order, for as long as `validity` stays."""

    validity: int
    last_uid: int
    first_new_uid: int  # The mails below this were there at the first connection.
    began_at: float


def add(tx: Tx, mail: KnownMail) -> None:
    """Note an e-mail's thread."""
    tx.run("INSERT INTO mails VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *mail[:3], int(mail.is_ours))


def known(tx: Tx, message_ids: Sequence[str]) -> list[KnownMail]:
    """Read what is known of these e-mails, in the order given. Two senders may have used one id."""
    if not message_ids:
        return []
    rows = tx.rows(f"SELECT * FROM mails WHERE message_id IN ({marks(message_ids)})", *message_ids)
    return sorted((KnownMail(*row) for row in rows), key=lambda mail: message_ids.index(mail.message_id))


def of_thread(tx: Tx, thread_id: str, until_turn: int) -> list[KnownMail]:
    """Read a thread's e-mails up to a turn, oldest first."""
    select = "SELECT * FROM mails WHERE thread_id = ? AND turn <= ? ORDER BY turn, is_ours"
    return [KnownMail(*row) for row in tx.rows(select, thread_id, until_turn)]


def bookmark(tx: Tx, mailbox: str) -> Bookmark | None:
    """Read a mailbox's bookmark."""
    select = "SELECT validity, last_uid, first_new_uid, began_at FROM mailboxes WHERE name = ?"
    rows = tx.rows(select, mailbox)
    return Bookmark(*rows[0]) if rows else None


def begin_reading(tx: Tx, mailbox: str, validity: int, first_new_uid: int) -> Bookmark:
    """Put a bookmark in a mailbox that is new, or that its server has numbered anew. Another process may be first."""
    tx.run(
        "INSERT INTO mailboxes VALUES (?, ?, 0, ?, ?) ON CONFLICT (name) DO UPDATE"
        " SET validity = excluded.validity, last_uid = 0, first_new_uid = excluded.first_new_uid,"
        " began_at = excluded.began_at WHERE mailboxes.validity <> excluded.validity",
        *(mailbox, validity, first_new_uid, tx.now),
    )
    found = bookmark(tx, mailbox)
    assert found
    return found


def move_bookmark(tx: Tx, mailbox: str, validity: int, uid: int) -> bool:
    """Move the bookmark on to a mail. Returns False if another process has got there already."""
    update = "UPDATE mailboxes SET last_uid = ? WHERE name = ? AND validity = ? AND last_uid < ?"
    return bool(tx.run(update, uid, mailbox, validity, uid))


def count_failed_read(tx: Tx) -> None:
    """Count an attempt to read the mailbox that has failed."""
    tallies.add(tx, [tallies.Tally(tallies.quarter_of(tx.now), "mailbox_errors", (), 1)])
