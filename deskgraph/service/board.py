"""The console's live stream: the inbox, the open thread, who else is looking, and the model's health."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, Field

from deskgraph.checkpoints import search, threads, viewers
from deskgraph.checkpoints.database import Database, Row, Tx
from deskgraph.core.errors import Unavailable
from deskgraph.runtime.watch import Watch, Watcher
from deskgraph.service.records import Listed, listed
from deskgraph.service.reports import ModelStatus, Reports

MOST_LISTED = 200
LOOK_EVERY = 1.0  # Seconds. The open thread's own changes wake the stream sooner.
PULSE_EVERY = 10.0


@dataclass(frozen=True)
class Onlooker:
    """One open console."""

    operator: str
    thread_id: str | None = None  # The thread that it shows.
    hidden_queues: Sequence[str] = ()  # It names the unwanted ones, so that a new queue is never out of sight.


class Inbox(BaseModel):
    """The threads that wait, longest first, and those that operators hold."""

    waiting: list[Listed]
    claimed: list[Listed]


class OpenThread(BaseModel):
    """How far the thread that the console shows has got."""

    seq: int = Field(description="Its last step, or 0 if there is no such thread.")


class Viewers(BaseModel):
    """The operators who are looking at each thread."""

    threads: dict[str, list[str]]


class Newest(BaseModel):
    """The thread that began last."""

    number: int


class Pulse(BaseModel):
    """A sign of life, with the server's clock."""

    now: float


BoardEvent = Inbox | OpenThread | Viewers | Newest | ModelStatus | Pulse


class _Look(NamedTuple):
    inbox_version: list[Row]
    open_seq: int
    events: list[BoardEvent]


class Board:
    """The part of the service that keeps consoles up to date, whichever process has changed something."""

    def __init__(self, db: Database, watch: Watch, reports: Reports, must_stop: Callable[[], bool]) -> None:
        self._db = db
        self._watch = watch
        self._reports = reports
        self._must_stop = must_stop

    async def follow(self, onlooker: Onlooker) -> AsyncGenerator[BoardEvent | None]:
        """Yield each kind of event once, and then again whenever it differs. None is yielded before each wait."""
        console = secrets.token_hex(8)
        told: dict[type, BoardEvent] = {}
        inbox_version: list[Row] = []
        next_pulse = 0.0
        watcher = Watcher()
        try:
            with self._watch.on(onlooker.thread_id, watcher) if onlooker.thread_id else nullcontext():
                while not self._must_stop():
                    events: list[BoardEvent] = []
                    if time.monotonic() >= next_pulse:
                        next_pulse = time.monotonic() + PULSE_EVERY
                        await self._say_looking(console, onlooker)
                        events += [Pulse(now=time.time()), await self._reports.model_status()]
                    inbox_version, watcher.seq, seen = await self._db.read(_look, onlooker, inbox_version)
                    for event in [*seen, *events]:
                        if told.get(type(event)) != event:
                            told[type(event)] = event
                            yield event
                    yield None
                    await watcher.wait(LOOK_EVERY)
        finally:
            if onlooker.thread_id:
                await asyncio.shield(self._say_gone(console))

    async def _say_looking(self, console: str, onlooker: Onlooker) -> None:
        if onlooker.thread_id:
            with suppress(Unavailable):  # On a full disk, operators can still read.
                await self._db.write(viewers.renew, console, onlooker.thread_id, onlooker.operator)

    async def _say_gone(self, console: str) -> None:
        with suppress(Unavailable, RuntimeError):  # The service may have closed. The row then expires by itself.
            await self._db.write(viewers.leave, console)


def _look(tx: Tx, onlooker: Onlooker, known_version: list[Row]) -> _Look:
    """Read all that a console shows. The inbox's threads are read only if one of them has changed."""
    open_seq = threads.last_seqs(tx, [onlooker.thread_id]).get(onlooker.thread_id, 0) if onlooker.thread_id else 0
    events: list[BoardEvent] = [
        OpenThread(seq=open_seq),
        Viewers(threads=viewers.by_thread(tx)),
        Newest(number=search.newest_number(tx)),
    ]
    version = search.inbox_version(tx)
    if version != known_version:
        waiting = search.inbox(tx, MOST_LISTED, but_not=onlooker.hidden_queues)
        claimed = search.claimed(tx, MOST_LISTED, onlooker.operator)
        events.append(Inbox(waiting=listed(tx, waiting), claimed=listed(tx, claimed)))
    return _Look(version, open_seq, events)
