"""Tells a thread's steps as lines for people to read."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import assert_never

from deskgraph.core import steps
from deskgraph.core.steps import Step
from deskgraph.core.text import shorten, written_call
from deskgraph.core.turns import in_turn_order
from deskgraph.core.vocabulary import DESK, GENERAL

SHORT = 160


@dataclass(frozen=True)
class Line:
    """One step, with who took it and what it says."""

    step: Step
    who: str
    text: str


def timeline(journal: Sequence[Step], full: bool = False) -> Iterator[Line]:
    """Yield a line for each step, in the order in which the agents lived them. Unless `full`, long texts are cut."""

    def short(text: str) -> str:
        return text if full else shorten(text, SHORT)

    for step in in_turn_order(journal):
        who, text = _who_and_what(step, short)
        is_shown_whole = isinstance(step, steps.MessageStep | steps.ToolStep | steps.OutageStep | steps.EscalationStep)
        yield Line(step, who, text if is_shown_whole else short(text))


def _who_and_what(step: Step, short: Callable[[str], str]) -> tuple[str, str]:
    """Say who took a step, and what it is. The type checker refuses a kind of step that has no case here."""
    match step:
        case steps.OpenStep():
            where = f"{' over A2A' if step.a2a else ''}{' on the canary' if step.variant == 'canary' else ''}"
            return DESK, f"opens the thread{where}, with {step.owner}"
        case steps.CustomerStep():
            return DESK, f"the customer is {step.customer_id}"
        case steps.AddressStep():
            return DESK, f"it is carried on by e-mail with {step.email}"
        case steps.ContextStep():
            return DESK, _context(step)
        case steps.RecallStep():
            facts = "".join(f"; {fact['text']}" for fact in step.facts)
            return DESK, f"recalls the customer's past (other threads: {len(step.threads)}){facts}"
        case steps.DeskStep():
            return DESK, f"runs version {step.version} of {step.name}"
        case steps.PromptStep():
            return DESK, f"the prompt where it came from: {step.text}"
        case steps.MessageStep() if step.answers:
            return step.author, f"{step.text} [{'confirms' if step.confirms else 'declines'} {step.answers}]"
        case steps.MessageStep():
            files = [f"attached: {file['name']} ({file['type']}, {file['id']})" for file in step.attachments]
            sources = [f"source: {source['path']}" for source in step.sources]
            return step.author, "\n".join([step.text, *files, *sources]).lstrip("\n")
        case steps.WithdrawStep():
            return "customer", f"no longer waits for a person, so {step.to} has the thread"
        case steps.MeanwhileStep():
            return step.agent, "answers while the customer waits for a person"
        case steps.HeldStep():
            return DESK, f"no agent answers: the thread is {step.status}"
        case steps.RatingStep():
            return DESK, f"the customer rates reply {step.message} {step.rating}"
        case steps.RouteStep():
            return DESK, f"the router picks {step.to}{f' (confidence {step.confidence})' if step.confidence else ''}"
        case steps.ModelStep():
            return step.agent, _model_call(step)
        case steps.OutageStep():
            return step.agent, f"no model answers: {step.cause}"
        case steps.RejectionStep():
            return DESK, f"refuses the draft ({step.why}): {step.feedback}"
        case steps.CheckStep():
            return DESK, f"judges {step.tool}: {_verdict(step)}"
        case steps.ToolStartStep():
            return step.agent, f"starts {written_call(step.tool, step.args)}"
        case steps.ToolStep():
            return step.agent, f"{short(written_call(step.tool, step.args))}{_marks(step)}\n= {short(step.result)}"
        case steps.ConfirmationStep():
            return step.agent, f"asks confirmation {step.question_id} for {written_call(step.tool, step.args)}"
        case steps.LapseStep():
            fate = "expires" if step.expired else "is withdrawn by another message"
            return DESK, f"confirmation {step.id} {fate}"
        case steps.ApprovalStep():
            return step.agent, f"asks approval {step.question_id} for {written_call(step.tool, step.args)}"
        case steps.PauseStep():
            return DESK, "waits for the customer's yes" if step.waits_for == "customer" else "waits for the decision"
        case steps.OvertakenStep():
            return DESK, f"the customer has written again, so the turn ends{', unsent' if step.drops_reply else ''}"
        case steps.HandoffStep():
            return step.from_, f"→ {step.to}: {step.reason}".rstrip(": ")
        case steps.EscalationStep():
            queue = "" if step.queue == GENERAL else f", in the queue {step.queue}"
            return step.from_ or DESK, f"→ human ({step.reason}{queue})\n{step.brief}"
        case steps.NoteStep():
            return step.author, f"case note {step.key}, version {step.version}: {step.text}"
        case steps.WrapUpStep():
            return DESK, f"wrap-up, {step.stage}: {step.error if step.output is None else step.output}"
        case steps.DecisionStep():
            decides = "approves" if step.approve else "declines"
            return step.operator, f"{decides} {step.id}: {step.reason}".removesuffix(": ")
        case steps.ClaimStep():
            return (step.by, f"gives it to {step.operator}") if step.by else (step.operator, "claims the thread")
        case steps.MoveStep():
            return step.operator, f"moves it to the queue {step.queue}"
        case steps.OverdueStep():
            return DESK, "the first reply is overdue"
        case steps.ReopenStep():
            return step.operator, "undoes the close"
        case steps.UnclaimStep() if step.revoked:
            return step.operator, f"puts it back in the inbox (the key of {step.revoked} was revoked)"
        case steps.UnclaimStep():
            return step.operator, f"puts it back in the inbox{' (the operator was idle)' if step.idle else ''}"
        case steps.ReleaseStep():
            return step.operator, f"releases it to {step.to}"
        case steps.CloseStep():
            return step.operator, "closes the thread"
        case steps.CommentStep():
            return step.operator, f"private note: {step.text}"
        case steps.CorrectionStep(team=""):
            return step.operator, f"withdrew the correction of message {step.message}"
        case steps.CorrectionStep():
            return step.operator, f"message {step.message} should have gone to {step.team}"
        case steps.ForgetStep():
            return step.operator, f"removes the memory of step {step.memory}"
        case _:
            assert_never(step)


def _context(step: steps.ContextStep) -> str:
    said = {"the site": step.context, "the browser": step.browser}
    return "; ".join(
        f"{who} says {json.dumps(what, ensure_ascii=False)}" for who, what in said.items() if what is not None
    )


def _verdict(step: steps.CheckStep) -> str:
    if step.refusal:
        return f"refused. {step.refusal}"
    needs = [name for name, is_needed in {"confirmation": step.confirm, "approval": step.approval}.items() if is_needed]
    return f"needs {' and '.join(needs)}. {step.doubt}".rstrip(". ") if needs else "allowed"


def _marks(step: steps.ToolStep) -> str:
    flags = {"repeat": step.repeat, "simulated": step.simulated, "unknown": step.unknown, "cached": step.cached}
    marks = [name for name, is_set in flags.items() if is_set]
    return f" [{', '.join(marks)}]" if marks else ""


def _model_call(step: steps.ModelStep) -> str:
    facts = [step.model]
    if step.ms is not None:
        facts.append(f"{step.ms:,} ms")
    if step.usage:
        facts.append(f"{step.usage.get('input', 0):,} + {step.usage.get('output', 0):,} tokens")
    if step.failures:
        facts.append(f"after {', '.join(step.failures)}")
    return f"{step.role or 'model'} call ({', '.join(facts)})"
