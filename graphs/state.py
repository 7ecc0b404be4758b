"""The graph's state, and how each step changes it.

Nodes change the state only by taking steps, so the state of a thread can always be made again from its journal.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypedDict, cast

from langchain_core.messages import convert_to_messages

from deskgraph.agents import prompts
from deskgraph.agents.history import Message, desk_note
from deskgraph.core.steps import Json, Step, present
from deskgraph.desk.definition import HUMAN


def add_messages(old: list[Message], new: Any) -> list[Message]:
    """A list is added to the history. `{"window": [...]}` is the history cut back, and replaces it."""
    if isinstance(new, dict) and "window" in new:
        return list(new["window"])
    return [*old, *map(_as_message, new if isinstance(new, list) else [new])]


def _as_message(given: Any) -> Message:
    """Studio and the LangGraph SDK send messages in any of LangChain's spellings."""
    is_ours = isinstance(given, dict) and given.get("type") in ("human", "ai", "tool")
    if is_ours and isinstance(given.get("content"), str):
        return cast(Message, given)
    converted = convert_to_messages([given])[0]
    return {"type": "ai" if converted.type == "ai" else "human", "content": str(converted.text)}


class State(TypedDict, total=False):
    messages: Annotated[list[Message], add_messages]  # shared by all agents: the recent turns, after a digest
    active: str  # the owner
    customer_id: str | None
    notes: dict[str, Json]  # case notes, by key
    escalation: Json | None
    wants_person: bool  # the customer pressed the button for it
    handoffs: int  # in this turn, as are the next five
    calls: int
    degraded: bool  # the model is down, and the built-in engine has the turn
    writes: dict[str, Json]  # by fingerprint
    pending: list[Json]  # calls that wait for an operator's decision
    decision: Json | None
    cursor: int  # the last turn of the journal that this state reflects


NEW_TURN: State = {"handoffs": 0, "calls": 0, "degraded": False, "writes": {}}
_EMPTY: State = {
    **NEW_TURN,
    "messages": [],
    "active": "",
    "customer_id": None,
    "notes": {},
    "escalation": None,
    "wants_person": False,
    "pending": [],
    "decision": None,
    "cursor": 0,
}


def fingerprint(tool: str, args: Json) -> str:
    return json.dumps([tool, args], sort_keys=True, ensure_ascii=False)


