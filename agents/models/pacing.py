"""Queues the requests to a model that is limiting our rate, and finds the pace that it allows.

Nothing waits until the endpoint first answers 429. From then on, requests leave one at a time. Each refusal widens the
gap between them and each success narrows it, until the queue is no longer needed.
"""

import asyncio
import heapq
import itertools
import time

FIRST_GAP = 0.1  # All of these are in seconds.
WIDEST_GAP = 10.0
NO_GAP = 0.005
# Rate limits are by the second or the minute. An endpoint that refuses all for longer is down, and not merely busy.
LONGEST_LIMIT = 75.0


class Pacer:
    """The queue for one model. The turn that has the least time left goes first."""

    def __init__(self) -> None:
        self._gap = 0.0
        self._next_at = 0.0  # This is by `time.monotonic`, as the next two are.
        self._slowed_at = 0.0
        self._refusing_since: float | None = None
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()
        self._dispatcher: asyncio.Task[None] | None = None

    @property
    def is_hopeless(self) -> bool:
        """Say whether the endpoint has let nothing through for longer than a rate limit lasts."""
        return self._refusing_since is not None and self._slowed_at - self._refusing_since > LONGEST_LIMIT

    async def wait(self, deadline: float) -> bool:
        """Wait until a request may be sent. Returns False if its turn does not come before the deadline."""
        now = time.monotonic()
        if self.is_hopeless or (not self._waiting and now >= self._next_at):
            self._next_at = max(self._next_at, now + self._gap)
            return True
        if self._next_at >= deadline:
            return False
        may_go = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (deadline, next(self._tickets), may_go))
        if not self._dispatcher or self._dispatcher.done():
            self._dispatcher = asyncio.create_task(self._dispatch())
        try:
            await asyncio.wait_for(may_go, deadline - now)
        except TimeoutError:
            return False
        return True

    def refused(self, sent_at: float, retry_after: float) -> None:
        """Slow down, because a request that was sent at this time got a 429."""
        now = time.monotonic()
        # After a long quiet, an old refusal says nothing about how long this limit has lasted.
        if self._refusing_since is None or now - self._slowed_at > LONGEST_LIMIT:
            self._refusing_since = now
        if sent_at >= self._slowed_at:  # A burst of requests that are refused together counts once.
            self._gap = min(WIDEST_GAP, max(FIRST_GAP, self._gap * 2))
            self._slowed_at = now
        self._next_at = max(self._next_at, now + max(retry_after, self._gap))

    def worked(self) -> None:
        """Speed up, because a request got through."""
        self._refusing_since = None
        # A wide gap narrows faster, since it is only left over from a time when everything was refused.
        narrower = self._gap * (0.7 if self._gap > 1 else 0.9)
        self._gap = narrower if narrower > NO_GAP else 0.0

    async def _dispatch(self) -> None:
        while self._waiting:
            seconds = self._next_at - time.monotonic()
            if seconds > 0 and not self.is_hopeless:
                await asyncio.sleep(seconds)
                continue  # A refusal may have put the time off meanwhile.
            _, _, may_go = heapq.heappop(self._waiting)
            if not may_go.done():
                may_go.set_result(None)
                self._next_at = time.monotonic() + self._gap
