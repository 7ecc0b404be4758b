"""Reads what a provider sent, whole or in pieces, into a reply that is safe to act on."""

import json
import re
import secrets
import string
from dataclasses import dataclass, field
from typing import Any

from deskgraph.agents.models.shaping import DESK_MARK
from deskgraph.core.step_parts import ModelReply, ToolCall
from deskgraph.core.text import clean
from deskgraph.core.vocabulary import Json, without_empty

MAX_CALLS = 32
MAX_DEPTH = 32
_ID_ALPHABET = string.ascii_letters + string.digits
# These fields must be sent back as they came. They are DeepSeek's (api-docs.deepseek.com/guides/thinking_mode),
# OpenRouter's and Gemini's.
_REASONING_FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
# This matches a model's thinking aloud, in either of two forms.
_THOUGHT = re.compile(
    r"<(think|thinking|thought)>.*?(?:</\1>|\Z)"  # It runs from a tag to its closing tag, or to the end of the text.
    r"|\A(?:(?!<think>).)*?</think>",  # Or it runs from the start of the text to a closing tag that nothing opened.
    re.DOTALL | re.IGNORECASE,
)
# This matches a tool call that a model has written into its text. Each line has an example.
_CALL_AS_TEXT = re.compile(
    r"</?(?:tool_calls?|function_calls?)\b"  # <tool_call>
    r"|<function="  # <function=refund>
    r"|\[TOOL_CALLS\]"  # [TOOL_CALLS]
    r"|<[|｜](?:python_tag|tool.call|DSML)"  # <|python_tag|>
    r"""|\{\s*["']name["']\s*:\s*["'][\w.-]+["']"""  # {"name": "refund"
    r"""\s*,\s*["'](?:arguments|parameters)["']"""  # ... followed by , "arguments"
    r"|\btransfer_to_\w+\(",  # transfer_to_billing(
    re.IGNORECASE,
)


def new_call_id() -> str:
    """Make an id for a tool call. It has nine letters or digits, as Mistral demands and the others allow."""
    number = secrets.randbits(64)
    characters = []
    for _ in range(9):
        number, digit = divmod(number, len(_ID_ALPHABET))
        characters.append(_ID_ALPHABET[digit])
    return "".join(characters)


def visible(text: str) -> str:
    """Return the text without the model's thinking aloud."""
    if "<" in text:
        text = _THOUGHT.sub("", text)
    return text.strip()


def has_call_as_text(text: str) -> bool:
    """Say whether the model wrote a tool call into its text, in place of making the call."""
    return bool(_CALL_AS_TEXT.search(text))


def depth(value: Any) -> int:
    """Count how many levels of dicts and lists a value has. It does not recurse, so no value is too deep for it."""
    levels = 0
    items = [value]
    while True:
        containers = [item for item in items if isinstance(item, dict | list)]
        if not containers:
            return levels
        levels += 1
        items = []
        for container in containers:
            items.extend(container.values() if isinstance(container, dict) else container)


@dataclass
class _RawCall:
    """A tool call as the provider sent it, whose arguments may still be arriving."""

    index: Any
    id: str
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)

    def is_continued_by(self, name: str, given_id: str) -> bool:
        """Say whether a piece with the same index is more of this call, and not the start of another."""
        if not name or not self.name:
            return True
        # Ollama and Gemini give every call the index 0, and often no id. So a second name begins a second call,
        # unless it repeats this call's id and name while the arguments are unfinished.
        has_same_id = given_id != "" and given_id == self.id
        return has_same_id and name == self.name and _parse_arguments(self.arguments) is None


