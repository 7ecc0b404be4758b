"""The tools that the loop carries out itself, such as asking a specialist, delegating, and writing a case note."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence

from deskgraph.agents.citations import sources_of
from deskgraph.agents.history import Entry, task_entry
from deskgraph.core import telemetry
from deskgraph.core.errors import DeskgraphError
from deskgraph.core.step_parts import BUILTIN, Citation, ToolCall, ToolResult
from deskgraph.core.steps import ModelStep
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import DELEGATE, LOAD_SKILL, REMEMBER, WRITE_NOTE
from deskgraph.graphs import notes
from deskgraph.graphs.loop import knowledge
from deskgraph.graphs.loop.assignment import Assignment, Role
from deskgraph.graphs.loop.checked_call import CheckedCall
from deskgraph.graphs.loop.view import grounds_of
from deskgraph.graphs.outcomes import Escalate, Outcome, Overtaken, Pause, Replied
from deskgraph.graphs.recorder import TurnEnded
from deskgraph.tools.teamwork import ask_name

HELPERS_AT_ONCE = 3
HELPER_STEPS = 15
REPORT_CHARS = 3000
log = logging.getLogger("deskgraph")

# The agent loop. It is passed in, because the loop itself imports this module.
RunAgent = Callable[[Assignment], Awaitable[Outcome]]


class Colleagues:
    """Carries out the teamwork calls in one of an agent's replies."""

    def __init__(self, asker: Assignment, calls: Sequence[ToolCall], run_agent: RunAgent) -> None:
        self._asker = asker
        self._run_agent = run_agent
        self._specialists = {ask_name(name): agent for name, agent in asker.track.resources.desk.agents.items()}
        self._helper_places = asyncio.Semaphore(HELPERS_AT_ONCE)
        # The calls are shared out beforehand, so that nothing depends on who is faster. One is kept for the answer.
        specialists_asked = sum(call["name"] in self._specialists for call in calls)
        self._calls_per_specialist = (asker.calls_left - 1) // max(1, specialists_asked)

    async def run(self, call: CheckedCall) -> ToolResult:
        """Carry out one call."""
        recorded = self._asker.track.context.recorder.result_of(call.id)
        if call.tool.name == WRITE_NOTE:
            return recorded or await self._write_note(call)
        if call.tool.name == LOAD_SKILL:
            return recorded or knowledge.load_skill(self._asker, call)
        if call.tool.name == REMEMBER:
            return recorded or knowledge.remember(self._asker, call)
        if call.tool.name == DELEGATE:
            return await self._delegate(call)
        return await self._ask_specialist(call)

    async def _ask_specialist(self, call: CheckedCall) -> ToolResult:
        track = self._asker.track.branch(call.id, opening_history([], call.args))
        budget = self._asker.budget.share(self._calls_per_specialist)
        return await self._get_report(Assignment(self._specialists[call.tool.name], Role.SPECIALIST, track, budget))

    async def _delegate(self, call: CheckedCall) -> ToolResult:
        asker = self._asker
        history = opening_history(asker.track.state["messages"], call.args)
        async with self._helper_places:
            track = asker.track.branch(call.id, history)
            return await self._get_report(Assignment(asker.agent, Role.HELPER, track, asker.budget.share(HELPER_STEPS)))

    async def _get_report(self, colleague: Assignment) -> ToolResult:
        """Run a colleague, and turn however it ends into a short report."""
        try:
            with telemetry.agent_span(colleague.agent.name):
                outcome = await self._run_agent(colleague)
        except TurnEnded:
            raise
        except Exception:
            log.exception("A colleague failed.", extra={"agent": colleague.agent.name})
            outcome = Escalate("error")
        status, text = _status_and_text(outcome)
        if len(text) > REPORT_CHARS:
            text = text[: REPORT_CHARS - 1] + "…"
        return ToolResult(
            result=json.dumps({"status": status, "result": text}, ensure_ascii=False),
            grounds=grounds_of(colleague).founded(text),
            sources=_articles_used(colleague),
        )

    async def _write_note(self, call: CheckedCall) -> ToolResult:
        track = self._asker.track
        args = call.args
        try:
            note = notes.next_version(args["key"], args["text"], args["version"], call.agent, track.resources.settings)
            if track.context.save_note:
                await track.context.save_note(note)
            else:
                notes.check_version(note, track.root.state["notes"])
        except DeskgraphError as error:
            return ToolResult.failure(str(error))
        return ToolResult(result=f"Saved as version {note['version']}.", grounds="", note=note)


def opening_history(askers_history: list[Entry], args: Json) -> list[Entry]:
    """Return the history that a colleague starts from: its task, and with `fork` all that the asker had read."""
    earlier = _before_last_calls(askers_history) if args.get("fork") else []
    return [*earlier, task_entry(args["task"])]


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
    track = colleague.track
    last = next((step for step in reversed(track.context.recorder.steps) if step.path == track.path), None)
    if not isinstance(last, ModelStep):
        return []
    return last.sources if last.model == BUILTIN else sources_of(last, colleague.findings)


def _before_last_calls(history: list[Entry]) -> list[Entry]:
    """Return the history up to the reply whose calls are being run."""
    last = max(position for position, entry in enumerate(history) if entry.get("tool_calls"))
    return history[:last]
