"""The `approval` node, at which the graph waits for a yes from the customer or an operator, and the way into it.

Like the `human` node, it does nothing before its `interrupt()`, and it can be resumed with plain text.
"""

import time
from dataclasses import replace

from langgraph.types import Command, interrupt

from deskgraph.agents.history import has_unread_message, last_question
from deskgraph.core.consent import is_only_yes
from deskgraph.core.step_parts import ShownQuestion, ToolResult
from deskgraph.core.steps import DecisionStep, PauseStep, notice
from deskgraph.desk.definition import APPROVAL, INTAKE
from deskgraph.desk.queues import placement_in, queue_for
from deskgraph.graphs.loop.checked_call import CheckedCall, result_step
from deskgraph.graphs.loop.permission import go_on_after_yes
from deskgraph.graphs.loop.writes import uncertain_write
from deskgraph.graphs.outcomes import Escalate
from deskgraph.graphs.people import OPERATOR, escalate
from deskgraph.graphs.state import GivenDecision, PendingCall, asks_customer, question_id, waits_for_customer
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import is_graph_input
from deskgraph.tools.tool import ToolError

_NOT_ASKED = ToolResult.failure(
    "Not run, because the customer has written meanwhile. Read that first, and call the tool again if they want it."
)


def pause(track: Track, *, was_told: bool = False) -> Command[str]:
    """Ask the customer about the first pending call, or tell them that an operator must be, and go to the node."""
    settings = track.resources.settings
    owner = track.state["active"]
    call = track.state["pending"][0]
    if asks_customer(call):
        question = ShownQuestion(id=question_id(call), tool=call["tool"], summary=call["summary"])
        track.record(PauseStep(owner=owner, waits_for="customer"))
        track.record(
            notice(track.addressee.notices.confirm.replace("{summary}", call["summary"]), confirmation=question)
        )
    else:
        place = placement_in(queue_for([call["agent"], owner], settings), time.time(), settings)
        track.record(PauseStep(owner=owner, **dict(place)))
        if not was_told:
            track.record(notice(track.addressee.approval_is_needed(time.time())))
    return track.goto(APPROVAL)


async def approval_node(track: Track) -> Command[str]:
    """Wait for the decision about the first pending call, and then take that one call on, or decline it."""
    call = track.state["pending"][0]
    if not track.state["decision"]:
        resumed = interrupt(call)
        if is_graph_input(resumed):
            return Command(goto=INTAKE, update=resumed)
        _decide_in_plain_text(track, call, str(resumed))

    decision = track.state["decision"]
    for decided in track.state["pending"]:
        if decision and decision["id"] == question_id(decided):
            await _go_on_or_decline(track, decided, decision)
    track.fold.set({"decision": None})

    if doubt := uncertain_write(track.state):
        return escalate(track, doubt)
    # What the customer wrote while an operator was deciding must be read before they are asked anything.
    if waits_for_customer(track.state) and (track.state["overtaken"] or has_unread_message(track.state["messages"])):
        for unasked in track.state["pending"]:
            track.record(result_step(unasked, _NOT_ASKED, declined=True))
    if track.state["pending"]:
        return pause(track, was_told=not asks_customer(call))
    if track.state["wants_person"]:  # The customer asked for one during the wait.
        return escalate(track, Escalate("requested"))
    return track.goto(track.state["active"])


def take_bare_yes(track: Track) -> None:
    """Let a yes confirm the pending call, where it has come as a bare message and not as a step, as in Studio."""
    state = track.state
    has_answered = waits_for_customer(state) and has_unread_message(state["messages"])
    if has_answered and is_only_yes(last_question(state["messages"]), track.addressee.notices.yes):
        track.fold.decide(GivenDecision(id=question_id(state["pending"][0]), approve=True, operator=""))


def _decide_in_plain_text(track: Track, call: PendingCall, text: str) -> None:
    approve = is_only_yes(text) or text.strip().lower() in ("true", "approve")
    if asks_customer(call):
        track.fold.decide(GivenDecision(id=question_id(call), approve=approve, operator=""))
    else:
        track.record(DecisionStep(id=question_id(call), approve=approve, operator=OPERATOR))


async def _go_on_or_decline(track: Track, call: PendingCall, decision: GivenDecision) -> None:
    try:
        if not decision["approve"]:
            raise ToolError(_why_declined(decision))
        agreed = _as_it_can_run_now(track, call)
    except ToolError as refusal:
        track.record(result_step(call, ToolResult.failure(str(refusal)), writes=True, declined=True))
    else:
        async with track.context.recorder.writing:
            await go_on_after_yes(track, agreed, call)


def _why_declined(decision: GivenDecision) -> str:
    if not decision["operator"]:
        return "The customer said no, so it was not done."
    reason = decision.get("reason")
    declined = "An operator declined this, so it was not done. Tell the customer so."
    return f"{declined} The operator's reason: {reason}" if reason else declined


def _as_it_can_run_now(track: Track, call: PendingCall) -> CheckedCall:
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
