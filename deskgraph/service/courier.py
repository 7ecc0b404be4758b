"""Delivers one destination's parcels, at least once. Each destination has its own, so a dead one delays no other."""

import asyncio
import logging
import random
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from deskgraph.checkpoints import outbox
from deskgraph.checkpoints.database import Database
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.core import logs
from deskgraph.core.errors import Unavailable
from deskgraph.service.channel import Destination

if TYPE_CHECKING:
    import httpx2

AT_ONCE = 16  # threads whose parcels are on their way from one process
TIMEOUT = 15.0
CLOSING_SECONDS = 3.0
FIRST_WAIT = 1.0  # seconds; it doubles with each attempt
ATTEMPTS_IF_REFUSED = 4
log = logging.getLogger("deskgraph")

# The client logs each address that it posts to, and a Slack address is a secret.
_delivering = ContextVar("delivering", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _delivering.get())


@dataclass(frozen=True)
class Failure:
    cause: str
    status: int = 0
    retry_after: int = 0


class Courier:
    def __init__(self, db: Database, destination: Destination) -> None:
        import httpx2  # which a desk with no model and no destination never needs

        self.db, self.destination = db, destination
        headers = {"Content-Type": "application/json", "User-Agent": "deskgraph"}
        self._client = httpx2.AsyncClient(headers=headers, timeout=None)
        self._rounds: set[asyncio.Task[None]] = set()
        self._closing = False

    async def send_due(self) -> None:
        """Start on what is due, and return without waiting for it."""
        if (free := AT_ONCE - len(self._rounds)) and await self.db.read(outbox.has_due, self.destination.name):
            for parcel in await self._take(free):
                self._rounds.add(task := asyncio.create_task(self._round(parcel)))
                task.add_done_callback(self._rounds.discard)

    async def close(self) -> None:
        """Let the attempts in hand end, since one that is cut short is made again."""
        self._closing = True
        if self._rounds:
            await asyncio.wait(self._rounds, timeout=CLOSING_SECONDS)
        for task in self._rounds:
            task.cancel()
        await asyncio.gather(*self._rounds, return_exceptions=True)
        await self._client.aclose()

    async def _take(self, limit: int) -> list[Parcel]:
        return [] if self._closing else await self.db.write(outbox.take, self.destination.name, limit, 2 * TIMEOUT)

    async def _round(self, first: Parcel) -> None:
        """Goes on for as long as parcels are due and the destination takes them."""
        _delivering.set(True)
        parcels = [first]
        try:
            while parcels and await self._deliver(parcels[0]):
                parcels = await self._take(1)
        except Unavailable:
            log.warning("The database is away, so a delivery may be made again.")

    async def _deliver(self, parcel: Parcel) -> bool:
        logs.current_thread.set(parcel.thread_id)
        if not (failure := await self._attempt(parcel)):
            await self.db.write(outbox.remove, parcel, "delivered")
            return True
        fields = {"destination": parcel.destination, "error": failure.cause, "attempt": parcel.attempt}
        if failure.status in self.destination.refusals and parcel.attempt >= ATTEMPTS_IF_REFUSED:
            log.error("A delivery was refused, and is given up.", extra=fields)
            await self.db.write(outbox.remove, parcel, "dropped")
        else:
            log.warning("A delivery failed, and will be tried again.", extra=fields)
            wait = max(FIRST_WAIT * 2 ** min(parcel.attempt - 1, 20) * random.uniform(0.75, 1), failure.retry_after)
            await self.db.write(outbox.put_off, parcel, min(wait, self.destination.longest_wait))
        return False

    async def _attempt(self, parcel: Parcel) -> Failure | None:
        post = self.destination.post(parcel)
        try:
            async with asyncio.timeout(TIMEOUT):
                request = self._client.build_request("POST", post.url, headers=post.headers, content=parcel.payload)
                response = await self._client.send(request, stream=True)
        except Exception as error:  # only its name, as its text may quote the address
            return Failure(type(error).__name__)
        await _finish(response)
        if response.is_success:
            return None
        asked = response.headers.get("retry-after", "")[:9]
        return Failure(f"HTTP {response.status_code}", response.status_code, int(asked) if asked.isdecimal() else 0)


async def _finish(response: "httpx2.Response") -> None:
    """The status has decided. The body is read, briefly and to no end, only so that the connection can be kept."""
    try:
        with suppress(Exception):
            async with asyncio.timeout(1):
                async for _ in response.aiter_raw():
                    pass
    finally:
        await response.aclose()
