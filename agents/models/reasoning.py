"""Keeps a reply's reasoning in the journal, and puts it back in the message when the same endpoint is asked again.

Providers sign or encrypt their reasoning, and refuse a call that comes back without it. It is in one of two places: in
the message's `additional_kwargs`, or among the blocks of its content. The blocks are kept in their order, with the text
and the calls' arguments taken out, because the journal has those already.
"""

import base64
import json
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage

from deskgraph.core.step_parts import ToolCall
from deskgraph.core.vocabulary import Json

CALL_EXTRAS = "call_extras"  # In `additional_kwargs`: the fields that came with each call, by the call's id.
_COPIES_OF_THE_REPLY = ("tool_calls", "function_call", "parsed", "refusal", "audio")
_TEXT_BLOCKS = ("text", "refusal")
# Each kind of block that holds a call has its own names for the call's id and arguments.
_CALL_BLOCKS = {"function_call": ("call_id", "arguments"), "tool_use": ("id", "input"), "tool_call": ("id", "args")}
_PACKAGE_FACTS = ("model_provider", "output_version")  # A package reads its blocks by these.


def keep(message: AIMessage, calls: Mapping[str | None, ToolCall]) -> Json:
    """Return the reasoning to store. `calls` has the desk's calls by the provider's ids, and gains their extras."""
    kept: Json = {}
    for name, value in message.additional_kwargs.items():
        if name == CALL_EXTRAS:
            for their_id in value.keys() & calls.keys():
                calls[their_id]["extra"] = value[their_id]
        elif isinstance(value, dict) and value and value.keys() <= calls.keys():  # Gemini's signatures are by call.
            kept[name] = {calls[their_id]["id"]: item for their_id, item in value.items()}
        elif name not in _COPIES_OF_THE_REPLY and value is not None:
            kept[name] = value
    blocks = _hollow_blocks(message, calls)
    if any(map(_holds_reasoning, blocks)):
        facts = {name: value for name, value in message.response_metadata.items() if name in _PACKAGE_FACTS}
        kept |= {"blocks": blocks, "package": facts}
    stored: Json = json.loads(json.dumps(kept, default=_as_storable)) if kept else {}
    return stored


def restore(text: str, calls: list[ToolCall], kept: Json) -> Json:
    """Return the fields of a reply's message that hold the reasoning which `keep` returned for it."""
    fields = json.loads(json.dumps(kept), object_hook=_from_storable)
    del fields["endpoint"]
    blocks = fields.pop("blocks", None)
    facts = fields.pop("package", {})
    extras = {call["id"]: call["extra"] for call in calls if "extra" in call}
    if extras:
        fields[CALL_EXTRAS] = extras
    content = _filled_blocks(blocks, text, calls) if blocks else text
    return {"content": content, "additional_kwargs": fields, "response_metadata": facts}


def _hollow_blocks(message: AIMessage, calls: Mapping[str | None, ToolCall]) -> list[Json]:
    """Return the content's blocks, with one empty block for all the text, and the desk's ids on the calls."""
    blocks: list[Json] = []
    text_block: Json = {}
    for given in message.content if isinstance(message.content, list) else []:
        block = {"type": "text"} if isinstance(given, str) else dict(given)
        block.pop("index", None)
        kind = block.get("type", "text")
        if kind in _TEXT_BLOCKS:
            if not text_block:
                blocks.append(text_block)
            text_block |= {name: block[name] for name in ("phase", "extras") if block.get(name)} | {"type": "text"}
        elif kind in _CALL_BLOCKS:
            id_field, arguments_field = _CALL_BLOCKS[kind]
            call = calls.get(block.get(id_field))
            if call and not any(other.get(id_field) == call["id"] for other in blocks):
                hollow = {name: value for name, value in block.items() if name not in (arguments_field, "partial_json")}
                blocks.append(hollow | {id_field: call["id"]})
        else:
            blocks.append(block)
    return blocks


def _holds_reasoning(block: Json) -> bool:
    # OpenAI marks its text with a `phase`, and Gemini's signatures are among a block's `extras`.
    return block["type"] not in (*_TEXT_BLOCKS, *_CALL_BLOCKS) or "phase" in block or "extras" in block


def _filled_blocks(blocks: list[Json], text: str, calls: list[ToolCall]) -> list[str | Json]:
    """Put the text and the calls back into their blocks. A package adds the block for any call that has none."""
    calls_by_id = {call["id"]: call for call in calls}
    if not any(block["type"] == "text" for block in blocks):
        first_call = next((place for place, block in enumerate(blocks) if block["type"] in _CALL_BLOCKS), len(blocks))
        blocks.insert(first_call, {"type": "text"})
    filled: list[str | Json] = []
    for block in blocks:
        if block["type"] == "text":
            if text:
                filled.append(block | {"text": text})
        elif block["type"] in _CALL_BLOCKS:
            id_field, arguments_field = _CALL_BLOCKS[block["type"]]
            call = calls_by_id.get(block[id_field])
            if call:
                arguments = json.dumps(call["args"]) if arguments_field == "arguments" else call["args"]
                filled.append(block | {"name": call["name"], arguments_field: arguments})
        else:
            filled.append(block)
    return filled


def _as_storable(value: Any) -> Any:
    """Write what JSON cannot hold. Bedrock's redacted reasoning is bytes, which must go back as they came."""
    return {"$bytes": base64.b64encode(value).decode()} if isinstance(value, bytes) else str(value)


def _from_storable(value: Json) -> Any:
    return base64.b64decode(value["$bytes"]) if "$bytes" in value else value
