"""What time does to threads: a reminder to a customer who waits, an idle operator's claim, and retention."""

from deskgraph.checkpoints import indexer, journal, threads
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.core.steps import Step, message
from deskgraph.desk.settings import Settings

_WAITED = "waiting_since IS NOT NULL AND reminded = 0 AND waiting_since < ?"
_IDLE = "status = 'claimed' AND operator_at < ? AND operator != 'chatwoot'"  # which has an inbox of its own
# A thread that waits for a person is owed an answer, however old it is.
_EXPIRED = "created_at < ? AND updated_at < ? AND (status IN ('open', 'closed') OR parent IS NOT NULL)"


async def nudge(db: Database, settings: Settings) -> list[str]:
    """So that no thread stays stuck. Returns those that changed."""
    reminder = message("notice", "desk", settings.notices.still_waiting, reminder=True)
    unclaim = Step("unclaim", {"operator": "desk", "idle": True})
    changed = []
    for condition, seconds, step in (
        (_WAITED, settings.wait_notice_after, reminder),
        (_IDLE, settings.idle_operator_after, unclaim),
    ):
        if await db.read(_due, condition, seconds):
            changed += await db.write(_append_where_due, condition, seconds, step)
    return changed


async def expire(db: Database, settings: Settings) -> None:
    """Delete the threads that nobody has touched for `retention_days`."""
    if not settings.retention_days:
        return
    seconds = settings.retention_days * 86_400
    while await db.read(_due, _EXPIRED, seconds):
        await db.write(_delete_where_due, seconds)


def delete(tx: Tx, thread_id: str) -> None:
    threads.get(tx, thread_id, lock=True)
    indexer.index(tx, [thread_id])  # its counts stay in the figures
    threads.delete(tx, thread_id)


def _due(tx: Tx, condition: str, seconds: float, lock: str = "") -> list[str]:
    times = [tx.now - seconds] * condition.count("?")
    return [thread_id for (thread_id,) in tx.rows(f"SELECT id FROM threads WHERE {condition} LIMIT 100{lock}", *times)]


def _append_where_due(tx: Tx, condition: str, seconds: float, step: Step) -> list[str]:
    due = _due(tx, condition, seconds, tx.for_update)
    for thread_id in due:
        journal.append(tx, threads.get(tx, thread_id), [step])
    return due


def _delete_where_due(tx: Tx, seconds: float) -> None:
    for thread_id in _due(tx, _EXPIRED, seconds, tx.for_update):
        if threads.find(tx, thread_id):  # a fork may have gone with its parent
            delete(tx, thread_id)
