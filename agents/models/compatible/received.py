"""Gathers a chat completion, whole or in pieces, into a LangChain message."""

import json
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import invalid_tool_call, tool_call, tool_call_chunk

from deskgraph.agents.models.calls import new_call_id, parse_arguments
from deskgraph.agents.models.reasoning import CALL_EXTRAS
from deskgraph.agents.models.reply_text import text_of
from deskgraph.core.vocabulary import Json, without_empty

# These fields must be sent back as they came. They are DeepSeek's, Ollama's and vLLM's, OpenRouter's, and Gemini's.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
# LangChain completes any JSON that was cut off in a stream. It cannot complete this, so the call counts as invalid.
_BROKEN_ARGUMENTS = "<not a whole JSON object>"


@dataclass
class _RawCall:
    """A tool call as the endpoint sent it, whose arguments may still be arriving."""

    index: Any
    given_id: str
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)
    id: str = field(default_factory=new_call_id)  # The given one may be empty or repeated.

    def is_continued_by(self, name: str, given_id: str) -> bool:
        """Say whether a piece with the same index is more of this call, and not the start of another."""
        if not name or not self.name:
            return True
        # Ollama and Gemini give every call the index 0, and often no id. So a second name begins a second call,
        # unless it repeats this call's id and name while the arguments are unfinished.
        has_same_id = given_id != "" and given_id == self.given_id
        is_unfinished = not self.arguments.strip() or parse_arguments(self.arguments) is None
        return has_same_id and name == self.name and is_unfinished


@dataclass
class Received:
    """As much of a completion as has arrived. One that is not streamed is read as a stream of one chunk."""

    finish: str | None = None
    _texts: list[str] = field(default_factory=list)
    _usage: Json = field(default_factory=dict)
    _reasoning: Json = field(default_factory=dict)
    _calls: list[_RawCall] = field(default_factory=list)

    def add(self, chunk: Json) -> str:
        """Take in one chunk of a stream, or a whole completion. Returns the text that it adds."""
        # Some servers send running totals, so the last one counts. Groq has a place of its own for it.
        self._usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self._usage
        if not chunk.get("choices"):
            return ""
        choice = chunk["choices"][0]
        is_whole = "message" in choice and "delta" not in choice
        piece = choice.get("message" if is_whole else "delta") or {}
        self.finish = choice.get("finish_reason") or self.finish
        if is_whole:
            self.end()
        self._add_reasoning(piece)
        for call_piece in piece.get("tool_calls") or []:
            self._add_call(call_piece, is_whole)
        self._texts.append(text_of(piece.get("content")) or text_of(piece.get("refusal")))
        return self._texts[-1]

    def end(self) -> None:
        """Note that the endpoint has sent all that it meant to. Snowflake never gives a finish reason."""
        self.finish = self.finish or "stop"

    def as_message(self) -> AIMessage:
        """Return the whole reply."""
        valid = []
        invalid = []
        for call in self._calls:
            args = parse_arguments(call.arguments)
            if args is None:
                invalid.append(invalid_tool_call(name=call.name, args=call.arguments, id=call.id))
            else:
                valid.append(tool_call(name=call.name, args=args, id=call.id))
        return AIMessage("".join(self._texts), tool_calls=valid, invalid_tool_calls=invalid, **self._facts())

    def as_last_chunk(self) -> AIMessageChunk:
        """Return all of the reply but its text."""
        calls = []
        for index, call in enumerate(self._calls):
            args = parse_arguments(call.arguments)
            written = _BROKEN_ARGUMENTS if args is None else json.dumps(args)
            calls.append(tool_call_chunk(name=call.name, args=written, id=call.id, index=index))
        return AIMessageChunk(content="", tool_call_chunks=calls, chunk_position="last", **self._facts())

    def _facts(self) -> Json:
        reasoning = dict(self._reasoning)
        if reasoning.get("reasoning_details"):  # OpenRouter repeats the same words under the other name.
            reasoning.pop("reasoning", None)
        reasoning |= without_empty({CALL_EXTRAS: {call.id: call.extra for call in self._calls if call.extra}})
        return {
            "additional_kwargs": reasoning,
            "response_metadata": {"finish_reason": self.finish},
            "usage_metadata": _token_counts(self._usage),
        }

    def _add_reasoning(self, piece: Json) -> None:
        """Keep a piece's reasoning. Text and lists are added to what came before, and anything else replaces it."""
        for name in REASONING_FIELDS:
            value = piece.get(name)
            before = self._reasoning.get(name)
            if isinstance(value, str) and isinstance(before, str):
                self._reasoning[name] = before + value
            elif isinstance(value, list):
                self._reasoning[name] = _with_details(before if isinstance(before, list) else [], value)
            elif value is not None:
                self._reasoning[name] = value

    def _add_call(self, piece: Json, is_whole: bool) -> None:
        """Add a piece of a tool call to the call that it continues, or begin a new call with it."""
        function = piece.get("function") or {}
        index = piece.get("index")
        given_id = piece.get("id") or ""
        name = function.get("name") or ""
        arguments = function.get("arguments") or ""

        call = next((earlier for earlier in reversed(self._calls) if earlier.index == index), None)
        if is_whole or not call or not call.is_continued_by(name, given_id):
            call = _RawCall(index, given_id)
            self._calls.append(call)
        call.name = call.name or str(name)
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.extra |= without_empty({"extra_content": piece.get("extra_content")})


def _with_details(details: list[Any], pieces: list[Any]) -> list[Any]:
    """Add pieces to OpenRouter's `reasoning_details`. Those of one block must go back as one (agno-agi/agno 8794)."""
    for piece in pieces:
        last = details[-1] if details else None
        if isinstance(last, dict) and isinstance(piece, dict) and _is_same_block(last, piece):
            joined = {name: (last.get(name) or "") + (piece.get(name) or "") for name in ("text", "summary")}
            details[-1] = last | without_empty(piece) | without_empty(joined)
        else:
            details.append(piece)
    return details


def _is_same_block(last: Json, piece: Json) -> bool:
    # A block that is signed or encrypted is complete, and the next may have the same index.
    is_complete = last.get("signature") or last.get("data")
    return not is_complete and all(last.get(name) == piece.get(name) for name in ("type", "index"))


def _token_counts(usage: Json) -> UsageMetadata:
    """Read the counts of tokens. One that is missing, or is not a number, counts as zero."""

    def count(value: Any) -> int:
        return value if isinstance(value, int) and value > 0 else 0

    read = count(usage.get("prompt_tokens"))
    # Gemini leaves its thinking out of `completion_tokens`, but bills it, and has it in the total.
    beyond_prompt = count(usage.get("total_tokens")) - read if read else 0
    written = max(count(usage.get("completion_tokens")), beyond_prompt)
    details = usage.get("prompt_tokens_details") or {}
    cached = count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens"))
    return UsageMetadata(
        input_tokens=read,
        output_tokens=written,
        total_tokens=read + written,
        input_token_details={"cache_read": cached},
    )
