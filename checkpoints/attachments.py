"""The files that messages carry. Each belongs to one thread, and goes when that does."""

from collections.abc import Collection
from dataclasses import dataclass, field

from deskgraph.checkpoints.database import Tx, marks
from deskgraph.core.errors import NotFound
from deskgraph.core.step_parts import AttachedFile

UNSENT_LIFETIME = 86_400  # An upload that no message has named is deleted after this many seconds.
_COLUMNS = "id, name, type, data, preview, text"


@dataclass(frozen=True)
class StoredFile:
    """A file, with what was read from it when it came."""

    id: str
    name: str
    type: str
    data: bytes = field(repr=False)
    preview: bytes | None = field(default=None, repr=False)  # A small JPEG, if the file is a picture.
    text: str = field(default="", repr=False)


def add(tx: Tx, thread_id: str, file: StoredFile, *, is_sent: bool = False) -> None:
    """Store a file."""
    tx.run(
        f"INSERT INTO attachments (thread_id, size, unsent_since, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(thread_id, len(file.data), None if is_sent else tx.now),
        *(file.id, file.name, file.type, file.data, file.preview, file.text),
    )


def describe(tx: Tx, thread_id: str, file_id: str) -> AttachedFile:
    """Describe a file as a message's step holds it. Raises `NotFound` unless it is this thread's."""
    select = "SELECT name, type, size, text, preview IS NOT NULL FROM attachments WHERE thread_id = ? AND id = ?"
    for name, kind, size, text, has_preview in tx.rows(select, thread_id, file_id):
        described = AttachedFile(id=file_id, name=name, type=kind, size=size)
        if text:
            described["text"] = text
        if has_preview:
            described["picture"] = True
        return described
    raise _missing(file_id)


def mark_sent(tx: Tx, thread_id: str, file_id: str) -> None:
    """Keep a file for as long as its thread, since a message names it."""
    tx.run("UPDATE attachments SET unsent_since = NULL WHERE thread_id = ? AND id = ?", thread_id, file_id)


def get(tx: Tx, thread_id: str, file_id: str) -> StoredFile:
    """Read a file. Raises `NotFound` unless it is this thread's."""
    for row in tx.rows(f"SELECT {_COLUMNS} FROM attachments WHERE thread_id = ? AND id = ?", thread_id, file_id):
        return StoredFile(*row)
    raise _missing(file_id)


def previews(tx: Tx, thread_id: str, file_ids: Collection[str]) -> dict[str, bytes]:
    """Read the previews of those of these files that have one, by their ids."""
    ids = list(file_ids)
    select = f"SELECT id, preview FROM attachments WHERE thread_id = ? AND id IN ({marks(ids)}) AND preview IS NOT NULL"
    return dict(tx.rows(select, thread_id, *ids))


def sent_in(tx: Tx, thread_id: str) -> list[StoredFile]:
    """Read the files that a thread's messages carry."""
    select = f"SELECT {_COLUMNS} FROM attachments WHERE thread_id = ? AND unsent_since IS NULL ORDER BY id"
    return [StoredFile(*row) for row in tx.rows(select, thread_id)]


def copy(tx: Tx, source_id: str, target_id: str, file_ids: Collection[str]) -> None:
    """Give one thread copies of another's files, under the same ids."""
    columns = f"size, {_COLUMNS}"
    insert = f"INSERT INTO attachments (thread_id, {columns}) SELECT ?, {columns} FROM attachments"
    for file_id in file_ids:
        tx.run(f"{insert} WHERE thread_id = ? AND id = ?", target_id, source_id, file_id)


def forget_unsent(tx: Tx) -> None:
    """Delete the uploads that were never sent."""
    tx.run("DELETE FROM attachments WHERE unsent_since < ?", tx.now - UNSENT_LIFETIME)


def _missing(file_id: str) -> NotFound:
    return NotFound(f"This thread has no attachment {file_id[:40]!a}. Upload the file to this thread first.")
