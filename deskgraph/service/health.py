"""Finds out whether the database can store a message. One that is full or read-only still answers queries."""

import asyncio
import math
import time

from deskgraph.checkpoints import probes
from deskgraph.checkpoints.backends import migrations
from deskgraph.checkpoints.database import Database

# Anyone may ask for the desk's health, so a write that succeeded is trusted for this long, unless another has failed.
TRUSTED_SECONDS = 10.0


class Health:
    """The health check of one open service."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._written_at = -math.inf
        self._one_at_a_time = asyncio.Lock()

    async def check(self) -> None:
        """Raise `Unavailable` unless the database can be read and written."""
        await self._db.read(migrations.stored_version)
        async with self._one_at_a_time:
            now = time.monotonic()
            if self._written_at <= max(now - TRUSTED_SECONDS, self._db.failed_at):
                await self._db.write(probes.write_and_delete)
                self._written_at = now
