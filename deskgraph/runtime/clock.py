"""The one loop that acts on the timers table. It knows when a timer is due, and each `Alarm` knows what to do then."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from deskgraph.checkpoints import timers
from deskgraph.checkpoints.database import Database
from deskgraph.checkpoints.timers import Timer, TimerKind
from deskgraph.runtime.chores import Chores

BATCH = 100


@dataclass(frozen=True)
class Alarm:
    """What happens when a timer of one kind has run for `delay` seconds.

    Every worker may find the same timer due. So `ring` must `take` it in the transaction that stores what it does, or
    `reserve` it before slow work.
    """

    kind: TimerKind
    delay: float
    ring: Callable[[Timer], Awaitable[None]]


class Clock:
    """Rings the alarms of the timers that are due."""

    def __init__(self, db: Database, list_alarms: Callable[[], Sequence[Alarm]], chores: Chores) -> None:
        self._db = db
        self._list_alarms = list_alarms  # They are listed at each tick, since a reload may change them.
        self._chores = chores
        self._ringing: dict[TimerKind, asyncio.Task[None]] = {}

    async def tick(self) -> None:
        """Start on the timers that are due. Each kind has a task of its own, so a slow wrap-up delays no reminder."""
        delays = {alarm.kind: alarm.delay for alarm in self._list_alarms()}
        for kind in await self._db.read(timers.due_kinds, delays):
            if kind not in self._ringing or self._ringing[kind].done():
                self._ringing[kind] = self._chores.once(partial(self.ring_due, kind))

    async def ring_due(self, kind: TimerKind) -> None:
        """Ring every timer of one kind that is due, and wait until that is done."""
        alarm = next((alarm for alarm in self._list_alarms() if alarm.kind == kind), None)
        while alarm and (due := await self._db.read(timers.due, kind, alarm.delay, BATCH)):
            for timer in due:
                await alarm.ring(timer)
