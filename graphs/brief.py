"""Writes the brief that an operator gets with a thread. No model writes it, so it is there when the model is down."""

import time
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from deskgraph.agents.history import Entry, is_customers, own_words
from deskgraph.agents.routing.wishes import only_asks_for_person
from deskgraph.core.consent import is_only_yes
from deskgraph.core.step_parts import Placement, agent_behind
from deskgraph.core.steps import EscalationStep
from deskgraph.core.text import shorten, written_call
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import SEARCH_HELP, ask_name
from deskgraph.desk.queues import placement_in, queue_for
from deskgraph.desk.settings import Settings
from deskgraph.graphs.outcomes import Escalate
from deskgraph.graphs.state import State, asks_customer
from deskgraph.tools.teamwork import TRANSFER
from deskgraph.tools.tool import CUSTOMER

_WHY = {
    "handoff_limit": "The agents kept passing it to each other",
    "step_limit": "The agent ran out of steps before it had an answer",
    "requested": "A person was asked for",
    "no_answer": "The agent had no answer",
    "model_unavailable": "The model could not be reached",
    "ungrounded": "The agent kept giving figures that have no source",
    "uncertain_write": "A change may or may not have been made",
    "takeover": "An operator took it over",
}


def escalation_step(state: State, why: Escalate, settings: Settings, *, given_up: bool = False) -> EscalationStep:
    """Make the step that gives the thread to a person, with its brief and its place in a queue."""
    queue = why.queue or queue_for(_agents_at_work(state, settings), settings)
    # After a takeover, nobody is waiting for a reply.
    place = Placement(queue=queue) if why.reason == "takeover" else placement_in(queue, time.time(), settings)
    brief = _brief(state, why)
    return EscalationStep(
        reason=why.reason, brief=brief, from_=state["active"], id=why.call_id, given_up=given_up, **dict(place)
    )


def _agents_at_work(state: State, settings: Settings) -> list[str]:
    """List the agents whose queue a thread may go to. A lead stands behind the specialists that it has asked."""
    if settings.topology != "supervisor":
        return [state["active"]]
    listed = {ask_name(agent): agent for queue in settings.queues.values() for agent in queue.agents}
    calls = [call["name"] for entry in state["messages"] for call in entry.get("tool_calls", [])]
    return [*(listed[name] for name in reversed(calls) if name in listed), state["active"]]


def _brief(state: State, why: Escalate) -> str:
    """Say who the customer is, what they want, what was tried, and why the thread has come to a person."""
    written = [_in_short(entry) for entry in state["messages"] if is_customers(entry)]
    asked = [text for text in written if not (only_asks_for_person(text) or is_only_yes(text))] or written
    tried = _tried(state["messages"])[-6:] or ["nothing yet"]
    cause = f"{_WHY[why.reason]}: {shorten(why.detail, 300)}" if why.detail else _WHY[why.reason]
    lines = [
        f"Who: {_who(state)}",
        f"Wants: {asked[-1] if asked else 'has not written yet'}",
        *(f"Earlier: {text}" for text in asked[-3:-1]),
        *(f"Tried: {line}" for line in tried),
        *(f"Note, {key}: {note['text']} ({note['author']})" for key, note in state["notes"].items()),
        *_writes(state),
        f"Why: {cause.rstrip('.')}.",
    ]
    return "\n".join(lines)


def _in_short(message: Entry) -> str:
    words = shorten(own_words(message), 300)
    return f"{words} (with an attachment)".lstrip() if "files_at" in message else words


def _who(state: State) -> str:
    if state["customer_id"]:
        return f"customer {state['customer_id']}"
    for entry in reversed(state["messages"]):
        if entry.get("effect") == "identified" and (claimed := _identified_customer(entry)):
            return f"customer {claimed} by their own word, not signed in"
    if state["over_a2a"]:
        return "another company's agent, over A2A"
    if state["email"]:
        return f"{state['email']} by e-mail, not signed in"
    return "a visitor who is not signed in"


def _identified_customer(result: Entry) -> str:
    """Return the `customer_id` in the JSON that a tool returned, or "" if it has none."""
    with suppress(ValueError):
        value = from_json(result["content"][: result.get("cut_at")], allow_partial=True)
        return shorten(str(_find_field(value, CUSTOMER) or ""), 256)
    return ""


def _find_field(value: Any, name: str) -> Any:
    """Return the first value under this key, at any depth."""
    if isinstance(value, dict):
        return value[name] if name in value else _find_field(list(value.values()), name)
    for item in value if isinstance(value, list) else []:
        if found := _find_field(item, name):
            return found
    return None


def _tried(history: list[Entry]) -> list[str]:
    results = {entry["tool_call_id"]: entry["content"] for entry in history if entry["type"] == "tool"}
    lines = []
    for entry in history:
        name = entry.get("name")
        was_sent = entry["type"] == "ai" and entry["content"] and "grounds" not in entry
        if was_sent:
            said = shorten(entry["content"].replace("**", ""), 120)
            lines.append(f'{name} said "{said}"')
        for call in entry.get("tool_calls", []):
            if call["name"].startswith(TRANSFER):
                lines.append(f"{name} passed it to {call['name'].removeprefix(TRANSFER)}")
            elif call["name"] == SEARCH_HELP:
                lines.append(f"{name} searched the help centre")
            elif call["id"] in results:
                result = shorten(results[call["id"]], 120)
                lines.append(f"{name} ran {_short_call(call['name'], call['args'])}: {result}")
    return lines


def _writes(state: State) -> list[str]:
    """Say which of this turn's writes were done, which may have been, and which still needed a yes."""
    lines = []
    started = []
    for write in state["writes"].values():
        call = _short_call(write["tool"], write["args"])
        started.append(call)
        if write["outcome"].get("unknown"):
            lines.append(f"Check: {call} was started and may have taken effect. Look before you repeat it.")
        elif not (write["outcome"].get("error") or agent_behind(write["tool"])):  # An agent's calls are in "Tried".
            lines.append(f"Done: {call}")
    for pending in state["pending"]:
        call = _short_call(pending["tool"], pending["args"])
        needed = "the customer's yes" if asks_customer(pending) else "approval"
        if call not in started:
            lines.append(f"Not run: {call}, which needed {needed}")
    return lines


def _short_call(tool: str, args: Json) -> str:
    return shorten(written_call(tool, args), 400)