class Fold:
    """A state with steps applied to it. Only the steps on its own `path` become its messages."""

    def __init__(self, state: Mapping[str, Any], steps: Iterable[Step] = (), path: str = "") -> None:
        self.state = cast(State, {**_EMPTY, **state, "messages": list(state.get("messages", []))})
        self.path = path
        self.added: list[Message] = []
        self.changes: Json = {}
        for step in steps:
            self.add(step)

    def set(self, changes: Mapping[str, Any]) -> None:
        self.changes |= changes
        self.state.update(cast(State, changes))

    def add(self, step: Step) -> None:
        if step.path == self.path:
            if step.kind == "rejection":  # a draft that was never sent is nothing to build on
                self.state["messages"][-1:] = [{**last, "grounds": ""} for last in self.state["messages"][-1:]]
                self.added[-1:] = self.state["messages"][-1:] if self.added else []
            messages = self._messages(step)
            self.added += messages
            self.state["messages"] += messages
        self.set(self._changes(step))

    def _changes(self, step: Step) -> Mapping[str, Any]:
        state = self.state
        match step.kind:
            case "open":
                return {"active": step["owner"], "escalation": None}
            case "customer":
                return {"customer_id": step["customer_id"]}
            case "message" if step.from_customer and not state["pending"]:
                return {**NEW_TURN, "wants_person": step.get("human", False)}
            case "message" if step.get("human"):
                return {"wants_person": True}
            case "model" if step.path == self.path or "role" not in step.data:
                return {"calls": state["calls"] + 1}
            case "outage" if step.path == self.path:
                return {"degraded": True}
            case "handoff":
                return {"active": step["to"], "handoffs": state["handoffs"] + 1}
            case "tool_start":
                return self._wrote(step, {"result": "No result is on record.", "unknown": True})
            case "tool":
                return self._after_tool(step)
            case "approval":
                return {"pending": [*state["pending"], {key: step[key] for key in ("id", "agent", "tool", "args")}]}
            case "decision":
                return {"decision": step.data, "calls": 0, "degraded": False}
            case "escalation":
                escalation = {"reason": step["reason"], "brief": step["brief"]}
                return {"active": HUMAN, "escalation": escalation, "pending": [], "decision": None}
            case "close":
                return {"pending": [], "decision": None}
            case "release":
                return {"active": step["to"], "escalation": None}
            case "note":
                return self._noted(step.data)
        return {}

    def _after_tool(self, step: Step) -> Json:
        changes = self._noted(step["note"]) if "note" in step.data else {}
        if step.get("writes") and not step.get("repeat"):
            outcome: Json = {key: step[key] for key in ("result", "error", "unknown", "simulated") if key in step.data}
            changes |= self._wrote(step, outcome)
        if any(call["id"] == step["id"] for call in self.state["pending"]):
            left = [call for call in self.state["pending"] if call["id"] != step["id"]]
            changes |= {"pending": left, "decision": None}
        return changes

    def _wrote(self, step: Step, outcome: Json) -> Json:
        write = {"tool": step["tool"], "args": step["args"], "outcome": outcome}
        return {"writes": self.state["writes"] | {fingerprint(step["tool"], step["args"]): write}}

    def _noted(self, note: Json) -> Json:
        if note["version"] <= self.state["notes"].get(note["key"], {}).get("version", 0):
            return {}
        return {"notes": self.state["notes"] | {note["key"]: {key: note[key] for key in ("text", "author", "version")}}}

    def _messages(self, step: Step) -> list[Message]:
        match step.kind:
            case "message" if step.from_customer:
                return [{"type": "human", "content": step["text"]}]
            case "message" if step["role"] == "operator":
                return [{"type": "ai", "origin": "operator", "name": step["author"], "content": step["text"]}]
            case "model":
                more = present({"tool_calls": step.get("calls"), "extra": step.get("extra")})
                text = "" if step.get("fault") else step.get("text", "")
                return [cast(Message, {"type": "ai", "name": step["agent"], "content": text, **more})]
            case "rejection":
                return [desk_note(step["feedback"])]
            case "tool":
                return [_result(step)]
            case "handoff":
                return [_told(step, prompts.handed_over(step["from"], step["to"], step["reason"]))]
            case "escalation":
                return [*self._declined(), _told(step, prompts.handed_over("", HUMAN, ""))]
            case "close":
                return [*self._declined(), desk_note("An operator closed the conversation here.")]
            case "release":
                return [desk_note(prompts.handed_back(step["operator"], step["to"]))]
        return []

    def _declined(self) -> list[Message]:
        """Results for the calls that still wait. One that was running when a person came may have happened."""
        results = []
        for call in self.state["pending"]:
            started = fingerprint(call["tool"], call["args"]) in self.state["writes"]
            text = "Its outcome is not known." if started else "Not run: a person took over before it could be."
            results.append(_result(Step("tool", call | {"result": text, "error": True})))
        return results


def _told(step: Step, text: str) -> Message:
    """As the result of the transfer that the model called, or else as the desk's note."""
    if "id" not in step.data:
        return desk_note(text)
    name = f"transfer_to_{step.get('to', HUMAN)}"
    return {"type": "tool", "tool_call_id": step["id"], "name": name, "content": text, "grounds": ""}


def _result(step: Step) -> Message:
    effect = "wrote" if step.get("writes") else "identified" if step.get("identifies") else None
    more = present({"status": "error" if step.get("error") else None, "effect": effect, "image": step.get("image")})
    more |= {"grounds": step["grounds"]} if "grounds" in step.data else {}
    result = {"type": "tool", "tool_call_id": step["id"], "name": step["tool"], "content": step["result"]}
    return cast(Message, result | more)
