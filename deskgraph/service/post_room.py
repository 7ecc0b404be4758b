"""One version of a desk's channels, with the background work that fetches from them and delivers to them."""

import asyncio
from functools import partial

from deskgraph.desk.definition import Desk
from deskgraph.runtime.chores import Chores
from deskgraph.runtime.watch import POLL_SECONDS
from deskgraph.service import announcer
from deskgraph.service.channel import Door, channels_of
from deskgraph.service.courier import Courier


class PostRoom:
    """A desk's channels. Making one opens no connection."""

    def __init__(self, desk: Desk) -> None:
        self.channels = {channel.name: channel for channel in channels_of(desk)}
        self._chores = Chores()
        self._couriers: list[Courier] = []

    def start(self, door: Door) -> None:
        """Start to announce new steps, to deliver parcels, and to fetch messages."""
        channels = list(self.channels.values())
        every = self._chores.every
        every(POLL_SECONDS if channels else 2, partial(announcer.catch_up, door.db, channels))
        every(60, partial(announcer.give_up_old, door.db, channels))
        for channel in channels:
            if channel.collects_every:
                every(channel.collects_every, partial(channel.collect, door))
        self._couriers = [Courier(door.db, channel) for channel in channels]
        for courier in self._couriers:
            every(POLL_SECONDS, courier.send_due)

    async def finish(self) -> None:
        """Start nothing new, and wait for the work in hand. A delivery that was cut short would be made twice."""
        await self._chores.finish()
        await asyncio.gather(*(courier.finish() for courier in self._couriers))

    async def close(self) -> None:
        """Stop all work now, and close the channels' connections."""
        await self._chores.stop()
        await asyncio.gather(*(courier.close() for courier in self._couriers))
