"""Reads a LangChain message, from any provider, into a reply that is safe to act on."""

import json
from typing import NamedTuple

from langchain_core.messages import AIMessage, AIMessageChunk

from deskgraph.agents.models import reasoning
from deskgraph.agents.models.calls import as_call
from deskgraph.agents.models.endpoints import Endpoint
from deskgraph.agents.models.faults import Fault
from deskgraph.agents.models.reply_text import has_call_as_text, text_of, visible
from deskgraph.agents.models.shaping import DESK_MARK
from deskgraph.core.step_parts import ModelReply
from deskgraph.core.text import clean
from deskgraph.core.vocabulary import without_empty

MAX_CALLS = 32
# Providers keep finding new ways to stop early, such as DeepSeek's `insufficient_system_resource`. So it is the good
# finish reasons that are listed, and a reply with any other is not whole.
_WHOLE = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"}
_WHOLE |= {"tool_call", "tool_calls", "tool_use", "function_call"}
_OUT_OF_TOKENS = {"length", "max_tokens", "model_length", "context_exceeded"}
# Gemini and Bedrock check a model's calls themselves.
_BAD_CALL = {"malformed_function_call", "unexpected_tool_call", "malformed_tool_use"}


class SentCall(NamedTuple):
    """A tool call as the provider sent it."""

    id: str | None
    name: str
    arguments: str | None  # It is None if the arguments are known to be broken.


def read_reply(message: AIMessage, endpoint: Endpoint) -> ModelReply:
    """Return the message as a reply, with a `fault` if it cannot be used. Raises `Fault` if it is no reply at all."""
    usage = token_counts(message)
    if str(message.response_metadata.get("finish_reason")).lower() in _BAD_CALL:
        return ModelReply(model=endpoint.model, fault="bad_call", usage=usage)
    is_cut = is_cut_off(message)
    sent = sent_calls(message)[:MAX_CALLS]
    if is_cut and sent:  # Its arguments may look whole, because some providers close the JSON themselves.
        sent[-1] = sent[-1]._replace(arguments=None)
    calls = [as_call(call.name, call.arguments) for call in sent]

    # The two halves of a surrogate pair may have come in different pieces.
    text = visible(text_of(message.content).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    fault = fault_in(text, is_cut)
    if calls:
        # The calls stand. Only text that must not be shown is dropped.
        if fault in ("call_as_text", "echo"):
            text = ""
        fault = ""
    kept = reasoning.keep(message, {theirs.id: ours for theirs, ours in zip(sent, calls, strict=True)})
    has_reasoning = kept or any("extra" in call for call in calls)
    return ModelReply(
        model=endpoint.model,
        text=clean(text),
        calls=clean(calls),
        fault=fault,
        extra=clean(kept | {"endpoint": endpoint.origin}) if has_reasoning else {},
        usage=usage,
    )


def finish_reason(message: AIMessage) -> str:
    """Return why the model stopped, in lower case, or "" if its provider does not say."""
    facts = message.response_metadata
    # LangChain gives most providers' reasons a common name. Ollama has a field of its own.
    reason = facts.get("normalized_finish_reason")
    if reason in (None, "other"):
        reason = facts.get("finish_reason") or facts.get("done_reason") or reason
    return str(reason or "").lower()


def sent_calls(message: AIMessage) -> list[SentCall]:
    """List a message's calls. A stream's are read from their raw text, since LangChain completes what was cut off."""
    if isinstance(message, AIMessageChunk):
        return [SentCall(call["id"], call["name"] or "", call["args"] or "") for call in message.tool_call_chunks]
    valid = [SentCall(call["id"], call["name"], json.dumps(call["args"], default=str)) for call in message.tool_calls]
    return valid + [SentCall(call["id"], call["name"] or "", None) for call in message.invalid_tool_calls]


def token_counts(message: AIMessage) -> dict[str, int]:
    """Return the counts of tokens that the provider reported, leaving out any that is zero."""
    usage = message.usage_metadata
    if not usage:
        return {}
    cached = usage.get("input_token_details", {}).get("cache_read")
    return without_empty({"input": usage["input_tokens"], "output": usage["output_tokens"], "cached": cached})


def fault_in(text: str, is_cut: bool) -> str:
    """Name what keeps this text from being sent to the customer, or return "" if nothing does."""
    if has_call_as_text(text):
        return "call_as_text"
    if DESK_MARK in text:  # A small model repeats the desk's note in place of answering.
        return "echo"
    if is_cut:
        return "cut_off"
    return "" if text else "empty"


def is_cut_off(message: AIMessage) -> bool:
    """Say whether the reply ran out of tokens. Raises `Fault` if it ended early for any other reason."""
    reason = finish_reason(message)
    if not reason or reason in _WHOLE:
        return False
    if reason in _OUT_OF_TOKENS:
        return True
    # OpenAI's refusal is a sentence for the customer. Anthropic's and Gemini's stop the text wherever it has got to.
    blocks = [block for block in message.content if isinstance(block, dict)]
    if reason == "refusal" and any(block.get("refusal") for block in blocks):
        return False
    said = f"The finish reason was {message.response_metadata.get('finish_reason', reason)}."
    if reason in ("refusal", "content_filter"):
        raise Fault("content filter", endpoints_fault=False, said=said)
    raise Fault("the reply broke off", said=said)
