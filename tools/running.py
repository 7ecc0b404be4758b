"""Runs one call safely. Whatever the tool does, a short result comes back that the model can read."""

import asyncio
import json
import logging
import re
import time
from typing import Any

from pydantic_core import to_jsonable_python

from deskgraph.core import telemetry
from deskgraph.core.steps import Json, present
from deskgraph.core.text import clean, mask
from deskgraph.desk.settings import Settings
from deskgraph.tools.tool import IDEMPOTENCY_KEY, OutcomeUnknown, Output, Tool, ToolError

MAX_RESULT_CHARS = 12_000
WRITE_ATTEMPTS = 3
_LOST_ANSWER = re.compile(
    "Timeout|Connection|ReadError|WriteError|IncompleteRead|ChunkedEncoding|RemoteProtocol|Disconnected|Cancelled"
)
log = logging.getLogger("deskgraph")


async def run_read(tool: Tool, args: Json, thread_id: str, settings: Settings, seconds: float) -> Json:
    """The fields of a `tool` step."""
    result = await _attempt(tool, args, thread_id, settings, min(seconds, settings.tool_timeout))
    return {name: value for name, value in result.items() if name != "unknown"}


async def run_write(tool: Tool, args: Json, thread_id: str, settings: Settings, key: str) -> Json:
    """The same, with `unknown` set if nobody can say whether it happened."""
    args = args | {IDEMPOTENCY_KEY: key} if tool.repeatable else args
    result = await _attempt(tool, args, thread_id, settings, settings.tool_timeout)
    for _ in range(WRITE_ATTEMPTS - 1 if tool.repeatable else 0):
        if not result.get("unknown"):
            break
        again = await _attempt(tool, args, thread_id, settings, settings.tool_timeout)
        result = result if again.get("error") else again  # a later error says nothing about the first attempt
    return result


def failed(text: str) -> Json:
    return {"result": f"Error: {text}", "error": True}


async def _attempt(tool: Tool, args: Json, thread_id: str, settings: Settings, seconds: float) -> Json:
    assert tool.run
    started, result = time.monotonic(), {}
    with telemetry.tool_span(tool.name) as span:
        try:
            async with asyncio.timeout(seconds):
                result = _as_result(await tool.run(args, thread_id))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise
            result = failed(_explain(error, seconds)) | present({"unknown": _is_unanswered(error)})
            span.failed(type(error).__name__)
            log.warning("A tool failed.", extra={"tool": tool.name, "error": type(error).__name__})
    if len(text := result["result"]) > MAX_RESULT_CHARS:
        # Masked before the cut, which could otherwise halve a card number.
        text = mask(text[: MAX_RESULT_CHARS + 100], settings.mask)[:MAX_RESULT_CHARS]
        text += f"\n[Cut here: the whole result has {len(result['result']):,} characters.]"
    return result | {"result": mask(text, settings.mask), "ms": round(1000 * (time.monotonic() - started))}


def _as_result(value: Any) -> Json:
    output = value if isinstance(value, Output) else Output(value)
    extras = {"sources": clean(output.sources), "unanswered": output.unanswered, "image": output.image}
    return {"result": _as_text(output.value) or "(no output)", **present(extras)}


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(to_jsonable_python(value, fallback=str), ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):  # the tool has done its work, so this must not look like a failure
        return repr(value)


def _explain(error: BaseException, seconds: float) -> str:
    if isinstance(error, TimeoutError) and not error.args:
        return f"the tool gave no answer within {seconds:.3g} seconds."
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"


def _is_unanswered(error: BaseException) -> bool:
    """Each HTTP client has its own errors for a lost answer, and SDKs wrap them, so they are known by name."""
    causes = [error]
    for cause in causes:
        behind = [cause.__cause__ or cause.__context__, *getattr(cause, "exceptions", ())]
        causes += [other for other in behind if isinstance(other, BaseException) and other not in causes]
    if isinstance(error, ToolError):  # ours say which they are
        return isinstance(error, OutcomeUnknown)
    names = " ".join(kind.__name__ for cause in causes for kind in type(cause).__mro__)
    return not isinstance(error, ConnectionRefusedError) and bool(_LOST_ANSWER.search(names))
