"""Runs the calls that change the world, so that each takes effect once."""

import hashlib
from functools import partial

from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import ApprovalStep, ToolStartStep, ToolStep
from deskgraph.graphs.loop.checked_call import CheckedCall, result_step
from deskgraph.graphs.loop.view import call_context
from deskgraph.graphs.outcomes import Escalate
from deskgraph.graphs.recorder import RunTool
from deskgraph.graphs.state import State, fingerprint
from deskgraph.graphs.track import Track
from deskgraph.tools.running import run_write


async def handle_write(track: Track, call: CheckedCall) -> None:
    """Run a write that a model asked for, or ask for its approval, or tell the model why it must wait."""
    if call.tool.approval:
        await _ask_approval(track, call)
    elif track.state["pending"] or uncertain_write(track.state):
        # The e-mail that confirms a refund, for example, must not go out ahead of the refund.
        track.record(result_step(call.fields, ToolResult.failure("Not run, as a write before it is not settled yet.")))
    else:
        await write_once(track, call)


async def write_once(track: Track, call: CheckedCall, run: RunTool | None = None) -> ToolStep:
    """Run a write, with its start on disk before it and its result straight after. A repeat gets the first result.

    `run` does the work, if the call's tool does not.
    """
    recorder = track.context.recorder
    async with recorder.writing:
        first_result = _first_result(track, call)
        if first_result:
            step = track.record(result_step(call.fields, first_result, writes=True, repeat=True))
        else:
            track.record(ToolStartStep(**call.fields))
            result = await recorder.write(call.id, call.tool, call.args, run or partial(_run_tool, track, call))
            step = track.record(result_step(call.fields, result, writes=True))
        await recorder.save()
    return step


async def _run_tool(track: Track, call: CheckedCall) -> ToolResult:
    idempotency_key = hashlib.sha256(f"{track.context.seed} {call.fingerprint}".encode()).hexdigest()[:32]
    context = call_context(track, call.id)
    return await run_write(call.tool, call.args, context, track.resources.settings, idempotency_key)


def uncertain_write(state: State) -> Escalate | None:
    """Call a person if a write may or may not have happened, since no agent may go on past that."""
    if any(write["outcome"].get("unknown") for write in state["writes"].values()):
        return Escalate("uncertain_write")
    return None


def _first_result(track: Track, call: CheckedCall) -> ToolResult | None:
    """Return the result of the same write earlier in this turn, if there was one."""
    earlier = track.root.state["writes"].get(call.fingerprint)
    if earlier:
        return ToolResult(**earlier["outcome"])
    # Specialists work side by side, so a replay may reach a repeat before it reaches the write that came first.
    recorded = track.context.recorder.result_of(call.id)
    return recorded if recorded and recorded.repeat else None


async def _ask_approval(track: Track, call: CheckedCall) -> None:
    state = track.root.state
    pending = {fingerprint(other["tool"], other["args"]) for other in state["pending"]}
    if call.fingerprint in state["writes"]:
        await write_once(track, call)  # It was decided earlier in this turn, so it gets that result again.
    elif call.fingerprint in pending:
        track.record(result_step(call.fields, ToolResult.failure("The same call is waiting for approval already.")))
    else:
        track.record(ApprovalStep(**call.fields))
