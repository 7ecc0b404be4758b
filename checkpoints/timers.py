"""The timers table: what is to happen to a thread once some time has passed. A thread has at most one of each kind.

A row holds the moment that its timer counts from, and not the moment when it is due. The delay is a setting of the
desk, so a changed setting applies at once to the threads that are waiting already.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import ClaimStep, Step, is_message_from

TimerKind = Literal["reminder", "idle_operator", "wrap_up", "confirmation", "overdue"]

_SAME_TIMER = "thread_id = ? AND kind = ? AND counts_from = ?"


@dataclass(frozen=True)
class Timer:
    thread_id: str
    kind: TimerKind
    counts_from: float


def start(tx: Tx, thread_id: str, kind: TimerKind, counts_from: float) -> None:
    """Start a thread's timer, or start it again if it is running."""
    upsert = (
        "INSERT INTO timers VALUES (?, ?, ?)"
        " ON CONFLICT (thread_id, kind) DO UPDATE SET counts_from = excluded.counts_from"
    )
    tx.run(upsert, thread_id, kind, counts_from)


def stop(tx: Tx, thread_id: str, kind: TimerKind) -> None:
    """Stop a thread's timer, if it is running."""
    tx.run("DELETE FROM timers WHERE thread_id = ? AND kind = ?", thread_id, kind)


def follow(tx: Tx, before: Thread, after: Thread, steps: Sequence[Step]) -> None:
    """Start and stop the timers that follow from a thread's status, given the steps that were just stored."""
    if after.waiting_since is None and before.waiting_since is not None:
        stop(tx, after.id, "reminder")
    elif after.waiting_since is not None and after.waiting_since != before.waiting_since:
        start(tx, after.id, "reminder", steps[-1].at)  # A thread that is put back has not been neglected so far.

    if before.due_at and not after.due_at:
        stop(tx, after.id, "overdue")
    elif after.due_at and after.due_at != before.due_at and not after.parent:
        start(tx, after.id, "overdue", after.due_at)

    if after.operator:
        actions = [step for step in steps if isinstance(step, ClaimStep) or is_message_from(step, "operator")]
        if actions:
            start(tx, after.id, "idle_operator", actions[-1].at)
    elif before.operator:
        stop(tx, after.id, "idle_operator")

    if before.confirmation and not after.confirmation:
        stop(tx, after.id, "confirmation")
    elif after.confirmation and after.confirmation != before.confirmation and not after.parent:
        start(tx, after.id, "confirmation", after.confirmation["at"])


def due(tx: Tx, kind: TimerKind, delay: float, limit: int) -> list[Timer]:
    """Read the timers of one kind that have run for `delay` seconds, oldest first."""
    select = (
        "SELECT thread_id, counts_from FROM timers WHERE kind = ? AND counts_from <= ? ORDER BY counts_from LIMIT ?"
    )
    rows = tx.rows(select, kind, tx.now - delay, limit)
    return [Timer(thread_id, kind, counts_from) for thread_id, counts_from in rows]


def due_kinds(tx: Tx, delays: Mapping[TimerKind, float]) -> list[TimerKind]:
    """Return the kinds that have a timer due, given the delay of each."""
    return [kind for kind, delay in delays.items() if due(tx, kind, delay, 1)]


def take(tx: Tx, timer: Timer) -> bool:
    """Remove a timer that is due. Returns False if another process has taken it, or it was stopped or started again."""
    return bool(tx.run(f"DELETE FROM timers WHERE {_SAME_TIMER}", timer.thread_id, timer.kind, timer.counts_from))


def reserve(tx: Tx, timer: Timer, seconds: float) -> Timer | None:
    """Put a timer off while slow work is done for it, so that it comes due again if this process dies.

    Returns the timer to `take` when the work is stored, or None if another process has it.
    """
    reserved = replace(timer, counts_from=tx.now + seconds)
    update = f"UPDATE timers SET counts_from = ? WHERE {_SAME_TIMER}"
    is_ours = tx.run(update, reserved.counts_from, timer.thread_id, timer.kind, timer.counts_from)
    return reserved if is_ours else None
