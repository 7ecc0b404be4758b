"""A second model call that holds a draft to the desk's policy before the customer sees it."""

import re

from deskgraph.agents import prompts
from deskgraph.agents.history import Message
from deskgraph.agents.transcript import transcript
from deskgraph.core.steps import Json
from deskgraph.core.text import shorten
from deskgraph.desk.definition import Agent
from deskgraph.graphs.loop.asking import ask_model
from deskgraph.graphs.turn import Context, Escalate

_ACCEPTED = re.compile(r"\W*ACCEPT(?:ED)?\b(?!.*\bREVISE\b)", re.IGNORECASE | re.DOTALL)


async def review(context: Context, reviewer: Agent, draft: str) -> Json | Escalate | None:
    """The fields of a `rejection` step, or None for a draft that is accepted. Silence accepts nothing."""
    text = f"The conversation:\n\n{transcript(context.history()[:-1])}\n\nThe draft:\n\n{draft}"
    task: Message = {"type": "human", "origin": "task", "content": text}
    branch = context.branch("review", [task], 1, "reviewer")
    verdict = await ask_model(branch, reviewer, prompts.reviewer(context.team.desk, reviewer.policy or ""), {})
    if verdict.kind == "outage":
        return Escalate("model_unavailable", "the reviewer could not be asked")
    if _ACCEPTED.match(said := verdict.get("text", "")):
        return None
    said = shorten(re.sub(r"^\W*REVISE\W*", "", said), 1000) or "No reason was given."
    return {"why": "review", "said": said, "feedback": prompts.revise(said)}
