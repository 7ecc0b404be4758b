"""A second model call that holds a draft to the desk's policy before the customer sees it."""

import re
from dataclasses import replace

from deskgraph.agents import prompts
from deskgraph.agents.history import task_entry
from deskgraph.agents.transcript import transcript
from deskgraph.core.steps import OutageStep, RejectionStep
from deskgraph.core.text import shorten
from deskgraph.graphs.loop.assignment import Assignment, Role
from deskgraph.graphs.loop.model_call import ask_model
from deskgraph.graphs.loop.view import history_of
from deskgraph.graphs.outcomes import Escalate

REVIEWER = "reviewer"
_ACCEPTED = re.compile(r"\W*ACCEPT(?:ED)?\b(?!.*\bREVISE\b)", re.IGNORECASE | re.DOTALL)


async def review(author: Assignment, draft: str) -> RejectionStep | Escalate | None:
    """Have a draft reviewed. Returns None if it is accepted, which a reviewer's silence never means."""
    verdict = await ask_model(reviewer_of(author, draft), tools={})
    if isinstance(verdict, OutageStep):
        return Escalate("model_unavailable", "the reviewer could not be asked")
    if _ACCEPTED.match(verdict.text):
        return None
    said = shorten(re.sub(r"^\W*REVISE\W*", "", verdict.text), 1000) or "No reason was given."
    return RejectionStep(why="review", said=said, feedback=prompts.revise(said))


def reviewer_of(author: Assignment, draft: str) -> Assignment:
    """Make the assignment of reviewing the draft that an agent has just written."""
    before_draft = history_of(author)[:-1]
    task = f"The conversation:\n\n{transcript(before_draft)}\n\nThe draft:\n\n{draft}"
    return Assignment(
        replace(author.agent, name=REVIEWER),
        Role.REVIEWER,
        author.track.branch("review", [task_entry(task)]),
        author.budget.share(max_calls=1),
    )
