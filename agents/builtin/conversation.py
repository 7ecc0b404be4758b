"""Reads the history into exchanges, each with what the customer wrote, what was called and what was replied."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic_core import from_json

from deskgraph.core.vocabulary import Json
from deskgraph.tools.teamwork import TRANSFER

MAX_CALLS_OF_A_TOOL = 6  # The limit is for one turn.


@dataclass(frozen=True)
class EngineCall:
    """A tool call as the engine sees it. It has no id, so two calls with the same arguments are equal."""

    tool: str
    args: Json


@dataclass
class CallResult:
    """What came of a tool call."""

    call: EngineCall
    text: str
    failed: bool = False
    wrote: bool = False
    declined: bool = False  # An operator, or the customer, said no to it.
    stopped_by: str = ""  # It is "check", "customer" if they said no, or "message" if they wrote something else.
    cut_at: int | None = None  # Where the tool's own output ends, if it was too long and was cut.

    @cached_property
    def value(self) -> Any:
        """Return what the tool returned, or as much of it as is left after a cut."""
        text = self.text[: self.cut_at]
        try:
            value = from_json(text, allow_partial=self.cut_at is not None)
        except ValueError:
            return text
        if value is None or isinstance(value, dict | list | bool):
            return value
        return text  # A number stays as it was written, so that "1.50" is not shown as 1.5.


class CallsNeeded(Exception):
    """The reply must wait for these calls. The engine is asked again once they have run, and starts over."""

    def __init__(self, *calls: EngineCall) -> None:
        self.calls = calls


class PastReply(NamedTuple):
    """A reply in the history."""

    author: str  # An agent's name. It is empty for an operator.
    text: str  # It is empty if the reply held only tool calls.


@dataclass
class Exchange:
    """One turn as the history shows it: the customer's message, or a colleague's task, and all that followed."""

    text: str
    calls: list[EngineCall] = field(default_factory=list)
    results: list[CallResult] = field(default_factory=list)
    replies: list[PastReply] = field(default_factory=list)
    unreported_writes: list[CallResult] = field(default_factory=list)  # No reply has followed these yet.
    handoffs: int = 0
    has_files: bool = False
    later_texts: list[str] = field(default_factory=list)  # The messages after the first, if its text joins several.

    @property
    def reply_text(self) -> str:
        """Join the texts of all its replies."""
        return "\n\n".join(reply.text for reply in self.replies if reply.text)

    @property
    def has_come_to_nothing(self) -> bool:
        """Say whether nothing has been said or changed in it."""
        return not (self.reply_text or any(result.wrote for result in self.results))

    @property
    def began_with_a_write(self) -> bool:
        """Say whether its first result is of a write from an earlier turn, which an operator has now decided."""
        if not self.results:
            return False
        first = self.results[0]
        return first.wrote and first.call not in self.calls

    def result_of(self, call: EngineCall) -> CallResult:
        """Return the result of a call, or raise `CallsNeeded` if the call has not been made yet.

        No call is made twice, so the engine cannot go round in circles.
        """
        for result in reversed(self.results):
            if result.call == call:
                return result
        calls_of_this_tool = sum(made.tool == call.tool for made in self.calls)
        if call in self.calls or calls_of_this_tool >= MAX_CALLS_OF_A_TOOL:
            return CallResult(call, "", failed=True)
        raise CallsNeeded(call)

    def add_reply(self, reply: PastReply) -> None:
        """Add a reply. If it has any text, the writes before it count as reported."""
        self.replies.append(reply)
        if reply.text:
            self.unreported_writes = []

    def add_result(self, result: CallResult) -> None:
        """Add a result, and take note if it is of a write or a transfer."""
        self.results.append(result)
        if result.wrote:
            self.unreported_writes.append(result)
        if result.call.tool.startswith(TRANSFER) and not result.failed:
            self.handoffs += 1


@dataclass(frozen=True)
class Conversation:
    """All that the engine knows of a thread."""

    exchanges: Sequence[Exchange]  # There is always at least one.
    digest: str  # It stands for the turns that have left the window.
    is_task: bool  # A colleague is asking, and not the customer.
    today: date  # In the desk's time zone.
    is_draft: bool = False  # An operator will send the reply as their own.

    @property
    def current(self) -> Exchange:
        """Return the exchange that the engine is replying in."""
        return self.exchanges[-1]

    @property
    def last_reply(self) -> str:
        """Return the text that the customer's newest message follows."""
        return self.exchanges[-2].reply_text if len(self.exchanges) > 1 else ""

    @property
    def withdrew_a_question(self) -> bool:
        """Say whether the customer's newest message came in place of a yes."""
        return len(self.exchanges) > 1 and any(result.stopped_by == "message" for result in self.exchanges[-2].results)

    @property
    def results(self) -> list[CallResult]:
        """Return the results of all the exchanges, oldest first."""
        return [result for exchange in self.exchanges for result in exchange.results]


def read_conversation(messages: Sequence[BaseMessage], today: date) -> Conversation:
    """Group a chat model's messages into exchanges."""
    exchanges = [Exchange("")]  # This one takes whatever comes before the first message from the customer.
    calls_by_id: dict[str | None, EngineCall] = {}
    digest = ""
    is_task = False
    is_draft = False
    follows_customer = False
    for message in messages:
        exchange = exchanges[-1]
        origin = message.additional_kwargs.get("origin")
        files_at = message.additional_kwargs.get("files_at")
        text = str(message.text)[:files_at]  # Rules for a question's few words would misread a whole file.
        if isinstance(message, AIMessage):
            author = "" if origin == "operator" else message.name or ""
            exchange.add_reply(PastReply(author, text))
            for tool_call in message.tool_calls:
                call = EngineCall(tool_call["name"], tool_call["args"])
                calls_by_id[tool_call["id"]] = call
                exchange.calls.append(call)
        elif isinstance(message, ToolMessage):
            call = calls_by_id.get(message.tool_call_id) or EngineCall(message.name or "", {})
            exchange.add_result(_read_result(call, message))
        elif origin == "digest":
            digest = text
        elif origin == "desk":
            is_draft |= message.additional_kwargs.get("draft", False)
            if message.additional_kwargs.get("routed"):
                exchange.handoffs += 1
            if message.additional_kwargs.get("overtaken") and exchange.has_come_to_nothing:
                exchanges[-1] = Exchange(exchange.text, later_texts=exchange.later_texts)
                follows_customer = True
                continue
        elif origin is None and follows_customer:
            # Several messages in a row came in a burst or while an approval was pending, and are read as one.
            exchange.text += f"\n{text}"
            exchange.later_texts.append(text)
        elif origin in (None, "task"):
            exchanges.append(Exchange(text))
            is_task = origin == "task"
        if message.type == "human" and files_at is not None:
            exchanges[-1].has_files = True
        follows_customer = message.type == "human" and origin is None
    return Conversation(exchanges[1:] or exchanges, digest, is_task, today, is_draft)


def _read_result(call: EngineCall, message: ToolMessage) -> CallResult:
    facts = message.additional_kwargs
    return CallResult(
        call,
        str(message.text),
        failed=message.status == "error",
        wrote=facts.get("effect") == "wrote",
        declined=facts.get("declined", False),
        stopped_by=facts.get("stopped_by", ""),
        cut_at=facts.get("cut_at"),
    )
