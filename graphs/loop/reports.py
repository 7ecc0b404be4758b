"""Runs a colleague, and turns however its work ends into a short report for the agent who asked."""

import json
import logging
from collections.abc import Awaitable, Callable

from deskgraph.agents.citations import sources_of
from deskgraph.core import telemetry
from deskgraph.core.step_parts import BUILTIN, Citation, ToolResult
from deskgraph.core.steps import ModelStep
from deskgraph.graphs.loop.assignment import Assignment, Role
from deskgraph.graphs.loop.view import grounds_of
from deskgraph.graphs.outcomes import Escalate, Outcome, Overtaken, Pause, Replied
from deskgraph.graphs.recorder import TurnEnded
from deskgraph.tools.delegation import read_answer

REPORT_CHARS = 3000
log = logging.getLogger("deskgraph")

# The agent loop. It is passed in, because the loop itself imports this module.
RunAgent = Callable[[Assignment], Awaitable[Outcome]]


async def run_colleague(colleague: Assignment, run_agent: RunAgent) -> Outcome:
    """Run a colleague. Its failure is an outcome like any other, and does not end the turn."""
    try:
        with telemetry.agent_span(colleague.agent.name):
            return await run_agent(colleague)
    except TurnEnded:
        raise
    except Exception:
        log.exception("A colleague failed.", extra={"agent": colleague.agent.name})
        return Escalate("error")


def report_of(colleague: Assignment, outcome: Outcome) -> ToolResult:
    """Write the report of a specialist or a helper. An answer that had to fit a schema stays JSON."""
    status, text = _status_and_text(outcome)
    if colleague.role is Role.HELPER and status != "done":  # A helper can neither call a person nor need one.
        status = "failed"
    if len(text) > REPORT_CHARS:
        text = text[: REPORT_CHARS - 1] + "…"
    schema = colleague.terms.schema
    result = read_answer(text, schema) if schema is not None and status == "done" else text
    return ToolResult(
        result=json.dumps({"status": status, "result": result}, ensure_ascii=False),
        grounds=grounds_of(colleague).founded(text),
        sources=_articles_used(colleague),
    )


def _status_and_text(outcome: Outcome) -> tuple[str, str]:
    match outcome:
        case Replied(text):
            return "done", text
        case Pause():
            return "needs_person", "The customer or an operator must say yes to a call first. Its result will follow."
        case Overtaken():
            return "failed", "The customer has written again, so a change was not made."
        case Escalate(reason, detail):
            status = "failed" if reason in ("model_unavailable", "step_limit", "error") else "needs_person"
            return status, f"{reason}: {detail}" if detail else reason
    raise AssertionError("A colleague's role offers no transfer to another agent.")


def _articles_used(colleague: Assignment) -> list[Citation]:
    """Return the articles behind a colleague's report."""
    last = next(reversed(colleague.track.steps), None)
    if not isinstance(last, ModelStep):
        return []
    return last.sources if last.model == BUILTIN else sources_of(last, colleague.findings)
