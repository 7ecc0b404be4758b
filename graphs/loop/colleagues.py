"""The tools that the loop carries out itself, such as asking a specialist, delegating, and writing a case note."""

import asyncio
from collections.abc import Mapping, Sequence

from deskgraph.agents import prompts
from deskgraph.agents.history import Entry, task_entry
from deskgraph.core.errors import DeskgraphError
from deskgraph.core.step_parts import ToolCall, ToolResult
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import DELEGATE, HUDDLE, LOAD_SKILL, REMEMBER, WRITE_NOTE, Agent
from deskgraph.graphs import notes
from deskgraph.graphs.loop import knowledge
from deskgraph.graphs.loop.assignment import Assignment, Role, Terms
from deskgraph.graphs.loop.checked_call import CheckedCall
from deskgraph.graphs.loop.huddle import Huddle
from deskgraph.graphs.loop.reports import RunAgent, report_of, run_colleague
from deskgraph.tools.huddles import VOTE
from deskgraph.tools.tool import Tool, name_for_models

HELPERS_AT_ONCE = 3
HELPER_STEPS = 15


class Colleagues:
    """Carries out the teamwork calls in one of an agent's replies."""

    def __init__(
        self, asker: Assignment, tools: Mapping[str, Tool], calls: Sequence[ToolCall], run_agent: RunAgent
    ) -> None:
        self._asker = asker
        self._run_agent = run_agent
        self._helper_places = asyncio.Semaphore(HELPERS_AT_ONCE)
        # The calls are shared out beforehand, so that nothing depends on who is faster. One is kept for the answer.
        shares = sum(_takes_a_share(tools[call["name"]]) for call in calls if call["name"] in tools)
        self._calls_per_share = (asker.calls_left - 1) // max(1, shares)

    async def run(self, call: CheckedCall) -> ToolResult:
        """Carry out one call."""
        asker = self._asker
        recorded = asker.track.context.recorder.result_of(call.id)
        if call.tool.name == WRITE_NOTE:
            return recorded or await self._write_note(call)
        if call.tool.name == LOAD_SKILL:
            return recorded or knowledge.load_skill(asker, call)
        if call.tool.name == REMEMBER:
            return recorded or knowledge.remember(asker, call)
        if call.tool.name == VOTE:
            return ToolResult(result="Your vote is noted.", grounds="")
        if call.tool.name == HUDDLE:
            return await Huddle(asker, call.id, call.args, self._calls_per_share).hold(self._run_agent)
        if call.tool.name == DELEGATE:
            return await self._delegate(call)
        agent = asker.track.resources.desk.agents[call.tool.consults]
        return await self._get_report(specialist_of(asker, call.id, call.args, agent, self._calls_per_share))

    async def _delegate(self, call: CheckedCall) -> ToolResult:
        asker = self._asker
        may_give = [name_for_models(name) for name, tool in asker.tools().items() if Role.HELPER.allows(tool)]
        refused = [name for name in call.args.get("tools", []) if name_for_models(name) not in may_give]
        if refused:
            offer = f"It can have these: {', '.join(may_give)}." if may_give else "You have none to give."
            return ToolResult.failure(f'A helper can have only your read-only tools, and not "{refused[0]}". {offer}')
        async with self._helper_places:
            return await self._get_report(helper_of(asker, call.id, call.args))

    async def _get_report(self, colleague: Assignment) -> ToolResult:
        return report_of(colleague, await run_colleague(colleague, self._run_agent))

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


def _takes_a_share(tool: Tool) -> bool:
    """Say whether a tool's call spends the asker's model calls. A desk's own tool may be named `huddle` too."""
    return bool(tool.consults) or (tool.name == HUDDLE and not tool.run)


def specialist_of(asker: Assignment, call_id: str, args: Json, agent: Agent, max_calls: int) -> Assignment:
    """Make the assignment of a specialist, who starts from nothing but its task."""
    track = asker.track.branch(call_id, [task_entry(args["task"])])
    return Assignment(agent, Role.SPECIALIST, track, asker.budget.share(max_calls))


def helper_of(asker: Assignment, call_id: str, order: Json) -> Assignment:
    """Make the assignment of a helper. It starts from its task, and with `fork` from all that the asker had read."""
    earlier = _before_last_calls(asker.track.state["messages"]) if order.get("fork") else []
    track = asker.track.branch(call_id, [*earlier, task_entry(prompts.helpers_task(order))])
    terms = Terms(tools=order.get("tools"), schema=order.get("schema"))
    return Assignment(asker.agent, Role.HELPER, track, asker.budget.share(HELPER_STEPS), terms)


def _before_last_calls(history: list[Entry]) -> list[Entry]:
    """Return the history up to the reply whose calls are being run."""
    last = max(position for position, entry in enumerate(history) if entry.get("tool_calls"))
    return history[:last]
