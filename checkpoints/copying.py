"""Copies a whole database into an empty one, of either kind. Checkpoints stay behind: the journal makes them anew."""

from collections.abc import Iterator

from deskgraph.checkpoints.database import Row, Tx, marks
from deskgraph.core.errors import Conflict

# Each table with its key. Leases and rate counts are of the moment, so they stay behind too.
TABLES = {
    "threads": "number",
    "steps": "thread_id, seq",
    "message_ids": "thread_id, message_id",
    "queue": "thread_id, turn",
    "timers": "thread_id, kind",
    "tokens": "hash",
    "operators": "name",
    "words": "word, thread",
    "tallies": "hour, name, label",
    "gaps": "thread_id, seq",
    "corrections": "thread_id, seq",
    "outbox": "number",
}
_PAGE = 2000


def copy(target: Tx, source: Tx) -> int:
    """Returns the number of threads."""
    if target.value("SELECT 1 FROM threads LIMIT 1") or target.value("SELECT 1 FROM operators LIMIT 1"):
        raise Conflict("The target database is not empty, so nothing was copied.")
    for table, key in TABLES.items():
        for rows in _pages(source, table, key):
            target.many(f"INSERT INTO {table} VALUES ({marks(rows[0])})", rows)
        if key == "number":
            target.continue_numbering(table)
    return int(target.value("SELECT count(*) FROM threads"))


def _pages(source: Tx, table: str, key: str) -> Iterator[list[Row]]:
    width, condition, last = key.count(",") + 1, "", tuple[object, ...]()
    while rows := source.rows(
        f"SELECT {key}, {table}.* FROM {table} {condition} ORDER BY {_places(width)} LIMIT {_PAGE}", *last
    ):
        yield [row[width:] for row in rows]
        last = rows[-1][:width]
        condition = f"WHERE ({key}) > ({marks(last)})"


def _places(width: int) -> str:
    return ", ".join(str(place + 1) for place in range(width))
