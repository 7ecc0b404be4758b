"""The brief that an operator gets with a thread. No model writes it, so it is there when the model is not."""

import re

from deskgraph.agents.history import Message, is_customers
from deskgraph.core.steps import Json, written_call
from deskgraph.core.text import shorten
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.graphs.state import State
from deskgraph.tools.transfers import TRANSFER

_CUSTOMER_ID = re.compile(r'"customer_id": "?([^",}]{1,256})')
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


def brief(state: State, reason: str, detail: str = "") -> str:
    """Who, what they want, what was tried, and why it came."""
    messages = state["messages"]
    asked = [shorten(message["content"], 300) for message in messages if is_customers(message)]
    lines = [f"Who: {_who(state)}", f"Wants: {asked[-1] if asked else 'has not written yet'}"]
    lines += [f"Earlier: {text}" for text in asked[-3:-1]]
    lines += [f"Tried: {line}" for line in _tried(messages)[-6:] or ["nothing yet"]]
    lines += [f"Note, {key}: {note['text']} ({note['author']})" for key, note in state["notes"].items()]
    started = [_call(write["tool"], write["args"]) for write in state["writes"].values()]
    for call, write in zip(started, state["writes"].values(), strict=True):
        if write["outcome"].get("unknown"):
            lines.append(f"Check: {call} was started and may have taken effect. Look before you repeat it.")
        elif not write["outcome"].get("error"):
            lines.append(f"Done: {call}")
    waiting = [_call(call["tool"], call["args"]) for call in state["pending"]]
    lines += [f"Not run: {call}, which needed approval" for call in waiting if call not in started]
    lines.append(f"Why: {_WHY[reason]}{f': {shorten(detail, 300)}' if detail else ''}".rstrip(".") + ".")
    return "\n".join(lines)


def _who(state: State) -> str:
    if state["customer_id"]:
        return f"customer {state['customer_id']}"
    found = [message for message in state["messages"] if message.get("effect") == "identified"]
    claimed = [named[1] for message in found if (named := _CUSTOMER_ID.search(message["content"]))]
    return f"customer {claimed[-1]} by their own word, not signed in" if claimed else "a visitor who is not signed in"


def _tried(messages: list[Message]) -> list[str]:
    results = {message["tool_call_id"]: message["content"] for message in messages if message["type"] == "tool"}
    lines = []
    for message in messages:
        name = message.get("name")
        if message["type"] == "ai" and message["content"] and "grounds" not in message:
            lines.append(f'{name} said "{shorten(message["content"].replace("**", ""), 120)}"')
        for call in message.get("tool_calls", []):
            if call["name"].startswith(TRANSFER):
                lines.append(f"{name} passed it to {call['name'].removeprefix(TRANSFER)}")
            elif call["name"] == SEARCH_HELP:
                lines.append(f"{name} searched the help centre")
            elif call["id"] in results:
                lines.append(f"{name} ran {_call(call['name'], call['args'])}: {shorten(results[call['id']], 120)}")
    return lines


def _call(tool: str, args: Json) -> str:
    return shorten(written_call(tool, args), 400)
