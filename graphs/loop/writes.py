"""Runs the calls that change the world, so that each takes effect once."""

from functools import partial

from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import ToolStartStep, ToolStep
from deskgraph.graphs.loop.checked_call import CheckedCall, result_step
from deskgraph.graphs.loop.view import call_context
from deskgraph.graphs.outcomes import Escalate
from deskgraph.graphs.recorder import RunTool
from deskgraph.graphs.state import State
from deskgraph.graphs.track import Track
from deskgraph.tools.running import run_write

_OVERTAKEN = ToolResult.failure(
    "Not run, because the customer has written again. Read that first, and call the tool again if they still want it."
)


async def write_once(
    track: Track, call: CheckedCall, run: RunTool | None = None, *, despite_news: bool = False
) -> ToolStep:
    """Run a write, with its start on disk before it and its result straight after. A repeat gets the first result.

    It does not start while the customer has an unread message, unless `despite_news`.
    `run` does the work, if the call's tool does not. The caller holds the recorder's `writing`.
    """
    recorder = track.context.recorder
    start = ToolStartStep(**call.fields, path=track.path)
    first_result = _first_result(track, call)
    if first_result:
        step = track.record(result_step(call.fields, first_result, writes=True, repeat=True))
    elif await recorder.may_start(start, call.tool, despite_news=despite_news):
        track.record(start)
        result = await recorder.write(call.id, call.tool, call.args, run or partial(_run_tool, track, call))
        step = track.record(result_step(call.fields, result, writes=True))
    else:
        step = record_overtaken(track, call)
    await recorder.save()
    return step


def record_overtaken(track: Track, call: CheckedCall) -> ToolStep:
    """Leave a write undone, since the customer has written again. That ends the turn."""
    return track.record(result_step(call.fields, _OVERTAKEN, overtaken=True))


async def _run_tool(track: Track, call: CheckedCall) -> ToolResult:
    return await run_write(call.tool, call.args, call_context(track, call), track.resources.settings)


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
