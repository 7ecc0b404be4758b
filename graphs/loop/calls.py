"""Carries out the calls of one model reply. Every call gets a result, whatever is wrong with it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import groupby

from deskgraph.core.step_parts import ToolCall, ToolResult
from deskgraph.core.steps import ToolStep
from deskgraph.graphs import tool_cache
from deskgraph.graphs.loop.assignment import Assignment
from deskgraph.graphs.loop.checked_call import CheckedCall, check_call, result_step
from deskgraph.graphs.loop.permission import (
    NOT_SETTLED,
    follows_unsettled_write,
    handle_write,
    record_refusal,
    verdict_on,
)
from deskgraph.graphs.loop.view import call_context
from deskgraph.graphs.outcomes import Escalate, Transfer, transfer_to
from deskgraph.graphs.state import CallFields
from deskgraph.tools.rules import refuse_claimed_customer
from deskgraph.tools.running import run_read
from deskgraph.tools.teamwork import transfer_name
from deskgraph.tools.tool import Tool, ToolError

# Carries out a call to a tool that has no `run` of its own, such as asking a specialist.
RunTeamwork = Callable[[CheckedCall], Awaitable[ToolResult]]
log = logging.getLogger("deskgraph")


async def run_calls(
    assignment: Assignment, tools: Mapping[str, Tool], calls: Sequence[ToolCall], run_teamwork: RunTeamwork
) -> Transfer | Escalate | None:
    """Run the ordinary calls, and return the first transfer among them for the node to make."""
    track = assignment.track
    agent = assignment.agent.name
    customer_id = track.state["customer_id"]
    transfer: Transfer | Escalate | None = None
    ordinary: list[CheckedCall] = []
    for call in calls:
        try:
            checked = check_call(call, agent, tools, customer_id)
            refuse_claimed_customer(checked.tool, checked.args, customer_id, track.resources.settings)
            if checked.tool.transfers_to is None:
                ordinary.append(checked)
            elif transfer:
                raise ToolError("Only the first transfer in a reply counts.")
            else:
                args = checked.args
                transfer = transfer_to(checked.tool.transfers_to, args["reason"], checked.id, args.get("queue", ""))
        except ToolError as error:
            asked = CallFields(id=call["id"], agent=agent, tool=call["name"], args=call["args"])
            track.record(result_step(asked, ToolResult.failure(str(error))))

    # Reads that stand together run side by side. Writes keep their place in the order.
    for are_writes, group in groupby(ordinary, lambda checked: checked.tool.writes):
        if are_writes:
            for checked in group:
                async with track.context.recorder.writing:
                    await handle_write(track, checked)
        else:
            await _run_reads(assignment, list(group), run_teamwork)
    return transfer or _transfer_by_command(assignment, tools, calls)


def _transfer_by_command(
    assignment: Assignment, tools: Mapping[str, Tool], calls: Sequence[ToolCall]
) -> Transfer | Escalate | None:
    """Return the first transfer that a tool asked for with `Command(goto=...)`, if the agent could make it itself."""
    call_ids = {call["id"] for call in calls}
    for step in assignment.track.context.recorder.steps:
        if not (isinstance(step, ToolStep) and step.goto and step.id in call_ids):
            continue
        if transfer_name(step.goto) in tools:
            return transfer_to(step.goto, f"The tool {step.tool} asked for it.")
        if step.goto != assignment.agent.name:
            log.warning("A tool's Command goes where its agent cannot transfer to.", extra={"tool": step.tool})
    return None


async def _run_reads(assignment: Assignment, asked: Sequence[CheckedCall], run_teamwork: RunTeamwork) -> None:
    track = assignment.track
    calls = []
    for call in asked:
        if call.tool.consults and follows_unsettled_write(track):  # The specialist might write.
            track.record(result_step(call.fields, NOT_SETTLED))
            continue
        verdict = await verdict_on(track, call)
        if verdict.refusal:
            record_refusal(track, call, verdict)
        else:
            calls.append(call)

    async def read(call: CheckedCall) -> ToolResult:
        if not call.tool.run:
            return await run_teamwork(call)
        return await track.context.recorder.read(call.id, call.tool, call.args, partial(_read, assignment, call))

    writes_before = track.root.state["writes"]
    results: Sequence[ToolResult | BaseException]
    if len(calls) == 1:
        results = [await read(calls[0])]
    else:
        # All are waited for, even if one ends the turn, since another may be a specialist in the middle of a write.
        results = await asyncio.gather(*map(read, calls), return_exceptions=True)
    for call, result in zip(calls, results, strict=True):
        if isinstance(result, BaseException):
            raise result
        if track.root.state["writes"] is not writes_before:  # A specialist has written meanwhile, so it may be stale.
            result = result.model_copy(update={"read_at": 0})
        step = track.record(result_step(call.fields, result, identifies=call.tool.identifies))
        if step.sources:
            assignment.findings.append(step)


async def _read(assignment: Assignment, call: CheckedCall) -> ToolResult:
    """Run a read, unless the thread's cache has a fresh result for it."""
    track = assignment.track
    settings = track.resources.settings
    run = partial(run_read, call.tool, call.args, call_context(track, call), settings, assignment.budget.seconds_left)
    if not call.tool.cache or track.context.for_staff:  # Staff may be shown what the customer was not.
        return await run()
    cached = tool_cache.fresh_result(track.root.state["cache"], call.fingerprint, call.tool.cache)
    return cached or tool_cache.marked_for_reuse(await run())
