"""Delivers one channel's parcels, at least once. Each channel has its own courier, so a dead one delays no other."""

import asyncio
import logging
import random

from deskgraph.checkpoints import outbox
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.core import logs
from deskgraph.core.errors import Unavailable
from deskgraph.service.channel import Channel, Failure

AT_ONCE = 16  # How many threads may have a parcel on its way from one process.
HOLD_SECONDS = 20.0  # Other processes keep off a parcel for this long. A slower attempt renews that.
NOT_READY_WAIT = 0.5
CLOSING_SECONDS = 3.0
FIRST_WAIT = 1.0  # Seconds before the second attempt. The wait doubles with each attempt.
ATTEMPTS_IF_REFUSED = 4
log = logging.getLogger("deskgraph")


class Courier:
    """Takes a channel's parcels from the outbox, and tries each until it arrives or is given up."""

    def __init__(self, db: Database, channel: Channel) -> None:
        self._db = db
        self._channel = channel
        self._rounds: set[asyncio.Task[None]] = set()
        self._is_closing = False

    async def send_due(self) -> None:
        """Start on the parcels that are due, without waiting for them."""
        free = AT_ONCE - len(self._rounds)
        if free and await self._db.read(outbox.has_due, self._channel.name):
            for parcel in await self._take(free):
                task = asyncio.create_task(self._deliver_while_due(parcel))
                self._rounds.add(task)
                task.add_done_callback(self._rounds.discard)

    async def finish(self) -> None:
        """Take no more parcels, and wait for the attempts in hand."""
        self._is_closing = True
        if self._rounds:
            await asyncio.wait(self._rounds)

    async def close(self) -> None:
        """Give the attempts in hand a moment to end, since one that is cut short is made again."""
        self._is_closing = True
        if self._rounds:
            await asyncio.wait(self._rounds, timeout=CLOSING_SECONDS)
        for task in self._rounds:
            task.cancel()
        await asyncio.gather(*self._rounds, return_exceptions=True)
        await self._channel.close()

    async def _take(self, limit: int) -> list[Parcel]:
        if self._is_closing:
            return []
        return await self._db.write(outbox.take, self._channel.name, limit, HOLD_SECONDS)

    async def _deliver_while_due(self, first: Parcel) -> None:
        """Deliver a parcel, and go on with others for as long as some are due and the channel takes them."""
        parcels = [first]
        try:
            while parcels and await self._deliver(parcels[0]):
                parcels = await self._take(1)
        except Unavailable:
            log.warning("The database is away, so a delivery may be made again.")

    async def _deliver(self, parcel: Parcel) -> bool:
        """Make one attempt, and store how it went. Returns whether the parcel arrived."""
        logs.current_thread.set(parcel.thread_id)
        prepared = await self._db.read(self._channel.prepare, parcel)
        if not prepared:
            await self._db.write(outbox.put_back, parcel, NOT_READY_WAIT)
            return False
        failure = await self._attempt(prepared)
        if not failure:
            await self._db.write(outbox.remove, parcel, "delivered")
            return True
        fields = {"destination": parcel.destination, "error": failure.cause, "attempt": parcel.attempt}
        if failure.is_refusal and parcel.attempt >= ATTEMPTS_IF_REFUSED:
            log.error("A delivery was refused, and is given up.", extra=fields)
            await self._db.write(self._give_up, parcel, failure.cause)
        else:
            log.warning("A delivery failed, and will be tried again.", extra=fields)
            backoff = FIRST_WAIT * 2 ** min(parcel.attempt - 1, 20) * random.uniform(0.75, 1)
            wait = min(max(backoff, failure.retry_after), self._channel.longest_wait)
            await self._db.write(outbox.put_off, parcel, wait)
        return False

    async def _attempt(self, parcel: Parcel) -> Failure | None:
        """Have the channel deliver a parcel, and keep other processes off it for as long as that takes."""
        attempt = asyncio.create_task(asyncio.wait_for(self._channel.deliver(parcel), self._channel.timeout))
        try:
            while not (await asyncio.wait([attempt], timeout=HOLD_SECONDS / 3))[0]:
                await self._db.write(outbox.hold, parcel, HOLD_SECONDS)
            return attempt.result()
        except TimeoutError:
            return Failure("TimeoutError")
        finally:
            attempt.cancel()

    def _give_up(self, tx: Tx, parcel: Parcel, cause: str) -> None:
        self._channel.give_up(tx, parcel, cause)
        outbox.remove(tx, parcel, "dropped")
