"""Asks a model on behalf of a context, through the recorder."""

from collections.abc import Callable, Mapping

from deskgraph.agents.models.asking import Request
from deskgraph.agents.models.faults import Outage
from deskgraph.core.steps import Step
from deskgraph.desk.definition import Agent
from deskgraph.graphs.turn import Context
from deskgraph.tools.tool import Tool


async def ask_model(
    context: Context,
    agent: Agent,
    system: str,
    tools: Mapping[str, Tool],
    on_text: Callable[[str], None] | None = None,
) -> Step:
    """A recorded `model` step, or an `outage`."""
    models, state = context.team.models, context.state

    async def work() -> Step:
        reserve = min(10, context.team.settings.turn_timeout / 10)  # for the built-in engine, should no model answer
        request = Request(
            thread_id=context.turn.thread_id,
            agent=agent.name,
            system=system,
            messages=context.history(),
            deadline=context.deadline - reserve,
            tools=tools,
            customer_id=state["customer_id"],
            model=agent.model,
            on_text=on_text,
        )
        who = {"agent": agent.name, **context.role}
        try:
            return Step("model", who | await (models.ask_builtin if state["degraded"] else models.ask)(request))
        except Outage as outage:
            return Step("outage", who | {"failures": outage.failures})

    return context.take(await context.turn.recorder.ask(context.path, agent.name, work))
