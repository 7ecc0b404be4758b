"""What happens when a thread's timers are due: a reminder, the end of an idle operator's claim, and the wrap-up."""

from collections.abc import Callable, Collection
from functools import partial

from deskgraph.checkpoints import journal, threads, timers
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.checkpoints.timers import Timer
from deskgraph.core.statuses import Standing
from deskgraph.core.steps import MessageStep, Step, UnclaimStep, notice
from deskgraph.runtime.clock import Alarm
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.watch import Watch
from deskgraph.service.wrap_up import wrap_up

# Returns the step to add to a thread whose timer is due, or None if there is nothing to do after all.
MakeStep = Callable[[Tx, Thread], Step | None]


def alarms_of(db: Database, runtime: DeskRuntime, watch: Watch, never_idle: Collection[str]) -> list[Alarm]:
    """List a desk's alarms. The operators in `never_idle` stand for channels that have an inbox of their own."""
    settings = runtime.desk.settings

    async def add_step(make_step: MakeStep, timer: Timer) -> None:
        await db.write(_take_and_append, timer, make_step)
        watch.changed(timer.thread_id)

    remind = partial(_reminder, settings.notices.still_waiting)
    unclaim = partial(_idle_unclaim, never_idle)
    alarms = [
        Alarm("reminder", settings.wait_notice_after, partial(add_step, remind)),
        Alarm("idle_operator", settings.idle_operator_after, partial(add_step, unclaim)),
    ]
    if settings.wrap_up:
        alarms.append(Alarm("wrap_up", 0, partial(wrap_up, db, runtime)))
    return alarms


def _take_and_append(tx: Tx, timer: Timer, make_step: MakeStep) -> None:
    thread = threads.find(tx, timer.thread_id, lock=True)
    if timers.take(tx, timer) and thread:
        step = make_step(tx, thread)
        if step:
            journal.append(tx, thread, [step])


def _reminder(text: str, tx: Tx, thread: Thread) -> Step | None:
    """Tell the customer that nobody is free, unless they have been told since an agent last had the thread."""
    standing = Standing()
    was_told = False
    for step in journal.read(tx, thread.id):
        standing = standing.after(step)
        if standing.status in ("open", "closed"):
            was_told = False
        elif isinstance(step, MessageStep) and step.reminder:
            was_told = True
    return None if was_told else notice(text, reminder=True)


def _idle_unclaim(never_idle: Collection[str], tx: Tx, thread: Thread) -> Step | None:
    """Put a thread back in the inbox, since its operator has done nothing for too long."""
    return None if thread.operator in never_idle else UnclaimStep(operator="desk", idle=True)
