"""What happens when a thread's timers are due: a reminder, a missed reply, the end of a claim, and the like."""

from collections.abc import Callable, Collection
from functools import partial

from deskgraph.checkpoints import journal, threads, timers
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.checkpoints.timers import Timer
from deskgraph.core.statuses import Standing
from deskgraph.core.steps import MessageStep, OverdueStep, Step, UnclaimStep, notice
from deskgraph.core.vocabulary import DESK
from deskgraph.desk.definition import Desk
from deskgraph.runtime.clock import Alarm
from deskgraph.runtime.versions import Versions
from deskgraph.runtime.watch import Watch
from deskgraph.service.confirmations import expiry_steps
from deskgraph.service.wrap_up import wrap_up

# Returns the steps to add to a thread whose timer is due. There are none if there is nothing to do after all.
MakeSteps = Callable[[Tx, Thread], list[Step]]


def alarms_of(db: Database, versions: Versions, watch: Watch, never_idle: Collection[str]) -> list[Alarm]:
    """List a desk's alarms. The operators in `never_idle` stand for channels that have an inbox of their own."""
    desk = versions.desk
    settings = desk.settings

    async def add_steps(make_steps: MakeSteps, timer: Timer) -> None:
        await db.write(_take_and_append, timer, make_steps)
        watch.changed(timer.thread_id)

    def expire(tx: Tx, thread: Thread) -> list[Step]:
        return expiry_steps(thread, desk)

    async def run_wrap_up(timer: Timer) -> None:
        with versions.pinned() as runtime:
            await wrap_up(db, runtime, timer)

    remind = partial(_reminder, desk)
    unclaim = partial(_idle_unclaim, never_idle)
    alarms = [
        Alarm("reminder", settings.wait_notice_after, partial(add_steps, remind)),
        Alarm("idle_operator", settings.idle_operator_after, partial(add_steps, unclaim)),
        Alarm("confirmation", settings.confirm_within, partial(add_steps, expire)),
        Alarm("overdue", 0, partial(add_steps, _overdue)),
    ]
    if settings.wrap_up:
        alarms.append(Alarm("wrap_up", 0, run_wrap_up))
    return alarms


def _take_and_append(tx: Tx, timer: Timer, make_steps: MakeSteps) -> None:
    thread = threads.find(tx, timer.thread_id, lock=True)
    if timers.take(tx, timer) and thread:
        journal.append(tx, thread, make_steps(tx, thread))


def _reminder(desk: Desk, tx: Tx, thread: Thread) -> list[Step]:
    """Tell the customer that nobody is free, unless they have been told since an agent last had the thread."""
    standing = Standing()
    was_told = False
    for step in journal.read(tx, thread.id):
        standing = standing.after(step)
        if standing.status in ("open", "closed"):
            was_told = False
        elif isinstance(step, MessageStep) and step.reminder:
            was_told = True
    addressee = thread.addressee(desk)
    knows_team_is_away = addressee.team_is_away(tx.now) and addressee.team_is_away(thread.queued_at or tx.now)
    return [] if was_told or knows_team_is_away else [notice(addressee.still_waiting(tx.now), reminder=True)]


def _overdue(tx: Tx, thread: Thread) -> list[Step]:
    return [OverdueStep(queue=thread.queue, due_at=thread.due_at)]


def _idle_unclaim(never_idle: Collection[str], tx: Tx, thread: Thread) -> list[Step]:
    """Put a thread back in the inbox, since its operator has done nothing for too long."""
    return [] if thread.operator in never_idle else [UnclaimStep(operator=DESK, idle=True)]
