"""Checks an agent's reply, and records one that may stand as a message to the customer."""

from deskgraph.agents import prompts
from deskgraph.agents.grounding.figures import Grounds
from deskgraph.core.step_parts import BUILTIN
from deskgraph.core.steps import MessageStep, ModelStep, RejectionStep
from deskgraph.graphs.loop.assignment import Assignment
from deskgraph.graphs.loop.review import review
from deskgraph.graphs.outcomes import Escalate


async def check_reply(assignment: Assignment, reply: ModelStep, grounds: Grounds) -> RejectionStep | Escalate | None:
    """Check a reply before it is sent or its calls are run. Returns None if it may stand."""
    if reply.fault:
        return RejectionStep(why=reply.fault, feedback=prompts.unusable(reply.fault, reply.said))
    # The built-in engine only quotes, and a colleague's report is checked when it is repeated to the customer.
    if reply.model == BUILTIN or not assignment.role.faces_customer or not reply.text:
        return None
    if assignment.track.resources.settings.check_figures:
        unfounded = grounds.unfounded(reply.text)
        if unfounded:
            return RejectionStep(why="ungrounded", figures=unfounded, feedback=prompts.unfounded(unfounded))
    return await review(assignment, reply.text) if assignment.agent.policy else None


def record_message(assignment: Assignment, reply: ModelStep) -> None:
    """Record the reply's text as a message to the customer. A colleague's words are for another agent, and get none."""
    if not assignment.role.faces_customer:
        return
    found = reply.sources or assignment.sources  # The built-in engine names the one article that it quotes.
    sources = list({source["path"]: source for source in found}.values())
    assignment.track.record(MessageStep(role="agent", author=assignment.agent.name, text=reply.text, sources=sources))
    assignment.sources.clear()
