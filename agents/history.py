"""The history that agents share. Its entries are plain dicts in LangChain's form, so Studio shows them as messages."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskgraph.core.step_parts import ToolCall
from deskgraph.core.vocabulary import Json


class Entry(TypedDict):
    """One item of the history: something that was said, a model's calls, or a tool's result."""

    type: Literal["human", "ai", "tool"]
    content: str
    name: NotRequired[str]  # The agent, the operator or the tool.
    # This is set when the words are not the customer's, a model's or a tool's. They are then an operator's, the
    # desk's note to the agents, the digest of older turns, notes on the case and its customer, the task that
    # another agent gave, a message that the company's back end has sent in an agent's name, or a partner's reply.
    origin: NotRequired[Literal["operator", "desk", "digest", "notes", "task", "outbound", "partner"]]
    # The text that a reply's figures may come from, where that is not the content. It is empty on a refused draft.
    grounds: NotRequired[str]

    # On a message with files, whose names and texts follow the writer's own words in the content:
    files_at: NotRequired[int]  # Where they begin.
    pictures: NotRequired[list[str]]  # The ids of those that are pictures.
    shown: NotRequired[list[str]]  # Those pictures as data URLs. They are put in for one request, and never stored.

    # On a model's reply:
    tool_calls: NotRequired[list[ToolCall]]
    extra: NotRequired[Json]  # A provider's reasoning, and the `endpoint` that it may go back to.

    # On a tool's result:
    tool_call_id: NotRequired[str]
    status: NotRequired[Literal["error"]]
    effect: NotRequired[Literal["wrote", "identified"]]
    declined: NotRequired[bool]  # An operator, or the customer, said no to the call.
    stopped_by: NotRequired[Literal["check", "customer", "message"]]  # The last came in place of a yes.
    cut_at: NotRequired[int]  # Where a long result was cut.
    image: NotRequired[str]

    # On the desk's note that the router has handed the thread over:
    routed: NotRequired[bool]
    # On its note that the customer has written again, before the last message was answered:
    overtaken: NotRequired[bool]
    # On its note that the thread was closed or handed back, so that no earlier message waits for a reply:
    dealt_with: NotRequired[bool]
    # On its note that an operator wants a draft:
    draft: NotRequired[bool]

    # On a digest, its lines:
    settled: NotRequired[list[str]]
    recent: NotRequired[list[str]]


# The facts that the built-in engine finds in a LangChain message's `additional_kwargs`.
_FACTS = ("origin", "effect", "declined", "stopped_by", "cut_at", "routed", "overtaken", "files_at", "draft")


def desk_note(text: str) -> Entry:
    """Make an entry in which the desk tells the agents something."""
    return {"type": "human", "origin": "desk", "content": text}


def task_entry(text: str) -> Entry:
    """Make an entry that gives an agent a task, in place of a customer's message."""
    return {"type": "human", "origin": "task", "content": text}


def is_customers(entry: Entry) -> bool:
    """Say whether the customer wrote this entry."""
    return entry["type"] == "human" and "origin" not in entry


def own_words(entry: Entry) -> str:
    """Return what someone wrote, without the texts of their files."""
    return entry["content"][: entry.get("files_at")]


def last_question(history: Sequence[Entry]) -> str:
    """Return what the customer wrote last, or "" if they have not written."""
    return next((entry["content"] for entry in reversed(history) if is_customers(entry)), "")


def has_unread_message(history: Sequence[Entry]) -> bool:
    """Say whether the customer has written since a model last replied."""
    for entry in reversed(history):
        if is_customers(entry):
            return True
        if entry["type"] == "ai" and entry.get("origin") != "outbound":
            return False
    return False


def last_messages(history: Sequence[Entry]) -> Sequence[Entry]:
    """Return the end of the history, from the first of the customer's last messages that have no reply between them."""
    start = len(history)
    for position in reversed(range(len(history))):
        entry = history[position]
        if is_customers(entry):
            start = position
        elif start < len(history) and (_is_sent_reply(entry) or entry.get("dealt_with")):
            break
    return history[start:]


def _is_sent_reply(entry: Entry) -> bool:
    return entry["type"] == "ai" and bool(entry["content"]) and "grounds" not in entry


def size(entry: Entry) -> int:
    """Estimate how many characters the entry adds to a request."""
    chars = len(entry["content"])
    if "tool_calls" in entry:
        chars += sum(60 + len(str(call["args"])) for call in entry["tool_calls"])
    if "extra" in entry:
        chars += len(str(entry["extra"]))
    return chars


def to_langchain(entry: Entry) -> BaseMessage:
    """Convert an entry to a LangChain message."""
    facts: Json = {key: entry.get(key) for key in _FACTS if key in entry}
    content = entry["content"]
    name = entry.get("name")
    if entry["type"] == "human":
        return HumanMessage(content, additional_kwargs=facts)
    if entry["type"] == "tool":
        status = entry.get("status", "success")
        return ToolMessage(
            content, tool_call_id=entry["tool_call_id"], name=name, status=status, additional_kwargs=facts
        )
    calls = [{"id": call["id"], "name": call["name"], "args": call["args"]} for call in entry.get("tool_calls", [])]
    return AIMessage(content, name=name, tool_calls=calls, additional_kwargs=facts)
