"""A thread's steps, as lines for people to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deskgraph.core.steps import Step, in_turn_order, written_call
from deskgraph.core.text import shorten

SHORT = 160


@dataclass(frozen=True)
class Line:
    step: Step
    who: str
    text: str
    is_speech: bool = False  # what the customer wrote or saw


def timeline(steps: Sequence[Step], full: bool = False) -> Iterator[Line]:
    def short(text: str) -> str:
        return text if full else shorten(text, SHORT)

    for step in in_turn_order(steps):
        if step.kind == "message":
            sources = "".join(f"\nsource: {source['path']}" for source in step.get("sources", []))
            yield Line(step, step["author"], step["text"] + sources, is_speech=True)
        elif step.kind == "tool":
            marks = [mark for mark in ("repeat", "simulated", "unknown") if step.get(mark)]
            call = short(written_call(step["tool"], step["args"])) + (f" [{', '.join(marks)}]" if marks else "")
            yield Line(step, step["agent"], f"{call}\n= {short(step['result'])}")
        else:
            who = step.get("operator") or step.get("agent") or step.get("author") or step.get("from") or "desk"
            text = _told(step)
            yield Line(step, who, text if step.kind == "escalation" else short(text))


def _told(step: Step) -> str:
    match step.kind:
        case "model":
            return _model_call(step)
        case "open":
            return f"opens the thread, with {step['owner']}"
        case "customer":
            return f"the customer is {step['customer_id']}"
        case "desk":
            return f"runs version {step['version']} of {step['name']}"
        case "prompt":
            return f"the prompt where it came from: {step['text']}"
        case "held":
            return f"no agent answers: the thread is {step['status']}"
        case "route":
            return f"the router picks {step['to']} (confidence {step.get('confidence')})"
        case "outage":
            return f"no model answers: {', '.join(step['failures'])}"
        case "rejection":
            return f"refuses the draft ({step['why']}): {step['feedback']}"
        case "tool_start":
            return f"starts {written_call(step['tool'], step['args'])}"
        case "handoff":
            return f"→ {step['to']}: {step['reason']}".rstrip(": ")
        case "approval":
            return f"asks approval {step['id']} for {written_call(step['tool'], step['args'])}"
        case "pause":
            return "waits for the decision"
        case "decision":
            return f"{'approves' if step['approve'] else 'declines'} {step['id']}"
        case "escalation":
            return f"→ human ({step['reason']})\n{step['brief']}"
        case "claim" | "close":
            return f"{step.kind}s the thread"
        case "unclaim":
            return f"puts it back in the inbox{' (the operator was idle)' if step.get('idle') else ''}"
        case "release":
            return f"releases it to {step['to']}"
        case "comment":
            return f"private note: {step['text']}"
        case "note":
            return f"case note {step['key']}, version {step['version']}: {step['text']}"
        case "correction":
            return f"message {step['message']} should have gone to {step['team']}"
        case "rating":
            return f"the customer rates reply {step['message']} {step['rating']}"
        case "wrap_up":
            return f"wrap-up, {step['stage']}: {step.get('output', step.get('error'))}"
    return step.kind


def _model_call(step: Step) -> str:
    facts, usage = [step["model"]], step.get("usage", {})
    facts += [f"{step['ms']:,} ms"] if "ms" in step.data else []
    facts += [f"{usage.get('input', 0):,} + {usage.get('output', 0):,} tokens"] if usage else []
    facts += [f"after {', '.join(step['failures'])}"] if step.get("failures") else []
    return f"{step.get('role', 'model')} call ({', '.join(facts)})"
