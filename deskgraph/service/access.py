"""Operators' keys, threads' tokens and rate limits: who a secret belongs to, and how much they may send."""

from dataclasses import dataclass
from typing import Literal

from deskgraph.checkpoints import keys
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.core.errors import Unauthorized
from deskgraph.desk.settings import Limits
from deskgraph.service.inputs import checked_name


@dataclass(frozen=True)
class KeyHolder:
    kind: Literal["operator", "token"]
    name: str  # The operator's name, or the id of the token's thread.


class Access:
    """The part of the service that knows keys and tokens."""

    def __init__(self, db: Database, limits: Limits) -> None:
        self._db = db
        self._limits = limits

    async def holder_of(self, secret: str) -> KeyHolder | None:
        """Find whose token or operator's key this is. Raises `Unauthorized` if it is no longer valid.

        Returns None for a secret that has the form of neither.
        """
        if secret.startswith(keys.TOKEN_PREFIX):
            thread_id = await self._db.read(keys.thread_of, secret)
            if not thread_id:
                raise Unauthorized("The token has expired, or its thread is gone. Get a new one.")
            return KeyHolder("token", thread_id)
        if secret.startswith(keys.OPERATOR_PREFIX):
            name = await self._db.read(keys.operator_of, secret)
            if not name:
                raise Unauthorized("This operator's key is unknown, or has been revoked.")
            return KeyHolder("operator", name)
        return None

    async def count_request(self, address: str, thread_id: str) -> None:
        """Count a customer's request against its address, and its thread if it has one. Raises `TooMany`."""

        def count(tx: Tx) -> None:
            keys.spend(tx, "address", address, self._limits.address_per_minute)
            if thread_id:
                keys.spend(tx, "thread", thread_id, self._limits.token_per_minute)

        await self._db.write(count)

    async def add_operator(self, name: str) -> str:
        """Make an operator's key, and return it. Only its hash is stored."""
        return await self._db.write(keys.add_operator, checked_name("The name", name))

    async def revoke_operator(self, name: str) -> None:
        """Revoke an operator's key."""
        await self._db.write(keys.revoke_operator, checked_name("The name", name))

    async def operators(self) -> dict[str, float]:
        """Return the name of each operator who has a key, with the time when it was made."""
        return await self._db.read(keys.operators)
