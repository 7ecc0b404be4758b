"""Runs a service's background work. A chore that fails is logged, and does not stop the others."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine

from deskgraph.core.errors import Unavailable

Chore = Callable[[], Awaitable[object]]
log = logging.getLogger("deskgraph")


class Chores:
    """The background tasks of one service."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._resting: set[asyncio.Task[None]] = set()  # The repeated chores that are between two runs.
        self._is_finishing = False

    def every(self, seconds: float, chore: Chore) -> None:
        """Run a chore again and again, with this long a wait before each run."""

        async def repeat() -> None:
            while not self._is_finishing:
                self._resting.add(task)
                await asyncio.sleep(seconds)
                self._resting.remove(task)
                await _run_logged(chore)

        task = self._start(repeat())

    def once(self, chore: Chore) -> asyncio.Task[None]:
        """Start a chore now, without waiting for it."""
        return self._start(_run_logged(chore))

    async def finish(self) -> None:
        """Repeat no chore again, and wait for the runs that are in hand."""
        self._is_finishing = True
        for task in self._resting:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def stop(self) -> None:
        """Cancel every chore, and wait until all have ended."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def _run_logged(chore: Chore) -> None:
    try:
        await chore()
    except Unavailable as error:
        log.warning("Upkeep waits for the database.", extra={"error": str(error)})
    except Exception:
        log.exception("Upkeep failed, and will be tried again.")
