"""Deletes threads and customers on request, and threads once the desk's `retention_days` have passed."""

from deskgraph.checkpoints import indexer, threads, word_index
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.desk.settings import Settings

BATCH = 100


def delete(tx: Tx, thread_id: str) -> None:
    """Delete a thread and its forks. What it added to the statistics stays."""
    threads.get(tx, thread_id, lock=True)
    indexer.index(tx, [thread_id])
    threads.delete(tx, thread_id)


def delete_customer(tx: Tx, customer_id: str) -> list[str]:
    """Delete every thread of a customer, and with them all that is remembered. Returns the threads' ids."""
    thread_ids = threads.ids_of_customer(tx, customer_id)
    _delete_each(tx, thread_ids)
    return thread_ids


async def clear_traces(db: Database) -> None:
    """Clear what deleted threads leave in the database's files. Turns go on between its small steps."""
    while await db.read(word_index.needs_sweeping):
        await db.write(word_index.sweep)
    await db.tidy()


async def delete_expired(db: Database, settings: Settings) -> None:
    """Delete the threads that nobody has touched for `retention_days`, apart from those that wait for a person."""
    if not settings.retention_days:
        return
    seconds = settings.retention_days * 86_400
    while await db.read(threads.untouched_for, seconds, 1):
        await db.write(_delete_batch, seconds)


def _delete_batch(tx: Tx, seconds: float) -> None:
    _delete_each(tx, threads.untouched_for(tx, seconds, BATCH, lock=True))


def _delete_each(tx: Tx, thread_ids: list[str]) -> None:
    for thread_id in thread_ids:
        if threads.find(tx, thread_id, lock=True):  # A fork may have gone with its parent.
            delete(tx, thread_id)
