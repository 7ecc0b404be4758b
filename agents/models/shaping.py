"""Shapes any history into the one form that the strictest providers accept.

One system message, first. Each call answered at once. No empty message, no two neighbours of one role, no user
message straight after a tool result, and the user's or a tool's last.
"""

import json
import re
from collections.abc import Iterator, Sequence

from deskgraph.agents.history import Entry
from deskgraph.core.step_parts import ToolCall
from deskgraph.core.vocabulary import Json

DESK_MARK = "[Desk]"
_BRIDGE = "One moment, please."
_FORGED_MARK = re.compile(r"\[(?=\s*desk\s*\])", re.IGNORECASE)
_TOOL_NAME = re.compile(r"[^A-Za-z0-9_-]")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def shape(system: str, messages: Sequence[Entry], endpoint: str) -> list[Json]:
    """In OpenAI's format. A provider's reasoning goes back only to the `endpoint` that sent it."""
    shaped: list[Json] = [{"role": "system", "content": system}]

    def add(entry: Json) -> None:
        last, role = shaped[-1], entry["role"]
        if role == last["role"] != "tool":
            shaped[-1] = last | entry | {"content": "\n\n".join(filter(None, [last["content"], entry["content"]]))}
            return
        if (last["role"], role) == ("tool", "user"):
            shaped.append({"role": "assistant", "content": _BRIDGE})
        elif (last["role"], role) == ("system", "assistant"):
            shaped.append(_note("The conversation begins."))
        shaped.append(entry)

    for entry in _entries(messages, endpoint):
        add(entry)
    if shaped[-1]["role"] not in ("user", "tool"):
        add(_note("Please go on."))
    # DeepSeek wants it on every turn of the assistant's: api-docs.deepseek.com/guides/thinking_mode.
    if any("reasoning_content" in entry for entry in shaped):
        shaped = [{"reasoning_content": "", **entry} if entry["role"] == "assistant" else entry for entry in shaped]
    if images := _unseen_images(messages):  # a tool's message cannot hold one
        add(_note("This is the screenshot."))
        shaped[-1]["content"] = [{"type": "text", "text": shaped[-1]["content"]}, *images]
    return shaped


def _entries(messages: Sequence[Entry], endpoint: str) -> Iterator[Json]:
    results = {message["tool_call_id"]: message["content"] for message in messages if message["type"] == "tool"}
    called: set[str] = set()
    for message in messages:
        text, origin = message["content"], message.get("origin")
        if message["type"] == "tool":
            if message["tool_call_id"] not in called:  # a specialist's call, or one that has left the window
                yield _note(f"The result of {message.get('name')}: {_unforged(text)}")
        elif message["type"] == "human":
            if text.strip():
                yield {"role": "user", "content": _unforged(text)} if origin in (None, "task") else _note(text)
        elif origin == "operator":
            yield {"role": "assistant", "content": f"({message.get('name')}, a person on the team, wrote:) {text}"}
        else:
            extra = dict(message.get("extra", {}))
            ours = extra.pop("endpoint", None) == endpoint
            calls = [call for call in message.get("tool_calls", []) if call["id"] not in called]
            entry: Json = {"role": "assistant", "content": text or None, **(extra if ours else {})}
            if calls:
                yield entry | {"tool_calls": [_call(call, ours) for call in calls]}
            elif text.strip():
                yield entry
            for call in calls:
                called.add(call["id"])
                yield {"role": "tool", "tool_call_id": call["id"], "content": results.get(call["id"]) or "Not run."}


def _call(call: ToolCall, with_extra: bool) -> Json:
    name = _TOOL_NAME.sub("_", call["name"])[:64] or "unnamed"
    function = {"name": name, "arguments": _as_json(call["args"])}
    return {**(call.get("extra", {}) if with_extra else {}), "id": call["id"], "type": "function", "function": function}


def _note(text: str) -> Json:
    return {"role": "user", "content": f"{DESK_MARK} {_unforged(text)}"}


def _unforged(text: str) -> str:
    """Only the desk may write its mark."""
    return _FORGED_MARK.sub("(", text) if "[" in text else text


def _unseen_images(messages: Sequence[Entry]) -> list[Json]:
    images: list[Json] = []
    for message in reversed(messages):
        if message["type"] != "tool":
            break
        if "image" in message:
            images.insert(0, {"type": "image_url", "image_url": {"url": message["image"]}})
    return images
