"""The recorder of a live turn, which stores its steps in the journal and really runs its writes."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Concatenate

from deskgraph.checkpoints import instructions, leases
from deskgraph.checkpoints.database import Database, P, T, Tx
from deskgraph.core.errors import InDoubt, Unavailable
from deskgraph.core.prompt_marks import Instructions
from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import HandoffStep, MessageStep, Step, ToolStartStep
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.recorder import Recorder, RunTool, TurnEnded
from deskgraph.runtime import jobs
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.drain import Drain
from deskgraph.runtime.jobs import Job, LeaseLost, StoredBatch
from deskgraph.runtime.watch import Watch
from deskgraph.tools.tool import Tool

log = logging.getLogger("deskgraph")


class Dropped(TurnEnded):
    """A person has taken the thread, or closed it."""


async def retry_until_stored(
    db: Database, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Run a transaction of an accepted turn, waiting as long as a full disk or a database's restart takes."""
    while True:
        try:
            return await db.write(work, *args, **kwargs)
        except InDoubt:
            # A second try could store the steps twice, so the turn is taken up again from the journal.
            log.warning("The database went away during a commit. The turn is given back.")
            raise LeaseLost from None
        except Unavailable:
            log.warning("The database is away. The turn waits for it.")
            await asyncio.sleep(0.5)


class JournalRecorder(Recorder):
    """Stores steps in batches: before each wait for a model, and before and after each write.

    The runner stores the last batch, `unsaved`, together with the checkpoint.
    """

    def __init__(self, db: Database, watch: Watch, drain: Drain, job: Job, runtime: DeskRuntime) -> None:
        super().__init__(job.recorded)
        self.job = job
        # A reload may have come since the job was taken up.
        self.unsaved = jobs.version_steps(job.thread, runtime.desk)
        self._runtime = runtime
        self._db = db
        self._watch = watch
        self._drain = drain
        self._saving = asyncio.Lock()
        # After a batch that may be missing, no specialist may store or write anything more.
        self._has_gap = False
        self._stored_start: str | None = None  # The id of a write whose start is stored, and is about to be taken.

    def on_new_step(self, step: Step) -> None:
        if isinstance(step, ToolStartStep) and step.id == self._stored_start:
            self._stored_start = None
        else:
            self.unsaved.append(step)

    async def save(self, *, check_lease: bool = False) -> None:
        """Write the new steps so far to the journal. `check_lease` makes a commit even if there are none."""
        async with self._saving:
            if self.unsaved or check_lease or self._has_gap:
                await self._store(jobs.store)

    async def keep_instructions(self, given: Instructions) -> None:
        stored = self._runtime.stored_instructions
        if given.digest not in stored:
            started = time.monotonic()
            await retry_until_stored(self._db, instructions.add, [given])
            self.seconds_saving += time.monotonic() - started
            stored.add(given.digest)

    async def has_unread_message(self) -> bool:
        with suppress(Unavailable):  # Without the database, the turn is simply not merged with the next.
            return await self._db.read(jobs.has_newer_message, self.job)
        return False

    async def store_start(self, start: ToolStartStep, tool: Tool, *, despite_news: bool) -> bool:
        if self._drain.may_cut_off(tool, self._runtime.desk.settings) and not self.job.thread.parent:
            await self._give_back()
            raise LeaseLost
        async with self._saving:
            stored = await self._store(partial(jobs.store_start, start=start, despite_news=despite_news))
        self._stored_start = start.id if stored.has_started else None
        return stored.has_started

    async def run_write(self, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        """Run a write whose start is on disk. In a fork it is simulated."""
        return await super().run_write(tool, args, run) if self.job.thread.parent else await run()

    async def _store(self, work: Callable[[Tx, Job, list[Step]], StoredBatch]) -> StoredBatch:
        """Run a transaction that stores the unsaved steps. The caller holds `_saving`."""
        if self._has_gap:
            raise LeaseLost
        steps = self.unsaved
        self.unsaved = []
        started = time.monotonic()
        try:
            stored = await retry_until_stored(self._db, work, self.job, steps)
        except LeaseLost:
            self._has_gap = True
            raise
        self.seconds_saving += time.monotonic() - started
        if not stored.is_wanted:
            raise Dropped
        if any(isinstance(step, MessageStep | HandoffStep) for step in steps):
            self._watch.changed(stored.thread.id)
        else:
            self._watch.skip_unseen(stored.thread.id, stored.seq_before, stored.thread.seq)
        return stored

    async def _give_back(self) -> None:
        """Store the turn up to the write that is about to start, and leave the rest to the next process."""
        await self.save()
        self._has_gap = True
        await retry_until_stored(self._db, leases.give_back, self.job.lease, self.job.turn)
        self._drain.given_back.add(self.job.thread.id)
        self._watch.changed(self.job.thread.id)
