"""The tools that the loop carries out itself: asking a specialist, delegating to a helper, and writing a case note."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from deskgraph.agents.history import Call, Message
from deskgraph.agents.models.asking import BUILTIN
from deskgraph.core import telemetry
from deskgraph.core.errors import DeskgraphError
from deskgraph.core.steps import Json, present
from deskgraph.desk.definition import DELEGATE, WRITE_NOTE, Agent
from deskgraph.graphs import notes
from deskgraph.graphs.loop.calls import Checked
from deskgraph.graphs.recorder import TurnEnded
from deskgraph.graphs.turn import AwaitApproval, Context, Escalate, Outcome, Replied
from deskgraph.tools.running import failed
from deskgraph.tools.transfers import ask_name

HELPERS_AT_ONCE = 3
HELPER_STEPS = 15
REPORT_CHARS = 3000
log = logging.getLogger("deskgraph")


class Colleagues:
    """For the calls of one reply."""

    def __init__(
        self,
        context: Context,
        agent: Agent,
        calls: Sequence[Call],
        run_agent: Callable[[Context, Agent], Awaitable[Outcome]],
    ) -> None:
        self.context, self.agent, self.run_agent = context, agent, run_agent
        self.specialists = {ask_name(name): other for name, other in context.team.desk.agents.items()}
        self.helpers = asyncio.Semaphore(HELPERS_AT_ONCE)
        # Shared out beforehand, so that it does not depend on who is faster. One call is kept for the answer.
        asked = sum(call["name"] in self.specialists for call in calls)
        self.share = (context.max_calls - context.state["calls"] - 1) // max(1, asked)

    async def run(self, call: Checked) -> Json:
        if call.tool.name == WRITE_NOTE:
            return self.context.turn.recorder.result_of(call.id) or await self._write_note(call)
        task: Message = {"type": "human", "origin": "task", "content": call.args["task"]}
        if call.tool.name != DELEGATE:
            specialist = replace(self.specialists[call.tool.name], handoffs=())
            return await self._report(self.context.branch(call.id, [task], self.share), specialist)
        tools = self.context.team.toolbox.offered(self.agent, self.context.state["customer_id"]).values()
        helper = replace(self.agent, tools=tuple(t.name for t in tools if t.run and not t.writes), handoffs=())
        seen = _before_last_calls(self.context.state["messages"]) if call.args.get("fork") else []
        async with self.helpers:
            return await self._report(self.context.branch(call.id, [*seen, task], HELPER_STEPS, "helper"), helper)

    async def _report(self, branch: Context, agent: Agent) -> Json:
        try:
            with telemetry.agent_span(agent.name):
                outcome = await self.run_agent(branch, agent)
        except TurnEnded:
            raise
        except Exception:
            log.exception("A colleague failed.", extra={"agent": agent.name})
            outcome = Escalate("error")
        match outcome:
            case Replied(text):
                status = "done"
            case AwaitApproval():
                status, text = "needs_person", "An operator must approve a call first. Its result will follow."
            case Escalate(reason, detail):
                status = "failed" if reason in ("model_unavailable", "step_limit", "error") else "needs_person"
                text = f"{reason}: {detail}" if detail else reason
        text = text if len(text) <= REPORT_CHARS else text[: REPORT_CHARS - 1] + "…"
        last = next((step for step in reversed(branch.turn.recorder.steps) if step.path == branch.path), None)
        sources = last.get("sources", []) if last and last.get("model") == BUILTIN else branch.sources
        return {
            "result": json.dumps({"status": status, "result": text}, ensure_ascii=False),
            "grounds": branch.grounds(agent).founded(text),
            **present({"sources": sources}),
        }

    async def _write_note(self, call: Checked) -> Json:
        turn, current = self.context.turn, self.context.root.state["notes"]
        try:
            note = notes.written(call.args, self.agent.name, turn.team.settings)
            if turn.save_note:
                await turn.save_note(note)
            else:
                notes.check_version(note, current)
        except DeskgraphError as error:
            return failed(str(error))
        return {"result": f"Saved as version {note['version']}.", "grounds": "", "note": note}


def _before_last_calls(messages: list[Message]) -> list[Message]:
    last = max(position for position, message in enumerate(messages) if message.get("tool_calls"))
    return messages[:last]
