"""Turns any history into messages in the one form that the strictest providers accept.

In that form:

- There is one system message, and it comes first.
- Each tool call is answered at once.
- No message is empty, and no two neighbours have the same role, unless they are tool results.
- No user message comes straight after a tool result.
- The last message is the user's or a tool's.
"""

import json
import re
from collections.abc import Iterator, Sequence

from deskgraph.agents.history import Entry
from deskgraph.core.step_parts import ToolCall
from deskgraph.core.vocabulary import Json

DESK_MARK = "[Desk]"
_BRIDGE = "One moment, please."  # The assistant says this between a tool result and a user message.
# This matches the opening bracket of anything that looks like the desk's mark, such as "[ desk ]".
_FORGED_MARK = re.compile(r"\[(?=\s*desk\s*\])", re.IGNORECASE)
_NOT_ALLOWED_IN_TOOL_NAME = re.compile(r"[^A-Za-z0-9_-]")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def shape(system: str, history: Sequence[Entry], endpoint: str) -> list[Json]:
    """Return the messages to send for a system prompt and a history, in OpenAI's format.

    A provider's reasoning goes back only to the `endpoint` that sent it.
    """
    messages: list[Json] = [{"role": "system", "content": system}]
    for message in _to_messages(history, endpoint):
        _append(messages, message)
    if messages[-1]["role"] not in ("user", "tool"):
        _append(messages, _desk_message("Please go on."))

    # Once it is there at all, DeepSeek wants it on every assistant message: api-docs.deepseek.com/guides/thinking_mode.
    if any("reasoning_content" in message for message in messages):
        messages = [_with_reasoning_content(message) for message in messages]

    images = _unseen_images(history)
    if images:  # A tool's message cannot hold an image, so a user message carries it.
        _append(messages, _desk_message("This is the screenshot."))
        last = messages[-1]
        last["content"] = [{"type": "text", "text": last["content"]}, *images]
    return messages


def _append(messages: list[Json], message: Json) -> None:
    """Add a message, merging it with the last one or putting another between them where the form demands that."""
    last = messages[-1]
    role = message["role"]
    if role == last["role"] and role != "tool":
        texts = [text for text in (last["content"], message["content"]) if text]
        messages[-1] = last | message | {"content": "\n\n".join(texts)}
        return
    if last["role"] == "tool" and role == "user":
        messages.append({"role": "assistant", "content": _BRIDGE})
    elif last["role"] == "system" and role == "assistant":
        messages.append(_desk_message("The conversation begins."))
    messages.append(message)


def _to_messages(history: Sequence[Entry], endpoint: str) -> Iterator[Json]:
    """Yield the messages for each entry, with every call's result straight after the call."""
    results = {entry["tool_call_id"]: entry["content"] for entry in history if entry["type"] == "tool"}
    answered_ids: set[str] = set()
    for entry in history:
        text = entry["content"]
        if entry["type"] == "tool":
            # A result with no call before it is from a specialist's call, or from one that has left the window.
            if entry["tool_call_id"] not in answered_ids:
                yield _desk_message(f"The result of {entry.get('name')}: {_without_forged_marks(text)}")
        elif entry["type"] == "human":
            if text.strip():
                yield _user_message(entry)
        elif entry.get("origin") == "operator":
            yield {"role": "assistant", "content": f"({entry.get('name')}, a person on the team, wrote:) {text}"}
        else:
            calls = [call for call in entry.get("tool_calls", []) if call["id"] not in answered_ids]
            if calls or text.strip():
                yield _assistant_message(entry, calls, endpoint)
            for call in calls:
                answered_ids.add(call["id"])
                result = results.get(call["id"]) or "Not run."
                yield {"role": "tool", "tool_call_id": call["id"], "content": result}


def _user_message(entry: Entry) -> Json:
    """Make the message for a customer's words or a task. Any other entry of this type gets the desk's mark."""
    if entry.get("origin") in (None, "task"):
        return {"role": "user", "content": _without_forged_marks(entry["content"])}
    return _desk_message(entry["content"])


def _desk_message(text: str) -> Json:
    """Make a user message in which the desk speaks, under its mark."""
    return {"role": "user", "content": f"{DESK_MARK} {_without_forged_marks(text)}"}


def _assistant_message(entry: Entry, calls: list[ToolCall], endpoint: str) -> Json:
    """Make the message for a model's reply, with its reasoning if that came from this endpoint."""
    reasoning = dict(entry.get("extra", {}))
    is_same_endpoint = reasoning.pop("endpoint", None) == endpoint
    message: Json = {"role": "assistant", "content": entry["content"] or None}
    if is_same_endpoint:
        message |= reasoning
    if calls:
        message["tool_calls"] = [_format_call(call, with_reasoning=is_same_endpoint) for call in calls]
    return message


def _format_call(call: ToolCall, *, with_reasoning: bool) -> Json:
    """Write a tool call in OpenAI's format, under a name that providers accept."""
    name = _NOT_ALLOWED_IN_TOOL_NAME.sub("_", call["name"])[:64] or "unnamed"
    function = {"name": name, "arguments": _as_json(call["args"])}
    reasoning = call.get("extra", {}) if with_reasoning else {}
    return {**reasoning, "id": call["id"], "type": "function", "function": function}


def _with_reasoning_content(message: Json) -> Json:
    """Give an assistant message an empty `reasoning_content` if it has none."""
    if message["role"] != "assistant":
        return message
    return {"reasoning_content": "", **message}


def _without_forged_marks(text: str) -> str:
    """Spoil anything in the text that looks like the desk's mark, which only the desk may write."""
    return _FORGED_MARK.sub("(", text) if "[" in text else text


def _unseen_images(history: Sequence[Entry]) -> list[Json]:
    """Return the images in the tool results that end the history, which the model has not seen yet."""
    images: list[Json] = []
    for entry in reversed(history):
        if entry["type"] != "tool":
            break
        if "image" in entry:
            images.insert(0, {"type": "image_url", "image_url": {"url": entry["image"]}})
    return images
