"""A turn's transactions: taking it up, storing its steps, and finishing it. Each is fenced by the lease."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from deskgraph.checkpoints import journal, leases, threads
from deskgraph.checkpoints.checkpointer import TurnCheckpointer
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.leases import Lease
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Step, in_turn_order, notice
from deskgraph.desk.definition import Desk
from deskgraph.graphs.people import escalation
from deskgraph.graphs.recorder import TurnEnded
from deskgraph.graphs.state import Fold, State
from deskgraph.graphs.turn import Escalate


class LeaseLost(TurnEnded):
    """Another process has the thread now, or it was deleted."""


@dataclass(frozen=True)
class Job:
    """A turn, with all that is needed to run it."""

    lease: Lease
    thread: Thread
    turn: int
    attempt: int
    checkpointer: TurnCheckpointer
    news: list[Step]  # what the checkpoint does not reflect, ending with the step that begins this turn
    recorded: list[Step]  # what earlier attempts at it stored


def take(tx: Tx, thread: Thread, desk: Desk) -> Job | None:
    """The thread's first queued turn, unless another holder is alive. The caller has locked the thread."""
    lease = leases.acquire(tx, thread.id)
    return _next(tx, thread, lease, desk) if lease else None


def adopt(tx: Tx, thread_id: str, desk: Desk) -> Job | None:
    thread = threads.find(tx, thread_id, lock=True)
    return take(tx, thread, desk) if thread else None


def _next(tx: Tx, thread: Thread, lease: Lease, desk: Desk) -> Job | None:
    if not (turns := leases.queued(tx, thread.id)):
        leases.release(tx, lease)
        return None
    turn, checkpointer = turns[0], TurnCheckpointer(thread.id)
    attempt = leases.count_attempt(tx, thread.id, turn)
    if attempt == 1:  # a later attempt trusts nothing but the journal
        checkpointer.load(tx)
    cursor = checkpointer.state.get("cursor", 0)
    steps = journal.read(tx, thread.id, after=cursor)
    if thread.desk != desk.version:
        running = Step("desk", {"name": desk.settings.name, "version": desk.version}, turn=turn)
        thread = journal.append(tx, thread, [running])
    news = [step for step in steps if cursor < step.turn < turn or step.seq == turn]
    recorded = [step for step in steps if step.turn == turn != step.seq]
    return Job(lease, thread, turn, attempt, checkpointer, news, recorded)


def store(tx: Tx, job: Job, steps: Sequence[Step]) -> tuple[Thread, bool]:
    """The thread, and whether the turn is still wanted. Once a person has taken over, only what was done is kept."""
    thread = threads.find(tx, job.thread.id, lock=True)
    if not (thread and leases.is_held(tx, job.lease)):
        raise LeaseLost
    wanted = job.turn in leases.queued(tx, thread.id)
    kept = steps if wanted else _effects(steps)
    return journal.append(tx, thread, [replace(step, turn=job.turn) for step in kept]), wanted


def _effects(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.get("writes") and not (step.get("repeat") or step.get("declined"))]


def finish(tx: Tx, job: Job, steps: Sequence[Step], desk: Desk, failure: str | None) -> Job | None:
    """The last steps, the checkpoint and the end of the turn are one commit. Returns the thread's next turn."""
    thread, wanted = store(tx, job, _effects(steps) if failure else steps)
    if wanted:
        leases.dequeue(tx, thread.id, job.turn)
        if failure:
            thread = _give_up(tx, thread, job.turn, desk, failure)
        else:
            job.checkpointer.store(tx)
        if thread.status != "open":
            thread = leases.hold(tx, thread)
    return _next(tx, thread, job.lease, desk)


def _give_up(tx: Tx, thread: Thread, turn: int, desk: Desk, failure: str) -> Thread:
    state = state_of(tx, thread.id, turn)
    step = escalation(state, Escalate("uncertain_write" if state["writes"] else "no_answer", failure))
    steps = [replace(step, data=step.data | {"given_up": True}), notice(desk.settings.notices.escalated)]
    return journal.append(tx, thread, [replace(step, turn=turn) for step in steps])


def state_of(tx: Tx, thread_id: str, turn: int | None = None) -> State:
    """The graph's state as the journal has it, up to the end of `turn`."""
    steps = journal.read(tx, thread_id)
    return Fold({}, in_turn_order(step for step in steps if turn is None or step.turn <= turn)).state
