"""Runs turns apart from whoever asked for them, and takes up those that a dead process left."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import TypeVar

from deskgraph.checkpoints import leases
from deskgraph.checkpoints.database import Database
from deskgraph.core import logs, telemetry
from deskgraph.core.errors import InDoubt, Unavailable
from deskgraph.core.steps import Json, Step
from deskgraph.graphs import topology
from deskgraph.graphs.recorder import Diverged, Recorder, TurnEnded, Work
from deskgraph.graphs.turn import Team, Turn
from deskgraph.runtime import jobs
from deskgraph.runtime.jobs import Job, LeaseLost
from deskgraph.runtime.watch import Watch
from deskgraph.service import operators
from deskgraph.tools.tool import Tool

MAX_ATTEMPTS = 5  # a turn that kills its process must not do so for ever
ADOPTIONS = 100  # at a time, so that leases are renewed in between
T = TypeVar("T")
log = logging.getLogger("deskgraph")


class Dropped(TurnEnded):
    """A person took the thread, or closed it."""


async def _insist(transaction: Callable[[], Awaitable[T]]) -> T:
    """An accepted turn outwaits a full disk or a database restart."""
    while True:
        try:
            return await transaction()
        except InDoubt:  # a second try could store the steps twice, so the turn is taken up again from the journal
            log.warning("The database went away during a commit. The turn is given back.")
            raise LeaseLost from None
        except Unavailable:
            log.warning("The database is away. The turn waits for it.")
            await asyncio.sleep(0.5)


class JournalRecorder(Recorder):
    """Stores steps in batches: before each wait for a model, before and after each write, and when the turn ends."""

    def __init__(self, db: Database, watch: Watch, job: Job) -> None:
        super().__init__(job.recorded)
        self.db, self.watch, self.job = db, watch, job
        self.unsaved: list[Step] = []
        self._saving = asyncio.Lock()
        self._has_gap = False  # after a batch that may be missing, no specialist may store or write anything more

    def note(self, step: Step) -> None:
        self.unsaved.append(step)

    async def save(self, *, fence: bool = False) -> None:
        async with self._saving:
            if self._has_gap:
                raise LeaseLost
            if not (self.unsaved or fence):
                return
            steps, self.unsaved = self.unsaved, []
            try:
                thread, wanted = await _insist(partial(self.db.write, jobs.store, self.job, steps))
            except LeaseLost:
                self._has_gap = True
                raise
        if not wanted:
            raise Dropped
        if any(step.kind in ("message", "handoff") for step in steps):
            self.watch.changed(thread.id)
        else:
            self.watch.passed(thread.id, thread.seq - len(steps), thread.seq)

    async def perform(self, tool: Tool, args: Json, work: Work) -> Json:
        if self.job.thread.parent:
            return await super().perform(tool, args, work)
        await self.save(fence=True)
        return await work()


class Runner:
    def __init__(self, db: Database, team: Team, watch: Watch) -> None:
        self.db, self.team, self.watch = db, team, watch
        self.graph = topology.build(team).compile(name="deskgraph")
        self._tasks: dict[leases.Lease, asyncio.Task[None]] = {}
        self._runs: dict[JournalRecorder, asyncio.Task[None]] = {}
        self._renewed = 0.0

    def start(self, job: Job | None) -> None:
        if job:
            task = self._tasks[job.lease] = asyncio.create_task(self._work_through(job), context=Context())
            task.add_done_callback(lambda _: self._tasks.pop(job.lease))

    async def _work_through(self, first: Job) -> None:
        logs.current_thread.set(first.thread.id)
        job: Job | None = first
        try:
            while job:
                job = await self._take_turn(job)
                self.watch.changed(first.thread.id)
        except LeaseLost:
            log.warning("The thread was deleted, or has passed to another process.")
        except Exception:
            log.exception("A turn could not be stored. It is taken up again when its lease runs out.")

    async def _take_turn(self, job: Job) -> Job | None:
        recorder, failure, started = JournalRecorder(self.db, self.watch, job), None, time.monotonic()
        with telemetry.turn_span(job.thread.id, job.turn) as span:
            run = self._runs[recorder] = asyncio.create_task(self._run_graph(job, recorder))
            try:
                await run
            except (Dropped, asyncio.CancelledError):
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                failure = "the turn was stopped"
            except LeaseLost:
                raise
            except Exception as error:
                log.exception("A turn failed, and goes to a person.")
                span.failed(type(error).__name__)
                changed = isinstance(error, Diverged)
                failure = (
                    "the desk changed while the turn was unfinished" if changed else "the turn failed; see the log"
                )
            finally:
                del self._runs[recorder]
            following = await _insist(
                partial(self.db.write, jobs.finish, job, recorder.unsaved, self.team.desk, failure)
            )
        ms = round(1000 * (time.monotonic() - started))
        log.info("A turn ended.", extra={"turn": job.turn, "attempt": job.attempt, "ms": ms})
        return following

    async def _run_graph(self, job: Job, recorder: JournalRecorder) -> None:
        if job.attempt > MAX_ATTEMPTS:
            raise RuntimeError(f"the turn was begun {MAX_ATTEMPTS} times, and never ended")
        thread_id, checkpointer = job.thread.id, job.checkpointer
        turn = Turn(self.team, recorder, thread_id, seed=f"{thread_id} {job.thread.created_at} {job.turn}")
        turn.save_note = lambda note: _insist(partial(self.db.write, operators.write_note, thread_id, note, job.lease))
        if any(step.seq == job.turn and step.get("stream") for step in job.news):
            turn.on_draft = partial(self.watch.drafted, thread_id, job.turn)
        entry = topology.entry(self.team.desk, checkpointer.state, job.news, job.turn, checkpointer.is_paused)
        graph = self.graph.copy({"checkpointer": checkpointer})
        await graph.ainvoke(entry, checkpointer.config, context=turn, durability="exit")

    async def tend(self, only: Container[str] | None) -> None:
        """Keep our leases, and take up orphans: any, or `only` these threads'."""
        if self._tasks and time.monotonic() > self._renewed + leases.LIFETIME / 5:
            self._renewed = time.monotonic()
            await self.db.write(leases.renew, list(self._tasks))
        await self.stop_unwanted()
        orphans = [name for name in await self.db.read(leases.orphans) if only is None or name in only]
        ours = {lease.thread_id for lease in self._tasks}  # after a pause: ours run on, unless another has taken them
        await asyncio.gather(*map(self._adopt, [name for name in orphans if name not in ours][:ADOPTIONS]))

    async def _adopt(self, thread_id: str) -> None:
        self.start(await self.db.write(jobs.adopt, thread_id, self.team.desk))

    async def stop_unwanted(self, thread_id: str | None = None) -> None:
        """Stop waiting on a model for a turn that a person has taken. A write is left to finish, and is recorded."""
        if recorders := [recorder for recorder in self._runs if thread_id in (None, recorder.job.thread.id)]:
            wanted = await self.db.read(leases.wanted, [recorder.job.lease for recorder in recorders])
            for recorder in recorders:
                unwanted = (recorder.job.lease.token, recorder.job.turn) not in wanted
                if unwanted and recorder in self._runs and not recorder.writing.locked():
                    self._runs[recorder].cancel()

    async def drain(self, seconds: float) -> None:
        """Let the turns in hand finish. Those that do not are passed on, without the wait for a lease to run out."""
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=seconds)
        for lease, task in list(self._tasks.items()):
            task.cancel()
            await asyncio.wait([task])
            with suppress(Unavailable):
                await self.db.write(leases.release, lease)
