"""Wakes whoever waits on a thread: at once for what happens in this process, and by polling for the others."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from deskgraph.checkpoints.database import Database, Tx, marks
from deskgraph.graphs.turn import Draft

POLL_SECONDS = 0.2


@dataclass(eq=False)
class Watcher:
    seq: int = 0  # the last step that it knows of
    turn: int = 0  # whose drafts it wants
    draft: Draft | None = None
    stale: bool = False  # whether the journal has more for it
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self) -> None:
        self.stale = True
        self.woken.set()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.woken.wait()
        self.stale |= not self.woken.is_set()
        self.woken.clear()


class Watch:
    def __init__(self) -> None:
        self.watchers: dict[str, set[Watcher]] = defaultdict(set)

    @contextmanager
    def on(self, thread_id: str, watcher: Watcher) -> Iterator[Watcher]:
        self.watchers[thread_id].add(watcher)
        try:
            yield watcher
        finally:
            self.watchers[thread_id].discard(watcher)
            if not self.watchers[thread_id]:
                del self.watchers[thread_id]

    def changed(self, thread_id: str) -> None:
        for watcher in self.watchers.get(thread_id, ()):
            watcher.wake()

    def passed(self, thread_id: str, before: int, after: int) -> None:
        """Steps were stored that nobody is shown, so the poll need wake nobody for them."""
        for watcher in self.watchers.get(thread_id, ()):
            if watcher.seq == before:
                watcher.seq = after

    def drafted(self, thread_id: str, turn: int, draft: Draft) -> None:
        for watcher in self.watchers.get(thread_id, ()):
            if watcher.turn == turn:
                watcher.draft = draft
                watcher.woken.set()

    def wake_all(self) -> None:
        for thread_id in self.watchers:
            self.changed(thread_id)

    async def poll(self, db: Database) -> None:
        if thread_ids := list(self.watchers):
            latest = await db.read(_latest, thread_ids)
            for thread_id in thread_ids:
                for watcher in self.watchers.get(thread_id, ()):
                    if thread_id not in latest or latest[thread_id] > watcher.seq:
                        watcher.wake()


def _latest(tx: Tx, thread_ids: Sequence[str]) -> dict[str, int]:
    batches = (thread_ids[start : start + 500] for start in range(0, len(thread_ids), 500))
    select = "SELECT id, seq FROM threads WHERE id IN ({})"
    return dict(row for batch in batches for row in tx.rows(select.format(marks(batch)), *batch))
