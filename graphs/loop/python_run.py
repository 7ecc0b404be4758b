"""Runs a Python agent's code, and turns whatever comes of it into the result of one call."""

import asyncio
import logging
import os
import time

from deskgraph.agents.models.masking import masked
from deskgraph.agents.python.reading import read_work
from deskgraph.agents.python.running import AgentRun
from deskgraph.core.errors import suggest
from deskgraph.core.step_parts import AgentWork, ToolResult
from deskgraph.core.tasks import is_being_cancelled, milliseconds_since
from deskgraph.core.text import shorten, written_call
from deskgraph.core.vocabulary import HUMAN, without_empty
from deskgraph.desk.definition import AgentCode
from deskgraph.graphs.loop.assignment import Assignment, Role
from deskgraph.graphs.loop.checked_call import CheckedCall
from deskgraph.graphs.loop.view import call_context
from deskgraph.tools.lost_answers import is_answer_lost
from deskgraph.tools.outputs import custom_state
from deskgraph.tools.running import explain
from deskgraph.tools.tool import ToolError

log = logging.getLogger("deskgraph")


async def run_code(assignment: Assignment, code: AgentCode, call: CheckedCall) -> ToolResult:
    """Run the agent within the turn's time and model calls. The result's `work` has what it added."""
    track = assignment.track
    settings = track.resources.settings
    seconds = assignment.budget.seconds_left
    started = time.monotonic()
    run = AgentRun(call_context(track, call), assignment.calls_left, settings.tool_timeout)
    try:
        async with asyncio.timeout(seconds):
            await run.of(code.agent)
        goto = _checked_destination(assignment, run.goto)
        work = read_work(run.added, goto, call.tool.name, settings)
        if code.writes and _calls_with_no_result(work) > bool(goto):  # A transfer has no result yet.
            raise ToolError("It ended before one of its calls had a result.")
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if isinstance(error, asyncio.CancelledError) and is_being_cancelled():
            raise
        log.warning("An agent failed.", extra={"agent": call.agent}, exc_info=True)
        return _failure(assignment, call, run, error, seconds).model_copy(update={"ms": milliseconds_since(started)})
    custom = custom_state(run.values, settings.masking)
    given = track.state["custom"] | without_empty({"context": track.state["context"]})
    return ToolResult(
        result=_calls_in_words(work),
        work=work,
        goto=goto,
        custom={key: value for key, value in custom.items() if value != given.get(key)},
        ms=milliseconds_since(started),
    )


def _failure(
    assignment: Assignment, call: CheckedCall, run: AgentRun, error: BaseException, seconds: float
) -> ToolResult:
    """Make the result of a run that failed. Its calls are kept for the operator, and its words are never sent."""
    settings = assignment.track.resources.settings
    added = read_work(run.added, "", call.tool.name, settings)
    replies = [reply.model_copy(update={"text": "", "fault": ""}) for reply in added.replies if reply.calls]
    work = AgentWork(replies=replies, results=added.results)
    # A lead would ask a specialist again, in other words, and so repeat whatever it had done before it failed.
    is_in_doubt = _calls_with_no_result(work) > 0 or is_answer_lost(error) or assignment.role is Role.SPECIALIST
    # The error is often that of the agent's own model, which may quote its key.
    keys = [value for name, value in os.environ.items() if name.endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))]
    cause = masked(explain(error, seconds), keys, [], settings.masking)
    return ToolResult(result=cause, error=True, unknown=call.tool.writes and is_in_doubt, work=work)


def _checked_destination(assignment: Assignment, goto: str) -> str:
    """Return the team that the agent hands over to, or "" if it keeps the thread. Raises `ToolError` for any other."""
    if goto in ("", assignment.agent.name):
        return ""
    teams = [*assignment.agent.handoffs, HUMAN]
    if goto not in teams:
        raise ToolError(f'It went to "{goto}", which is not an agent of this desk.{suggest(goto, teams)}')
    return goto


def _calls_with_no_result(work: AgentWork) -> int:
    return sum(call["id"] not in work.results for reply in work.replies for call in reply.calls)


def _calls_in_words(work: AgentWork) -> str:
    """List the calls that got a result. If an operator takes over meanwhile, this is all that agents learn of them."""
    lines = []
    for call in (call for reply in work.replies for call in reply.calls if call["id"] in work.results):
        result = work.results[call["id"]]["result"]
        lines.append(f"It ran {shorten(written_call(call['name'], call['args']), 200)}: {shorten(result, 200)}")
    return "\n".join(lines) or "It ran no tool."
