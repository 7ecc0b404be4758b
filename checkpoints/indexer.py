"""Brings the search index and the tallies up to date with the journal, apart from the turns, and exactly once."""

from collections import defaultdict

from deskgraph.checkpoints import journal, search, tallies, threads
from deskgraph.checkpoints.database import Database, Tx

BATCH = 100


async def catch_up(db: Database) -> None:
    """Index what is behind now. What arrives meanwhile waits for the next call, so this ends under any load."""
    after = 0
    while behind := await db.read(_behind, after):
        await db.write(index, [thread_id for _, thread_id in behind])
        if len(behind) < BATCH:
            return
        after = behind[-1][0]


def _behind(tx: Tx, after: int) -> list[tuple[int, str]]:
    return tx.rows(
        "SELECT number, id FROM threads WHERE indexed < seq AND number > ? ORDER BY number LIMIT ?", after, BATCH
    )


def index(tx: Tx, thread_ids: list[str]) -> None:
    sums: dict[tuple[int, str, str], float] = defaultdict(float)
    for thread_id in thread_ids:
        if not (thread := threads.find(tx, thread_id, lock=True)):
            continue
        steps = journal.read(tx, thread_id, after=tx.value("SELECT indexed FROM threads WHERE id = ?", thread_id))
        texts = [step["text"] for step in steps if step.kind in ("message", "note", "comment")]
        search.index(tx, thread, " ".join([thread.id, thread.customer_id or "", *texts]))
        for key, amount in tallies.count(tx, thread, steps).items():
            sums[key] += amount
        tx.run("UPDATE threads SET indexed = seq WHERE id = ?", thread_id)
    tallies.add(tx, sums)
