"""Copies a whole database into an empty one, of either kind. Checkpoints stay behind: the journal makes them anew."""

from collections.abc import Iterator

from deskgraph.checkpoints.database import Row, Tx, marks
from deskgraph.core.errors import Conflict

# Each table that is copied, with its key. Leases, rate counts, viewers and workers matter only for a moment.
TABLES = {
    "threads": "number",
    "steps": "thread_id, seq",
    "message_ids": "thread_id, message_id",
    "queue": "thread_id, turn",
    "timers": "thread_id, kind",
    "tokens": "hash",
    "operators": "name",
    "thread_words": "thread",
    "tallies": "quarter, name, label",
    "gaps": "thread_id, seq",
    "corrections": "thread_id, seq",
    "memories": "thread_id, seq",
    "ratings": "thread, seq",
    "attachments": "thread_id, id",
    "mails": "message_id, thread_id",
    "mailboxes": "name",
    "outbox": "number",
    "outcomes": "thread, name",
    "instructions": "digest",
}
_PAGE = 2000
_PAGE_OF_FILES = 5


def copy(target: Tx, source: Tx) -> int:
    """Copy every table into an empty database, and return the number of threads."""
    if target.value("SELECT 1 FROM threads LIMIT 1") or target.value("SELECT 1 FROM operators LIMIT 1"):
        raise Conflict("The target database is not empty, so nothing was copied.")
    for table, key in TABLES.items():
        for rows in _pages(source, table, key):
            target.many(f"INSERT INTO {table} VALUES ({marks(rows[0])})", rows)
        if key == "number":
            target.continue_numbering(table)
    return int(target.value("SELECT count(*) FROM threads"))


def _pages(source: Tx, table: str, key: str) -> Iterator[list[Row]]:
    """Yield a table's rows a page at a time, in the order of its key."""
    # The key's columns are selected once more in front of the row, and each page starts after the last one's key.
    width = len(key.split(","))
    order = ", ".join(str(position) for position in range(1, width + 1))
    select = f"SELECT {key}, {table}.* FROM {table}"
    size = _PAGE_OF_FILES if table == "attachments" else _PAGE
    rows = source.rows(f"{select} ORDER BY {order} LIMIT {size}")
    while rows:
        yield [row[width:] for row in rows]
        last_key = rows[-1][:width]
        rows = source.rows(f"{select} WHERE ({key}) > ({marks(last_key)}) ORDER BY {order} LIMIT {size}", *last_key)
