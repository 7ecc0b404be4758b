"""Queues the requests to a model that is limiting our rate, and finds the pace that it allows.

Nothing waits until the endpoint first answers 429. From then on, requests leave one at a time. Each refusal widens the
gap between them and each success narrows it, until the queue is no longer needed.
"""

import asyncio
import bisect
import itertools
import threading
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
        self._next_at = 0.0  # This is by `time.monotonic`, as the next three are.
        self._slowed_at = 0.0
        self._refused_at = 0.0
        self._refusing_since: float | None = None
        self._tickets: list[tuple[float, int]] = []  # These are sorted. Each is a deadline and a serial number.
        self._numbers = itertools.count()
        self._lock = threading.Lock()  # A graph from `build_graph` may run on several event loops.

    @property
    def is_hopeless(self) -> bool:
        """Say whether the endpoint has let nothing through for longer than a rate limit lasts."""
        return self._refusing_since is not None and self._refused_at - self._refusing_since > LONGEST_LIMIT

    async def wait(self, deadline: float) -> bool:
        """Wait until a request may be sent. Returns False if its turn does not come before the deadline."""
        ticket = (deadline, next(self._numbers))
        with self._lock:
            bisect.insort(self._tickets, ticket)
        try:
            while seconds := self._take_turn(ticket):
                if max(self._next_at, time.monotonic()) >= deadline:
                    return False
                await asyncio.sleep(min(seconds, deadline - time.monotonic()))
            return True
        finally:
            with self._lock:
                self._tickets.remove(ticket)

    def refused(self) -> None:
        """Note that a request got a 429."""
        now = time.monotonic()
        # After a long quiet, an old refusal says nothing about how long this limit has lasted.
        if self._refusing_since is None or now - self._refused_at > LONGEST_LIMIT:
            self._refusing_since = now
        self._refused_at = now

    def slow_down(self, sent_at: float, retry_after: float) -> None:
        """Hold all requests back, because one that was sent at this time was refused."""
        now = time.monotonic()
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

    def _take_turn(self, ticket: tuple[float, int]) -> float:
        """Return 0 if this ticket may go now, and otherwise the seconds after which it should ask again."""
        with self._lock:
            now = time.monotonic()
            ahead = bisect.bisect_left(self._tickets, ticket)
            if self.is_hopeless or (not ahead and now >= self._next_at):
                self._next_at = max(self._next_at, now + self._gap)
                return 0
            # The gap may narrow meanwhile, so it asks again well before its place should be reached.
            return max(0, self._next_at - now) + min(1, ahead * max(self._gap / 4, 0.001))
