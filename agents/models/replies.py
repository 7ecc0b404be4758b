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
# To be sent back as they came: DeepSeek's (api-docs.deepseek.com/guides/thinking_mode), OpenRouter's and Gemini's.
_REASONING = ("reasoning_content", "reasoning_details", "extra_content")
_THOUGHT = re.compile(r"<(think|thinking|thought)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?</think>", re.DOTALL | re.I)
_CALL_AS_TEXT = re.compile(
    r"</?(?:tool_calls?|function_calls?)\b|<function=|\[TOOL_CALLS\]|<[|｜](?:python_tag|tool.call|DSML)"
    r"""|\{\s*["']name["']\s*:\s*["'][\w.-]+["']\s*,\s*["'](?:arguments|parameters)["']|\btransfer_to_\w+\(""",
    re.IGNORECASE,
)


def new_call_id() -> str:
    """Nine letters or digits, as Mistral demands and the others allow."""
    number, alphabet = secrets.randbits(64), string.ascii_letters + string.digits
    return "".join(alphabet[number // 62**place % 62] for place in range(9))


def visible(text: str) -> str:
    """Without the model's thinking aloud."""
    return (_THOUGHT.sub("", text) if "<" in text else text).strip()


def has_call_as_text(text: str) -> bool:
    return bool(_CALL_AS_TEXT.search(text))


def depth(value: Any) -> int:
    levels, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        levels += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return levels


@dataclass
class _RawCall:
    index: Any
    id: str
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)


@dataclass
class Received:
    """A completion so far. A whole message is read as a stream of one piece."""

    text: str = ""
    finish: str | None = None
    usage: Json = field(default_factory=dict)
    extra: Json = field(default_factory=dict)
    calls: list[_RawCall] = field(default_factory=list)

    def add(self, chunk: Json) -> None:
        self.usage = chunk.get("usage") or self.usage  # some servers send running totals
        for choice in (chunk.get("choices") or [])[:1]:
            whole = "message" in choice and "delta" not in choice
            piece = choice.get("message" if whole else "delta") or {}
            self.finish = choice.get("finish_reason") or self.finish or ("stop" if whole else None)
            self.text += _text_of(piece.get("content")) or _text_of(piece.get("refusal"))
            for name in _REASONING:
                if (value := piece.get(name)) is not None:
                    continues = isinstance(value, str | list) and type(self.extra.get(name)) is type(value)
                    self.extra[name] = self.extra[name] + value if continues else value
            for call in piece.get("tool_calls") or []:
                self._add_call(call, whole)

    def _add_call(self, piece: Json, whole: bool) -> None:
        function, index, given_id = piece.get("function") or {}, piece.get("index"), piece.get("id") or ""
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        # Ollama and Gemini give every call the index 0, and often no id: a second name begins a second call.
        if call and name and call.name:
            same = given_id == call.id != "" and name == call.name and _parse(call.arguments) is None
            call = call if same else None
        if whole or not call:
            self.calls.append(call := _RawCall(index, given_id))
        call.name = call.name or str(name)
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.extra |= without_empty({"extra_content": piece.get("extra_content")})

    def reply(self, model: str, endpoint: str) -> ModelReply:
        """Return what has been received as a reply, with a `fault` if it cannot be used."""
        is_cut = self.finish == "length"
        calls = [_checked(call, is_cut and call is self.calls[-1]) for call in self.calls[:MAX_CALLS]]
        # The two halves of a surrogate pair may have come in different pieces.
        text = visible(self.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        fault = _fault_in(text, is_cut)
        if calls:
            # The calls stand. Only text that must not be shown is dropped.
            text = "" if fault in ("call_as_text", "echo") else text
            fault = ""
        has_reasoning = self.extra or any("extra" in call for call in calls)
        return ModelReply(
            model=model,
            text=clean(text),
            calls=clean(calls),
            fault=fault,
            extra=clean(self.extra | {"endpoint": endpoint}) if has_reasoning else {},
            usage=self._tokens(),
        )

    def _tokens(self) -> dict[str, int]:
        cached = (self.usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        counts = {
            "input": self.usage.get("prompt_tokens"),
            "output": self.usage.get("completion_tokens"),
            "cached": cached or self.usage.get("prompt_cache_hit_tokens"),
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
    if isinstance(content, list):
        return "".join(_text_of(block) for block in content)
    if isinstance(content, dict):
        kind = content.get("type", "text")
        return _text_of(content.get(kind)) if kind in ("text", "refusal") else ""
    return content if isinstance(content, str) else ""


def _parse(arguments: str) -> Json | None:
    """Strictly: a lenient parser would complete `{"amount": 12`, and the call would run."""
    try:
        args = json.loads(arguments)
        json.dumps(args, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return args if isinstance(args, dict) and depth(args) <= MAX_DEPTH else None


def as_call(name: str, arguments: str) -> ToolCall:
    args = {} if arguments.strip() in ("", "null") else _parse(arguments)
    call: ToolCall = {"id": new_call_id(), "name": name[:100], "args": args or {}}
    if args is None:
        call["error"] = "The arguments are not a whole JSON object, so the tool was not run. Call it again."
    return call


def _checked(raw: _RawCall, cut: bool) -> ToolCall:
    call = as_call(raw.name, "{" if cut and not raw.arguments.strip() else raw.arguments)
    if raw.extra:
        call["extra"] = raw.extra
    return call
