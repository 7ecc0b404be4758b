"""Reads what a desk's own code returned: a value, a `ToolMessage`, or a LangGraph `Command`."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.constants import END
from langgraph.types import Command, Send
from pydantic import BaseModel

from deskgraph.core.masking import Mask
from deskgraph.core.vocabulary import Json
from deskgraph.tools.plain_values import as_text
from deskgraph.tools.tool import Output, ToolError

MAX_CUSTOM_CHARS = 12_000
# The desk supplies the first three keys of a state, and the others belong to one run of a LangChain agent.
_NOT_CUSTOM = ("messages", "customer_id", "active_agent", "remaining_steps", "jump_to", "__interrupt__")


def as_output(value: Any) -> Output:
    """Turn a tool's return value into text, with the transfer and the state that a `Command` asks for."""
    if isinstance(value, Output):
        return value
    if isinstance(value, ToolMessage):
        return Output(_result_in(value))
    if not isinstance(value, Command):
        return Output(as_text(value))
    update = update_of(value)
    messages = messages_in(update)  # These often repeat the whole history before the tool's own message.
    return Output(_result_in(messages[-1]) if messages else "", goto=destination_of(value), update=update)


def update_of(value: Any) -> Json:
    """Return the update to a graph's state that a node has returned, or that a `Command` holds."""
    update = value.update if isinstance(value, Command) else value
    if isinstance(update, BaseMessage | str):
        raise ToolError(f'It returned a {type(update).__name__}, and not an update such as {{"messages": [...]}}.')
    if isinstance(update, Mapping | Sequence | BaseModel):
        return dict(update)
    return {} if update is None else dict(vars(update))


def messages_in(update: Json) -> list[BaseMessage]:
    """Return an update's messages, in whichever of LangChain's spellings they were written."""
    given = update.get("messages") or []
    return convert_to_messages(given if isinstance(given, list) else [given])


def destination_of(command: Command[Any]) -> str:
    """Return the first node that a command goes to, or "" if it goes to none."""
    targets = [command.goto] if isinstance(command.goto, str | Send) else command.goto
    names = [target.node if isinstance(target, Send) else target for target in targets]
    return next((str(name).lower() for name in names if name != END), "")


def custom_state(update: Json, mask: Mask) -> Json:
    """Return an update's own keys, masked, to be kept with the thread. Only a small value that JSON can hold is."""
    kept: Json = {}
    for key, value in update.items():
        with suppress(TypeError, ValueError, RecursionError):
            written = "" if key in _NOT_CUSTOM else json.dumps(value, allow_nan=False)
            if 0 < len(written) <= MAX_CUSTOM_CHARS:
                kept[key] = mask.inside(json.loads(written))
    return kept


def _result_in(message: BaseMessage) -> str:
    text = str(message.text) or (as_text(message.content) if message.content else "")
    if isinstance(message, ToolMessage) and message.status == "error":
        raise ToolError(text)
    return text
