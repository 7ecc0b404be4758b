"""The history as the engine reads it: turns, each with what was asked, called and answered."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic_core import from_json

from deskgraph.core.vocabulary import Json
from deskgraph.tools.teamwork import TRANSFER

MAX_CALLS_OF_A_TOOL = 6  # in one turn


@dataclass(frozen=True)
class Call:
    tool: str
    args: Json


@dataclass
class Result:
    call: Call
    text: str
    failed: bool = False
    wrote: bool = False
    declined: bool = False  # An operator said no to it.
    cut_at: int | None = None

    @cached_property
    def value(self) -> Any:
        """What the tool returned. Of a long result that was cut, what is left."""
        text = self.text[: self.cut_at]
        try:
            value = from_json(text, allow_partial=self.cut_at is not None)
        except ValueError:
            return text
        return value if value is None or isinstance(value, dict | list | bool) else text  # "1.50" is not 1.5


class Needs(Exception):
    """The answer must wait for these calls. The engine is asked again once they have run, and starts over."""

    def __init__(self, *calls: Call) -> None:
        self.calls = calls


@dataclass
class Exchange:
    text: str
    results: list[Result] = field(default_factory=list)
    replies: list[tuple[str, str]] = field(default_factory=list)  # who wrote, and what; "" beside calls
    unreported: list[Result] = field(default_factory=list)  # writes that no reply has followed
    handoffs: int = 0
    called: list[Call] = field(default_factory=list)

    @property
    def said(self) -> str:
        return "\n\n".join(text for _, text in self.replies if text)

    @property
    def began_with_a_write(self) -> bool:
        """Its first result is of a call from an earlier turn, which an operator has now decided."""
        return bool(self.results) and self.results[0].wrote and self.results[0].call not in self.called

    def result_of(self, call: Call) -> Result:
        """Raises `Needs` for a call not yet made. None is made twice, so the engine cannot go round in circles."""
        if found := next((result for result in reversed(self.results) if result.call == call), None):
            return found
        if call in self.called or sum(made.tool == call.tool for made in self.called) >= MAX_CALLS_OF_A_TOOL:
            return Result(call, "", failed=True)
        raise Needs(call)


@dataclass(frozen=True)
class Conversation:
    turns: Sequence[Exchange]  # never empty
    digest: str  # of the turns that have left the window
    is_task: bool  # a colleague asks, and not the customer

    @property
    def turn(self) -> Exchange:
        return self.turns[-1]

    @property
    def last_reply(self) -> str:
        """What the customer's newest message follows."""
        return self.turns[-2].said if len(self.turns) > 1 else ""


def read(messages: Sequence[BaseMessage]) -> Conversation:
    turns, calls = [Exchange("")], dict[str | None, Call]()
    digest, is_task, follows_customer = "", False, False
    for message in messages:
        turn, origin, text = turns[-1], message.additional_kwargs.get("origin"), str(message.text)
        if isinstance(message, AIMessage):
            turn.replies.append(("" if origin == "operator" else message.name or "", text))
            turn.unreported = [] if text else turn.unreported
            for asked in message.tool_calls:
                calls[asked["id"]] = Call(asked["name"], asked["args"])
                turn.called.append(calls[asked["id"]])
        elif isinstance(message, ToolMessage):
            call = calls.get(message.tool_call_id) or Call(message.name or "", {})
            result = Result(
                call,
                text,
                failed=message.status == "error",
                wrote=message.additional_kwargs.get("effect") == "wrote",
                declined=message.additional_kwargs.get("declined", False),
                cut_at=message.additional_kwargs.get("cut_at"),
            )
            turn.results.append(result)
            turn.unreported += [result] if result.wrote else []
            turn.handoffs += call.tool.startswith(TRANSFER) and not result.failed
        elif origin == "digest":
            digest = text
        elif origin == "desk":
            turn.handoffs += message.additional_kwargs.get("routed", False)
        elif origin is None and follows_customer:  # they came while an approval was pending
            turn.text += f"\n{text}"
        elif origin in (None, "task"):
            turns.append(Exchange(text))
            is_task = origin == "task"
        follows_customer = message.type == "human" and origin is None
    return Conversation(turns[1:] or turns, digest, is_task)
