"""Turns a conversation in OpenAI's message format into steps."""

import json
from dataclasses import replace
from typing import Any

from deskgraph.agents.history import Call
from deskgraph.agents.models.replies import as_call, new_call_id, visible
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import Json, Step, message, present
from deskgraph.core.text import clean, mask
from deskgraph.desk.definition import ASSISTANT, Desk
from deskgraph.replay.rerun import FOREIGN


def read_transcript(messages: Any, customer_id: str | None, desk: Desk) -> list[Step]:
    if not isinstance(messages, list):
        raise BadInput('"messages" must be a list.')
    steps = [Step("open", {"owner": desk.first_agent})]
    steps += [Step("customer", {"customer_id": customer_id})] if customer_id else []
    unanswered: list[tuple[Any, Call]] = []  # by the id that the transcript gave, which may be missing or repeated
    for number, given in enumerate(messages, 1):
        try:
            steps += _steps(_masked(given, desk), unanswered)
        except (AttributeError, KeyError, TypeError):
            raise BadInput(f"message {number} is not in OpenAI's format.") from None
        except BadInput as error:
            raise BadInput(f"message {number}: {error}") from None
    turn, numbered = 0, []
    for seq, step in enumerate(steps, 1):
        turn = seq if step.from_customer else turn
        numbered.append(replace(step, seq=seq, turn=turn or seq))
    return numbered


def _masked(value: Any, desk: Desk) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, desk) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, desk) for item in value]
    return mask(value, desk.settings.mask) if isinstance(value, str) else value


def _steps(given: Json, unanswered: list[tuple[Any, Call]]) -> list[Step]:
    role, text = given["role"].strip().lower(), _text(given.get("content") or given.get("refusal"))
    if role in ("system", "developer"):
        return [Step("prompt", {"text": text})]
    if role == "user":
        if "content" not in given:  # its words may be under another name, and would be lost
            raise BadInput('it has no "content".')
        return [message("customer", "customer", text)] if text.strip() else []
    if role == "assistant":
        asked = given.get("tool_calls") or [{"function": old} for old in [given.get("function_call")] if old]
        unanswered[:] = [(call.get("id"), _call(call["function"])) for call in asked]
        said = present({"text": visible(text), "calls": [call for _, call in unanswered]})
        reply = [message("agent", ASSISTANT, said["text"])] if "text" in said else []
        return [Step("model", {"agent": ASSISTANT, "model": FOREIGN, **said}), *reply]
    if role in ("tool", "function"):
        place = next((n for n, (given_id, _) in enumerate(unanswered) if given_id == given.get("tool_call_id")), 0)
        orphan: Call = {"id": new_call_id(), "name": str(given.get("name") or "a tool"), "args": {}}
        call = unanswered.pop(place)[1] if unanswered else orphan
        fields = {"id": call["id"], "agent": ASSISTANT, "tool": call["name"], "args": call["args"]}
        return [Step("tool", fields | {"result": text or "(no output)"})]
    raise BadInput(f"the role {role[:40]!r} is none of system, user, assistant and tool.")


def _call(function: Json) -> Call:
    raw = function.get("arguments") or ""
    call: Call = clean(as_call(str(function["name"]), raw if isinstance(raw, str) else json.dumps(raw)))
    return call


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = [part if isinstance(part, str) else part.get("text") or f"[{part['type']}]" for part in content]
        return "\n".join(parts)
    return content if isinstance(content, str) else "" if content is None else json.dumps(content, ensure_ascii=False)
