"""Checks an agent's reply, and records one that may stand as a message to the customer."""

import asyncio
import logging

from deskgraph.agents import prompts
from deskgraph.agents.citations import sources_of
from deskgraph.agents.grounding.figures import Grounds
from deskgraph.core.step_parts import BUILTIN
from deskgraph.core.steps import MessageStep, ModelStep, RejectionStep
from deskgraph.graphs.loop.assignment import Assignment, Terms
from deskgraph.graphs.loop.reports import REPORT_CHARS
from deskgraph.graphs.loop.review import review
from deskgraph.graphs.outcomes import Escalate
from deskgraph.tools.delegation import read_answer

_LONG_TEXT_CHARS = 2000
log = logging.getLogger("deskgraph")


async def check_reply(assignment: Assignment, reply: ModelStep, grounds: Grounds) -> RejectionStep | Escalate | None:
    """Check a reply before it is sent or its calls are run. Returns None if it may stand."""
    if reply.fault:
        return RejectionStep(why=reply.fault, feedback=prompts.unusable(reply.fault, reply.said))
    if not reply.calls and (feedback := _unmet_terms(assignment.terms, reply.text)):
        return RejectionStep(why="terms", feedback=feedback)
    # The built-in engine only quotes, and a colleague's report is checked when it is repeated to the customer.
    if reply.model == BUILTIN or not assignment.role.faces_customer or not reply.text:
        return None
    rejection = await _check_figures(assignment, reply.text, grounds)
    if rejection:
        return rejection
    return await review(assignment, reply.text) if assignment.agent.policy else None


def _unmet_terms(terms: Terms, answer: str) -> str:
    """Tell a colleague why its work cannot end with this answer. Returns "" if it can."""
    if terms.choices:
        return prompts.VOTE_NOW
    if terms.schema is None:
        return ""
    if len(answer) > REPORT_CHARS:  # Once it was cut, it would no longer fit.
        return prompts.misfit(f"It has more than {REPORT_CHARS:,} characters.")
    try:
        read_answer(answer, terms.schema)
    except ValueError as error:
        return prompts.misfit(str(error))
    return ""


async def _check_figures(assignment: Assignment, text: str, grounds: Grounds) -> RejectionStep | None:
    """Refuse a text whose figures have no source. A verdict on record stands, whatever today's rules would say."""
    track = assignment.track
    recorded = track.context.recorder.upcoming(track.path)
    if recorded:
        return recorded if isinstance(recorded, RejectionStep) and recorded.why == "ungrounded" else None
    unfounded = await _unfounded(text, grounds) if track.resources.settings.check_figures is True else []
    if not unfounded:
        return None
    return RejectionStep(why="ungrounded", figures=unfounded, feedback=prompts.unfounded(unfounded))


async def _unfounded(text: str, grounds: Grounds) -> list[str]:
    """Check a text's figures. A long one takes a while, so it is checked off the event loop."""
    if len(text) < _LONG_TEXT_CHARS:
        return grounds.unfounded(text)
    return await asyncio.to_thread(grounds.unfounded, text)


async def record_message(assignment: Assignment, reply: ModelStep, grounds: Grounds) -> None:
    """Record the reply's text as a message to the customer. A colleague's words are for another agent, and get none."""
    if not assignment.role.faces_customer:
        return
    track = assignment.track
    is_new = not track.context.recorder.upcoming(track.path)
    only_logs = track.resources.settings.check_figures == "log" and reply.model != BUILTIN
    unfounded = await _unfounded(reply.text, grounds) if only_logs and is_new else []
    if unfounded:
        log.warning("A reply with figures that have no source was sent.", extra={"figures": len(unfounded)})
    message = MessageStep(
        role="agent",
        author=assignment.agent.name,
        text=reply.text,
        sources=sources_of(reply, assignment.findings),
        choices=reply.choices,
        unfounded=unfounded,
    )
    track.record(message)
    assignment.findings.clear()
