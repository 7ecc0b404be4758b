"""The interface of a channel: another service that the desk tells about its threads, and that may bring it messages.

The channels themselves are in `deskgraph/channels/`, and each is registered as an entry point in pyproject.toml.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import NotFound
from deskgraph.core.steps import (
    CloseStep,
    EscalationStep,
    MessageStep,
    OverdueStep,
    PauseStep,
    ReleaseStep,
    ReopenStep,
    Step,
    WithdrawStep,
)
from deskgraph.core.vocabulary import Json
from deskgraph.desk.channels import installed_channels
from deskgraph.desk.definition import Desk
from deskgraph.service.customers import Accepted

# The kinds of step that channels are offered.
ANNOUNCED_KINDS = (
    MessageStep,
    EscalationStep,
    PauseStep,
    ReleaseStep,
    WithdrawStep,
    CloseStep,
    ReopenStep,
    OverdueStep,
)


@dataclass(frozen=True)
class Failure:
    """Why an attempt to deliver failed."""

    cause: str  # It is logged, so it must hold no address and no secret.
    is_refusal: bool = False  # The other service says that it will never take this parcel.
    retry_after: float = 0


@dataclass(frozen=True)
class Arrival:
    """Something that a channel has received for a thread."""

    store: Callable[[Tx], Accepted]  # The transaction that stores it. It must change nothing if it comes again.
    closes_thread: bool = False


@dataclass(frozen=True)
class Door:
    """What the service gives a channel that fetches its own messages."""

    db: Database
    admit: Callable[[Arrival], Awaitable[None]]  # It stores an arrival, and starts its turn.


class Channel(ABC):
    """One configured connection to another service."""

    # The type of its table in desk.toml, which is checked when the desk is read.
    table_type: ClassVar[Any]
    # Whether the other service posts to /v1/channels/NAME, and the status that makes it post again later.
    takes_posts: ClassVar[bool] = False
    retry_status: ClassVar[int] = 503
    # Whether people work on threads over there. They act as one operator with the channel's name, who is never idle.
    has_own_inbox: ClassVar[bool] = False
    # The most seconds between two attempts to deliver a parcel.
    longest_wait: ClassVar[float] = 3600
    # The most seconds that one attempt may take.
    timeout: ClassVar[float] = 15
    # The seconds between two calls of `collect`, for a channel that fetches its own messages.
    collects_every: ClassVar[float | None] = None

    name: str  # The name of its table, such as "webhooks.crm". Its parcels are stored under it.

    @classmethod
    @abstractmethod
    def from_table(cls, table: Any, desk: Desk) -> Sequence[Self]:
        """Make the channels that a desk's table describes. This reads no secret and opens no connection."""

    @abstractmethod
    def check_secrets(self) -> None:
        """Raise `BadInput` if a variable that the channel needs is missing or malformed."""

    @abstractmethod
    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        """Return what the other service is to be told about a step. `thread` is as it stands now, which may be later.

        Payloads are stored in the outbox, so they must hold no secret.
        """

    def prepare(self, tx: Tx, parcel: Parcel) -> Parcel | None:
        """Add to a parcel what is not kept in the outbox, such as its files. Returns None if it is not ready to go."""
        return parcel

    @abstractmethod
    async def deliver(self, parcel: Parcel) -> Failure | None:
        """Make one attempt to deliver a payload. Returns None if it arrived."""

    def give_up(self, tx: Tx, parcel: Parcel, cause: str) -> None:
        """Act on a parcel that will never arrive. A channel on which a customer is waiting for it calls a person."""
        return

    @abstractmethod
    async def close(self) -> None:
        """Close the channel's connections. It may be used again afterwards."""

    def receive(self, headers: Mapping[str, str], body: bytes) -> Arrival | None:
        """Check and read what the other service has posted. Returns None if it is nothing for the desk."""
        raise NotFound(f"The channel {self.name} takes no posts.")

    async def collect(self, door: Door) -> None:
        """Fetch what has come since the last call, and admit each arrival."""
        return


def channel_types() -> Mapping[str, type[Channel]]:
    """Return every installed kind of channel, by the name of its table."""
    return installed_channels()


def channels_of(desk: Desk) -> list[Channel]:
    """Make the channels that a desk uses."""
    return [
        channel for name, table in desk.channels.items() for channel in channel_types()[name].from_table(table, desk)
    ]