@dataclass
class Received:
    """As much of a completion as has arrived. One that is not streamed is read as a stream of one chunk."""

    text: str = ""
    finish: str | None = None
    usage: Json = field(default_factory=dict)
    extra: Json = field(default_factory=dict)
    calls: list[_RawCall] = field(default_factory=list)

    def add(self, chunk: Json) -> None:
        """Take in one chunk of a stream, or a whole completion."""
        self.usage = chunk.get("usage") or self.usage  # Some servers send running totals, so the last one counts.
        if not chunk.get("choices"):
            return
        choice = chunk["choices"][0]
        is_whole = "message" in choice and "delta" not in choice
        piece = choice.get("message" if is_whole else "delta") or {}
        self.finish = choice.get("finish_reason") or self.finish
        if is_whole and not self.finish:
            self.finish = "stop"
        self.text += _text_of(piece.get("content")) or _text_of(piece.get("refusal"))
        self._add_reasoning(piece)
        for call_piece in piece.get("tool_calls") or []:
            self._add_call(call_piece, is_whole)

    def _add_reasoning(self, piece: Json) -> None:
        """Keep a piece's reasoning. Text and lists are added to what came before, and anything else replaces it."""
        for name in _REASONING_FIELDS:
            value = piece.get(name)
            if value is None:
                continue
            continues = isinstance(value, str | list) and type(self.extra.get(name)) is type(value)
            self.extra[name] = self.extra[name] + value if continues else value

    def _add_call(self, piece: Json, is_whole: bool) -> None:
        """Add a piece of a tool call to the call that it continues, or begin a new call with it."""
        function = piece.get("function") or {}
        index = piece.get("index")
        given_id = piece.get("id") or ""
        name = function.get("name") or ""
        arguments = function.get("arguments") or ""

        call = next((earlier for earlier in reversed(self.calls) if earlier.index == index), None)
        if is_whole or not call or not call.is_continued_by(name, given_id):
            call = _RawCall(index, given_id)
            self.calls.append(call)
        call.name = call.name or str(name)
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.extra |= without_empty({"extra_content": piece.get("extra_content")})

    def reply(self, model: str, endpoint: str) -> ModelReply:
        """Return what has been received as a reply, with a `fault` if it cannot be used."""
        is_cut = self.finish == "length"
        calls = [_finish_call(raw, is_cut and raw is self.calls[-1]) for raw in self.calls[:MAX_CALLS]]
        # The two halves of a surrogate pair may have come in different pieces.
        rejoined = self.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = visible(rejoined)
        fault = _fault_in(text, is_cut)
        if calls:
            # The calls stand. Only text that must not be shown is dropped.
            if fault in ("call_as_text", "echo"):
                text = ""
            fault = ""
        has_reasoning = self.extra or any("extra" in call for call in calls)
        return ModelReply(
            model=model,
            text=clean(text),
            calls=clean(calls),
            fault=fault,
            extra=clean(self.extra | {"endpoint": endpoint}) if has_reasoning else {},
            usage=self._token_counts(),
        )

    def _token_counts(self) -> dict[str, int]:
        """Return the counts of tokens that the provider reported, leaving out any that is zero or not a number."""
        details = self.usage.get("prompt_tokens_details") or {}
        counts = {
            "input": self.usage.get("prompt_tokens"),
            "output": self.usage.get("completion_tokens"),
            "cached": details.get("cached_tokens") or self.usage.get("prompt_cache_hit_tokens"),
        }
        return {kind: count for kind, count in counts.items() if isinstance(count, int) and count > 0}


def _fault_in(text: str, is_cut: bool) -> str:
    """Name what keeps this text from being sent to the customer, or return "" if nothing does."""
    if has_call_as_text(text):
        return "call_as_text"
    if DESK_MARK in text:  # A small model repeats the desk's note in place of answering.
        return "echo"
    if is_cut:
        return "cut_off"
    return "" if text else "empty"


def _text_of(content: Any) -> str:
    """Return the text in a message's content, which may be a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "".join(_text_of(block) for block in content)
    if isinstance(content, dict):
        kind = content.get("type", "text")
        return _text_of(content.get(kind)) if kind in ("text", "refusal") else ""
    return content if isinstance(content, str) else ""


def _parse_arguments(arguments: str) -> Json | None:
    """Parse a call's arguments, or return None if they are not a whole JSON object of a sensible depth.

    This is strict on purpose. A lenient parser would complete `{"amount": 12`, and the call would run.
    """
    try:
        args = json.loads(arguments)
        json.dumps(args, allow_nan=False)  # This raises for NaN and infinity, which `loads` accepts.
    except (ValueError, RecursionError):
        return None
    return args if isinstance(args, dict) and depth(args) <= MAX_DEPTH else None


def as_call(name: str, arguments: str) -> ToolCall:
    """Make a tool call with a new id. If its arguments cannot be parsed, it carries an `error` and is never run."""
    args = {} if arguments.strip() in ("", "null") else _parse_arguments(arguments)
    call: ToolCall = {"id": new_call_id(), "name": name[:100], "args": args or {}}
    if args is None:
        call["error"] = "The arguments are not a whole JSON object, so the tool was not run. Call it again."
    return call


def _finish_call(raw: _RawCall, is_cut: bool) -> ToolCall:
    """Make a tool call of what was received. `is_cut` says that the reply ran out of tokens during this call."""
    arguments = raw.arguments
    if is_cut and not arguments.strip():
        arguments = "{"  # The arguments never came, so this must not pass for a call that takes none.
    call = as_call(raw.name, arguments)
    if raw.extra:
        call["extra"] = raw.extra
    return call
