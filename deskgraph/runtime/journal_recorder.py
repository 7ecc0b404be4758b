"""The recorder of a live turn, which stores its steps in the journal and really runs its writes."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Concatenate

from deskgraph.checkpoints import leases
from deskgraph.checkpoints.database import Database, P, T, Tx
from deskgraph.core.errors import InDoubt, Unavailable
from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import HandoffStep, MessageStep, Step, ToolStartStep
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.recorder import Recorder, RunTool, TurnEnded
from deskgraph.runtime import jobs
from deskgraph.runtime.drain import Drain
from deskgraph.runtime.jobs import Job, LeaseLost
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

    def __init__(self, db: Database, watch: Watch, drain: Drain, job: Job) -> None:
        super().__init__(job.recorded)
        self.job = job
        self.unsaved: list[Step] = []
        self._db = db
        self._watch = watch
        self._drain = drain
        self._saving = asyncio.Lock()
        # After a batch that may be missing, no specialist may store or write anything more.
        self._has_gap = False

    def on_new_step(self, step: Step) -> None:
        self.unsaved.append(step)

    async def save(self, *, check_lease: bool = False) -> None:
        """Write the new steps so far to the journal. `check_lease` makes a commit even if there are none."""
        async with self._saving:
            if self._has_gap:
                raise LeaseLost
            if not (self.unsaved or check_lease):
                return
            steps = self.unsaved
            self.unsaved = []
            started = time.monotonic()
            try:
                thread, is_wanted = await retry_until_stored(self._db, jobs.store, self.job, steps)
            except LeaseLost:
                self._has_gap = True
                raise
            self.seconds_saving += time.monotonic() - started
        if not is_wanted:
            raise Dropped
        if any(isinstance(step, MessageStep | HandoffStep) for step in steps):
            self._watch.changed(thread.id)
        else:
            self._watch.skip_unseen(thread.id, thread.seq - len(steps), thread.seq)

    async def run_write(self, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        """Put the write's start on disk, and then run it. In a fork it is simulated."""
        if self.job.thread.parent:
            return await super().run_write(tool, args, run)
        if self._drain.may_cut_off(tool):
            await self._give_back()
            raise LeaseLost
        await self.save(check_lease=True)
        return await run()

    async def _give_back(self) -> None:
        """Store the turn up to the write that is about to start, and leave the rest to the next process."""
        if self.unsaved and isinstance(self.unsaved[-1], ToolStartStep):
            self.unsaved.pop()
        await self.save()
        self._has_gap = True
        await retry_until_stored(self._db, leases.give_back, self.job.lease, self.job.turn)
        self._drain.given_back.add(self.job.thread.id)
        self._watch.changed(self.job.thread.id)
