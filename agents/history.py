"""The messages that agents share: plain dicts in LangChain's form, which are cheap to store and which Studio shows."""

from typing import Literal, NotRequired, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskgraph.core.steps import Json


class Call(TypedDict):
    id: str  # ours, never the provider's
    name: str
    args: Json
    error: NotRequired[str]  # why it must not be run
    extra: NotRequired[Json]  # fields that the provider wants back


class Message(TypedDict):
    type: Literal["human", "ai", "tool"]
    content: str
    name: NotRequired[str]  # the agent, the operator or the tool
    # Set when the words are not the customer's, a model's or a tool's: an operator's, the desk's note to the
    # agents, the digest of older turns, the case notes, or the task that another agent gave.
    origin: NotRequired[Literal["operator", "desk", "digest", "notes", "task"]]
    tool_calls: NotRequired[list[Call]]
    extra: NotRequired[Json]  # a provider's reasoning, and the `endpoint` that it may go back to
    tool_call_id: NotRequired[str]
    status: NotRequired[Literal["error"]]
    effect: NotRequired[Literal["wrote", "identified"]]
    grounds: NotRequired[str]  # what a reply's figures may come from, where that is not the content
    image: NotRequired[str]
    settled: NotRequired[list[str]]  # a digest's lines
    recent: NotRequired[list[str]]


def desk_note(text: str) -> Message:
    return {"type": "human", "origin": "desk", "content": text}


def is_customers(message: Message) -> bool:
    return message["type"] == "human" and "origin" not in message


def size(message: Message) -> int:
    """In characters, roughly."""
    chars = len(message["content"])
    if "tool_calls" in message:
        chars += sum(60 + len(str(call["args"])) for call in message["tool_calls"])
    return chars + len(str(message["extra"])) if "extra" in message else chars


def to_langchain(message: Message) -> BaseMessage:
    """One for one. `origin` and `effect` go into `additional_kwargs`."""
    more: Json = {key: message.get(key) for key in ("origin", "effect") if key in message}
    content, name = message["content"], message.get("name")
    if message["type"] == "tool":
        status = message.get("status", "success")
        return ToolMessage(
            content, tool_call_id=message["tool_call_id"], name=name, status=status, additional_kwargs=more
        )
    if message["type"] == "human":
        return HumanMessage(content, additional_kwargs=more)
    calls = [{"id": call["id"], "name": call["name"], "args": call["args"]} for call in message.get("tool_calls", [])]
    return AIMessage(content, name=name, tool_calls=calls, additional_kwargs=more)
