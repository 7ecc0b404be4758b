"""The two nodes at which the graph waits for a person, `human` and `approval`, and the ways into them.

LangGraph runs a node again from its start when it is resumed. So all that must happen once, such as the brief and the
notice to the customer, happens on the way there. The service resumes a node with what the journal has gained meanwhile.
In Studio, or in a graph from `build_graph`, a person resumes it with plain text.
"""

from dataclasses import replace

from langgraph.constants import END
from langgraph.types import Command, interrupt

from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import DecisionStep, MessageStep, PauseStep, ReleaseStep, notice
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import APPROVAL, INTAKE
from deskgraph.graphs.brief import escalation_step
from deskgraph.graphs.loop.checked_call import CheckedCall, result_step
from deskgraph.graphs.loop.writes import uncertain_write, write_once
from deskgraph.graphs.outcomes import Escalate
from deskgraph.graphs.state import CallFields
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import is_graph_input
from deskgraph.tools.tool import ToolError

_OPERATOR = "operator"  # This names whoever resumes the graph with plain text.


def escalate(track: Track, why: Escalate) -> Command[str]:
    """Write the brief, tell the customer that a person has been called, and go to the `human` node."""
    track.record(escalation_step(track.state, why))
    track.record(notice(track.resources.settings.notices.escalated))
    return track.goto(HUMAN)


async def human_node(track: Track) -> Command[str]:
    """Wait for as long as a person has the thread."""
    resumed = interrupt(track.state["escalation"])
    if is_graph_input(resumed):
        return Command(goto=INTAKE, update=resumed)

    track.record(MessageStep(role="operator", author=_OPERATOR, text=str(resumed)))
    track.record(ReleaseStep(operator=_OPERATOR, to=track.resources.desk.first_agent))
    return track.goto(END)


def await_approval(track: Track) -> Command[str]:
    """Tell the customer that a call needs an approval, and go to the `approval` node."""
    track.record(PauseStep(owner=track.state["active"]))
    track.record(notice(track.resources.settings.notices.approval))
    return track.goto(APPROVAL)


async def approval_node(track: Track) -> Command[str]:
    """Wait for an operator's decision, and then run or decline the one call that it names."""
    if not track.state["decision"]:
        first_call = track.state["pending"][0]
        resumed = interrupt(first_call)
        if is_graph_input(resumed):
            return Command(goto=INTAKE, update=resumed)
        approve = str(resumed).strip().lower() in ("y", "yes", "true", "approve")
        track.record(DecisionStep(id=first_call["id"], approve=approve, operator=_OPERATOR))

    decision = track.state["decision"]
    for call in track.state["pending"]:
        if decision and call["id"] == decision["id"]:
            await _run_or_decline(track, call, decision["approve"])
    track.fold.set({"decision": None})

    if doubt := uncertain_write(track.state):
        return escalate(track, doubt)
    if track.state["pending"]:
        track.record(PauseStep(owner=track.state["active"]))
        return track.goto(APPROVAL)
    if track.state["wants_person"]:  # The customer asked for one during the wait.
        return escalate(track, Escalate("requested"))
    return track.goto(track.state["active"])


async def _run_or_decline(track: Track, call: CallFields, is_approved: bool) -> None:
    try:
        if not is_approved:
            raise ToolError("An operator declined this, so it was not done. Tell the customer so.")
        approved = _as_it_can_run_now(track, call)
    except ToolError as refusal:
        track.record(result_step(call, ToolResult.failure(str(refusal)), writes=True, declined=True))
    else:
        await write_once(track, approved)


def _as_it_can_run_now(track: Track, call: CallFields) -> CheckedCall:
    """Check an approved call against the desk and the customer as they are now. Raises `ToolError` to refuse it."""
    tool = track.resources.toolbox.tools.get(call["tool"])
    if not (tool and tool.run):
        raise ToolError("It was approved, but the desk no longer has this tool, so it was not done.")
    approved = CheckedCall(call["id"], call["agent"], tool, call["args"])
    if not tool.takes_customer:
        return approved
    try:
        args_now = tool.arguments(call["args"], track.state["customer_id"])
    except ToolError as error:
        raise ToolError(f"It was approved, but the tool has changed since, so it was not done. {error}") from None
    approved_for = set(tool.customer_fields.named_in(call["args"]))
    if not approved_for:  # The tool did not take the customer's id at the time.
        return replace(approved, args=args_now)
    if approved_for != set(tool.customer_fields.named_in(args_now)):
        raise ToolError("It was asked for another customer than the one who has since signed in, so it was not done.")
    return approved
