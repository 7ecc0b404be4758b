"""What callers get back, read from the journal's steps."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from deskgraph.core.steps import Status, Step
from deskgraph.desk.definition import HUMAN

ANSWER_KINDS = ("message", "handoff", "escalation", "pause", "held")


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


class Source(_Value):
    """An article that a reply drew on. `path` is relative to the desk's help folder."""

    title: str
    path: str


class Message(_Value):
    """Something that the customer wrote or saw."""

    seq: int
    role: Literal["customer", "agent", "operator", "notice"]
    author: str
    text: str
    sources: tuple[Source, ...] = ()
    at: float = Field(description="Seconds since 1970.")
    message_id: str | None = None

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls.model_validate(step.data | {"seq": step.seq, "at": step.at})


class Handoff(_Value):
    from_: str = Field(validation_alias="from", serialization_alias="from")
    to: str
    reason: str = ""


class Answer(_Value):
    """How a turn ended."""

    thread_id: str
    owner: str
    status: Status
    replies: tuple[Message, ...]
    handoffs: tuple[Handoff, ...]

    @property
    def text(self) -> str:
        """All the replies together."""
        return "\n\n".join(reply.text for reply in self.replies)

    @classmethod
    def of(cls, thread_id: str, steps: Sequence[Step]) -> Self:
        """From the turn's steps alone, so that a message that is sent again gets the same answer at any time."""
        owner, status = "", "open"
        for step in steps:
            if step.kind == "message" and step["role"] == "agent":
                owner = step["author"]
            elif step.kind == "escalation":
                owner, status = HUMAN, "waiting"
            elif step.kind in ("pause", "held"):
                owner, status = step["owner"], step.get("status", "approval")
        replies = [Message.of(step) for step in steps if step.kind == "message" and not step.from_customer]
        handoffs = [step.data for step in steps if step.kind == "handoff"]
        fields = {"thread_id": thread_id, "owner": owner, "status": status, "replies": replies, "handoffs": handoffs}
        return cls.model_validate(fields)


class Delta(_Value):
    """More of a reply's text."""

    author: str
    text: str


class Reset(_Value):
    """Discard the reply that was not finished."""


Event = Delta | Reset | Handoff | Message | Answer
