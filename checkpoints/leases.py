"""Each thread's queue of turns, and the lease that lets one process at a time work through it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx, marks
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import HeldStep

LIFETIME = 10.0  # Seconds. A dead holder's turns wait this long.


@dataclass(frozen=True)
class Lease:
    """One process's right to run a thread's turns."""

    thread_id: str
    # The token is random. A counter would start again when a thread is deleted and its id is used again.
    token: str


def enqueue(tx: Tx, thread_id: str, turn: int) -> None:
    """Add a turn to its thread's queue."""
    tx.run("INSERT INTO queue (thread_id, turn) VALUES (?, ?)", thread_id, turn)


def queued(tx: Tx, thread_id: str) -> list[int]:
    """Return a thread's unfinished turns, the running one first."""
    return [turn for (turn,) in tx.rows("SELECT turn FROM queue WHERE thread_id = ? ORDER BY turn", thread_id)]


def count_queued(tx: Tx) -> int:
    """Count the unfinished turns of all threads."""
    return int(tx.value("SELECT count(*) FROM queue"))


def count_attempt(tx: Tx, thread_id: str, turn: int) -> int:
    """Count another attempt at a turn, and return how many there have been."""
    update = "UPDATE queue SET attempts = attempts + 1 WHERE thread_id = ? AND turn = ? RETURNING attempts"
    return int(tx.value(update, thread_id, turn))


def dequeue(tx: Tx, thread_id: str, turn: int) -> None:
    """Remove a turn that has ended from its thread's queue."""
    tx.run("DELETE FROM queue WHERE thread_id = ? AND turn = ?", thread_id, turn)


def park_turns(tx: Tx, thread: Thread, turns: Sequence[int] | None = None) -> Thread:
    """End these queued turns, or all, with no reply, because a person has the thread or an approval is pending."""
    turns = queued(tx, thread.id) if turns is None else turns
    for turn in turns:
        dequeue(tx, thread.id, turn)
    held = [HeldStep(owner=thread.owner, status=thread.status, turn=turn) for turn in turns]
    return journal.append(tx, thread, held)


def acquire(tx: Tx, thread_id: str, *, from_the_dead: bool) -> Lease | None:
    """Take a thread's lease if it is free, or with `from_the_dead` if it has run out. The caller locks the thread."""
    token = secrets.token_hex(8)
    taken = tx.run(
        "INSERT INTO leases VALUES (?, ?, ?) ON CONFLICT (thread_id) DO UPDATE"
        " SET token = excluded.token, expires_at = excluded.expires_at WHERE leases.expires_at < ?",
        thread_id,
        token,
        tx.now + LIFETIME,
        tx.now if from_the_dead else -1,
    )
    return Lease(thread_id, token) if taken else None


def is_held(tx: Tx, lease: Lease) -> bool:
    """Say whether a lease is still ours. A holder that was paused until its lease passed on finds another token."""
    return bool(tx.value("SELECT token FROM leases WHERE thread_id = ?", lease.thread_id) == lease.token)


def renew(tx: Tx, held: Sequence[Lease]) -> None:
    """Extend these leases by another lifetime."""
    update = "UPDATE leases SET expires_at = ? WHERE thread_id = ? AND token = ?"
    tx.many(update, [(tx.now + LIFETIME, lease.thread_id, lease.token) for lease in held])


def release(tx: Tx, lease: Lease) -> None:
    """Give a lease up, unless it has passed to another process."""
    tx.run("DELETE FROM leases WHERE thread_id = ? AND token = ?", lease.thread_id, lease.token)


def give_back(tx: Tx, lease: Lease, turn: int) -> None:
    """Leave a turn to another process. This attempt does not count against it."""
    if is_held(tx, lease):
        tx.run("UPDATE queue SET attempts = attempts - 1 WHERE thread_id = ? AND turn = ?", lease.thread_id, turn)
        release(tx, lease)


def wanted(tx: Tx, held: Sequence[Lease]) -> set[tuple[str, int]]:
    """Return the lease's token and the turn of everything that is still queued under these leases."""
    select = f"SELECT token, turn FROM leases JOIN queue USING (thread_id) WHERE thread_id IN ({marks(held)})"
    return {(token, turn) for token, turn in tx.rows(select, *(lease.thread_id for lease in held))}


def orphans(tx: Tx) -> dict[str, int]:
    """Return the threads that have a queued turn and no living holder, each with the attempts made at that turn.

    Those with the fewest come first, and among them the longest abandoned.
    """
    rows = tx.rows(
        "SELECT thread_id, max(attempts) FROM queue LEFT JOIN leases USING (thread_id)"
        " WHERE expires_at IS NULL OR expires_at < ?"
        " GROUP BY thread_id ORDER BY 2, max(coalesce(expires_at, 0)) LIMIT 1000",
        tx.now,
    )
    return dict(rows)
