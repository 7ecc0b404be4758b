"""The two nodes at which the graph waits for a person: `human`, and `approval`.

LangGraph runs a node again from its start when it is resumed, so all that must happen once (the brief, the notice to
the customer) happens on the way there. The service resumes with what the journal has gained meanwhile. In Studio,
plain text will do.
"""

from collections.abc import Mapping
from typing import Any

from langgraph.constants import END
from langgraph.runtime import get_runtime
from langgraph.types import Command, interrupt

from deskgraph.core.steps import Json, Step, message, notice, present
from deskgraph.desk.definition import HUMAN
from deskgraph.graphs.brief import brief
from deskgraph.graphs.loop.calls import Checked, unsettled, write
from deskgraph.graphs.state import State
from deskgraph.graphs.turn import Context, Escalate, Team, Turn
from deskgraph.tools.running import failed
from deskgraph.tools.tool import CUSTOMER, Tool, ToolError

INTAKE = "intake"
APPROVAL = "approval"


def context_of(team: Team, state: State) -> Context:
    """A run that the service did not start, as in Studio, gets a turn that stores nothing and runs no write."""
    turn = get_runtime().context
    return Context(turn if isinstance(turn, Turn) else Turn(team), state)


def escalation(state: State, why: Escalate) -> Step:
    fields = {"reason": why.reason, "brief": brief(state, why.reason, why.detail)}
    return Step("escalation", fields | present({"from": state["active"], "id": why.call_id}))


def escalate(context: Context, why: Escalate) -> Command[str]:
    context.take(escalation(context.state, why))
    context.take(notice(context.team.settings.notices.escalated))
    return Command(goto=HUMAN, update=context.update())


async def human(team: Team, state: State) -> Command[str]:
    resumed = interrupt(state.get("escalation"))
    if _is_news(resumed):
        return Command(goto=INTAKE, update=resumed)
    context = context_of(team, state)
    context.take(message("operator", "studio", str(resumed)))
    context.record("release", {"operator": "studio", "to": team.desk.first_agent})
    return Command(goto=END, update=context.update())


def await_approval(context: Context) -> Command[str]:
    context.record("pause", {"owner": context.state["active"]})
    context.take(notice(context.team.settings.notices.approval))
    return Command(goto=APPROVAL, update=context.update())


async def approval(team: Team, state: State) -> Command[str]:
    """A decision names its call, so one call can never get another's yes."""
    context = context_of(team, state)
    if not state.get("decision"):
        resumed = interrupt(state["pending"][0])
        if _is_news(resumed):
            return Command(goto=INTAKE, update=resumed)
        approve = str(resumed).strip().lower() in ("y", "yes", "true", "approve")
        context.record("decision", {"id": state["pending"][0]["id"], "approve": approve, "operator": "studio"})
    decision = context.state["decision"] or {}
    for call in [call for call in context.state["pending"] if call["id"] == decision["id"]]:
        await _settle(context, call, decision)
    context.fold.set({"decision": None})
    if why := unsettled(context):
        return escalate(context, why)
    if context.state["pending"]:
        context.record("pause", {"owner": context.state["active"]})
        return Command(goto=APPROVAL, update=context.update())
    if context.state["wants_person"]:  # asked for during the wait
        return escalate(context, Escalate("requested"))
    return Command(goto=context.state["active"], update=context.update())


async def _settle(context: Context, call: Json, decision: Mapping[str, Any]) -> None:
    tool, customer_id = context.team.toolbox.tools.get(call["tool"]), context.state["customer_id"]
    if not decision["approve"]:
        refusal = "An operator declined this, so it was not done. Tell the customer so."
    elif not (tool and tool.run):
        refusal = "It was approved, but the desk no longer has this tool, so it was not done."
    elif not _is_for(customer_id, tool, call["args"]):
        refusal = "It was asked for another customer than the one who has since signed in, so it was not done."
    else:
        await write(context, Checked(call["id"], call["agent"], tool, call["args"]))
        return
    context.record("tool", call | failed(refusal) | {"writes": True, "declined": True})


def _is_for(customer_id: str | None, tool: Tool, args: Json) -> bool:
    try:
        return not tool.takes_customer or tool.arguments(args, customer_id).get(CUSTOMER) == args.get(CUSTOMER)
    except ToolError:
        return False


def _is_news(resumed: Any) -> bool:
    return isinstance(resumed, dict) and "cursor" in resumed
