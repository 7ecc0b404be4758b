"""The ways in which an agent's work can end."""

from dataclasses import dataclass

from deskgraph.core.vocabulary import HUMAN


@dataclass(frozen=True)
class Replied:
    """The agent has answered."""

    text: str


@dataclass(frozen=True)
class Transfer:
    """The thread is to go to another agent."""

    to: str
    reason: str
    call_id: str | None = None  # It is None when the router or a tool made the transfer.


@dataclass(frozen=True)
class Escalate:
    """The thread is to go to a person."""

    reason: str
    detail: str = ""
    call_id: str | None = None
    queue: str = ""  # The queue that the agent has named, if it has.


@dataclass(frozen=True)
class Pause:
    """A call cannot run until the customer or an operator has said yes."""


@dataclass(frozen=True)
class Overtaken:
    """The customer has written again, and the next turn is to answer both messages."""

    drops_reply: bool = False


Outcome = Replied | Transfer | Escalate | Pause | Overtaken


def transfer_to(team: str, reason: str, call_id: str | None = None, queue: str = "") -> Transfer | Escalate:
    """Make the outcome of a transfer that was asked for. One to `human` calls a person."""
    return Escalate("requested", reason, call_id, queue) if team == HUMAN else Transfer(team, reason, call_id)
