"""Operators' keys, threads' tokens and rate limits: who a secret belongs to, and how much they may send."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from deskgraph.checkpoints import keys
from deskgraph.checkpoints.database import Database
from deskgraph.core.errors import TooMany, Unauthorized
from deskgraph.desk.settings import A2aSettings
from deskgraph.runtime.versions import Versions
from deskgraph.service import allowances, operators, partners
from deskgraph.service.inputs import checked_name


@dataclass(frozen=True)
class KeyHolder:
    kind: Literal["operator", "token"]
    name: str  # The operator's name, or the id of the token's thread.


class Access:
    """The part of the service that knows keys and tokens."""

    def __init__(self, db: Database, versions: Versions) -> None:
        self._db = db
        self._versions = versions
        self._open_streams: Counter[str] = Counter()  # By thread, so that a new token brings no new allowance.

    async def holder_of(self, secret: str) -> KeyHolder | None:
        """Find whose token or operator's key this is. Raises `Unauthorized` if it is no longer valid.

        Returns None for a secret that has the form of neither.
        """
        if secret.startswith(keys.TOKEN_PREFIX):
            return KeyHolder("token", await self._db.read(keys.thread_of, secret))
        if secret.startswith(keys.OPERATOR_PREFIX):
            name = await self._db.read(keys.operator_of, secret)
            if not name:
                raise Unauthorized("This operator's key is unknown, or has been revoked.")
            return KeyHolder("operator", name)
        return None

    async def count_request(self, address: str, thread_id: str) -> None:
        """Count a customer's request against its address, and its thread if it has one. Raises `TooMany`."""
        await self._db.write(allowances.count_request, address, thread_id, self._versions.desk.settings.limits)

    def is_partners_key(self, secret: str) -> bool:
        """Say whether this is the key that `[a2a]` names."""
        return partners.is_partners_key(secret, self._versions.desk.settings.a2a)

    async def count_partners_request(self, table: A2aSettings) -> None:
        """Count a request that came with that key. Raises `TooMany`."""
        await self._db.write(partners.count_request, table)

    @contextmanager
    def event_stream(self, thread_id: str) -> Iterator[None]:
        """Count a customer's open event stream for the length of a `with` block. Raises `TooMany`."""
        allowed = self._versions.desk.settings.limits.streams_per_token
        if self._open_streams[thread_id] >= allowed:
            raise TooMany(f"{allowed} event streams are open on this thread already. Close one first.")
        self._open_streams[thread_id] += 1
        try:
            yield
        finally:
            self._open_streams[thread_id] -= 1
            if not self._open_streams[thread_id]:
                del self._open_streams[thread_id]

    async def add_operator(self, name: str) -> str:
        """Make an operator's key, and return it. Only its hash is stored."""
        return await self._db.write(keys.add_operator, checked_name("The name", name))

    async def revoke_operator(self, name: str) -> None:
        """Revoke an operator's key, and put the threads that they hold back in the inbox."""
        await self._db.write(operators.revoke, checked_name("The name", name))

    async def operators(self) -> dict[str, float]:
        """Return the name of each operator who has a key, with the time when it was made."""
        return await self._db.read(keys.operators)
