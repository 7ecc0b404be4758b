"""Everything that a service does in the background, and how often."""

import asyncio
from collections.abc import Sequence
from functools import partial

from deskgraph.checkpoints import attachments, corrections, indexer, keys, rates, threads, viewers
from deskgraph.checkpoints.database import Database
from deskgraph.runtime.chores import Chores
from deskgraph.runtime.clock import Clock
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.runner import Runner
from deskgraph.runtime.watch import POLL_SECONDS, Watch
from deskgraph.service import announcer, closing, erasure
from deskgraph.service.alarms import alarms_of
from deskgraph.service.channel import Channel, Door
from deskgraph.service.courier import Courier


class Upkeep:
    """The background work of one open service."""

    def __init__(
        self, db: Database, runtime: DeskRuntime, runner: Runner, watch: Watch, channels: Sequence[Channel]
    ) -> None:
        self._db = db
        self._runtime = runtime
        self._runner = runner
        self._watch = watch
        self._channels = channels
        self._chores = Chores()
        self._learning = asyncio.Lock()
        self._couriers: list[Courier] = []
        # Whether it takes up every dead process's turns, and not only those that a caller here is waiting for.
        self._adopts_any_turn = False
        never_idle = [channel.name for channel in channels if channel.has_own_inbox]
        self.clock = Clock(db, alarms_of(db, runtime, watch, never_idle), self._chores)

    def start_for_own_turns(self) -> None:
        """Start what even a short command needs: keeping its leases, and hearing of other processes' changes."""
        self._chores.every(POLL_SECONDS, partial(self._watch.poll, self._db))
        self._chores.every(0.5, self.look_after_turns)

    def start_for_whole_desk(self, door: Door) -> None:
        """Start what a server does for all threads."""
        self._adopts_any_turn = True
        every = self._chores.every
        every(1, self.clock.tick)
        every(2, partial(indexer.catch_up, self._db))
        every(5, self.learn_corrections)
        every(30, self._clean_up)
        every(POLL_SECONDS if self._channels else 2, partial(announcer.catch_up, self._db, self._channels))
        every(60, partial(announcer.give_up_old, self._db, self._channels))
        close_after = self._runtime.desk.settings.close_after
        if close_after:
            every(min(30, max(0.5, close_after / 10)), partial(self._close_quiet_threads, close_after))
        for channel in self._channels:
            if channel.collects_every:
                every(channel.collects_every, partial(channel.collect, door))
        self._couriers = [Courier(self._db, channel) for channel in self._channels]
        for courier in self._couriers:
            every(POLL_SECONDS, courier.send_due)

    async def stop(self) -> None:
        """Stop all background work."""
        await self._chores.stop()
        await asyncio.gather(*(courier.close() for courier in self._couriers))

    async def look_after_turns(self) -> None:
        """Renew this process's leases, stop the turns that a person has taken, and take up a dead process's turns."""
        await self._runner.renew_leases()
        await self._runner.stop_unwanted()
        await self._runner.adopt_orphans(None if self._adopts_any_turn else self._watch.watchers)

    async def learn_corrections(self) -> None:
        """Give the router the operators' corrections, as they stand in the database."""
        async with self._learning:  # Otherwise an older list could be learned last.
            stored = await self._db.read(corrections.read_all)
            await asyncio.to_thread(self._runtime.router.learn, stored)

    async def _close_quiet_threads(self, seconds: float) -> None:
        while await self._db.read(threads.quiet_for, seconds, 1):
            for thread_id in await self._db.write(closing.close_quiet, seconds, self._runtime.desk):
                self._watch.changed(thread_id)
                await self._runtime.toolbox.forget(thread_id)

    async def _clean_up(self) -> None:
        await erasure.delete_expired(self._db, self._runtime.desk.settings)
        for forget in (keys.forget_expired, rates.forget_past, attachments.forget_unsent, viewers.forget_expired):
            await self._db.write(forget)
        await erasure.clear_traces(self._db)
