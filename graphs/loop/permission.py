"""Takes a call through the company's rules, in this order: the check, the customer's yes, an operator's, the run.

Whoever brings a write here holds the recorder's `writing`. So no specialist's write comes between a check and its run.
"""

from functools import partial

from deskgraph.core.step_parts import ToolResult, Verdict
from deskgraph.core.steps import ApprovalStep, CheckStep, ConfirmationStep, ToolStep
from deskgraph.graphs.loop.checked_call import CheckedCall, result_step
from deskgraph.graphs.loop.view import call_context
from deskgraph.graphs.loop.writes import record_overtaken, uncertain_write, write_once
from deskgraph.graphs.state import PendingCall, asks_customer, fingerprint
from deskgraph.graphs.track import Track
from deskgraph.tools.verdicts import judge

# The e-mail that confirms a refund, for example, must not go out ahead of the refund.
NOT_SETTLED = ToolResult.failure("Not run, as a write before it is not settled yet.")
_ASKED_ALREADY = ToolResult.failure("The same call is waiting for approval already.")


async def handle_write(track: Track, call: CheckedCall) -> None:
    """Run a write that a model has asked for, or ask for the yes that it needs, or tell the model why not."""
    if follows_unsettled_write(track) and not call.tool.may_wait:
        track.record(result_step(call.fields, NOT_SETTLED))
        return
    if call.fingerprint in track.root.state["writes"]:
        await write_once(track, call)  # It was settled earlier in this turn, so it gets that result again.
        return
    if _is_asked_already(track, call):
        track.record(result_step(call.fields, _ASKED_ALREADY))
        return

    verdict = await verdict_on(track, call)
    if verdict.refusal:
        record_refusal(track, call, verdict)
    elif verdict.confirm and await track.context.recorder.is_overtaken(track.path):
        record_overtaken(track, call)  # That message would withdraw the question at once.
    elif verdict.confirm:
        track.record(ConfirmationStep(**call.fields, summary=verdict.summary))
    elif verdict.approval:
        track.record(ApprovalStep(**call.fields, summary=verdict.summary))
    elif follows_unsettled_write(track):
        track.record(result_step(call.fields, NOT_SETTLED))
    else:
        await write_once(track, call)


async def go_on_after_yes(track: Track, call: CheckedCall, asked: PendingCall) -> None:
    """Judge a call again, and then run it or ask for the next yes. A yes holds only for the summary that was shown."""
    verdict = await verdict_on(track, call)
    is_as_shown = not verdict.summary or asked.get("summary", verdict.summary) == verdict.summary
    by_operator = not asks_customer(asked)
    is_confirmed = is_as_shown and (asks_customer(asked) or asked.get("confirmed", False))
    is_approved = is_as_shown and by_operator
    asked_before = asked.get("asked_before", 0) + 1

    if verdict.refusal:
        record_refusal(track, call, verdict, had_waited=True)
    elif verdict.confirm and not is_confirmed:
        track.record(ConfirmationStep(**call.fields, summary=verdict.summary, asked_before=asked_before))
    elif (verdict.approval or by_operator) and not is_approved:
        step = ApprovalStep(**call.fields, summary=verdict.summary, asked_before=asked_before, confirmed=is_confirmed)
        track.record(step)
    else:
        # The operator had the customer's messages in view, so an approval stands whatever has come since.
        await write_once(track, call, despite_news=is_approved)


async def verdict_on(track: Track, call: CheckedCall) -> Verdict:
    """Get the rules' verdict on a call, and record it. What is on record stands, whatever the rules are today."""
    tool = call.tool
    recorder = track.context.recorder
    recorded = recorder.upcoming(track.path)
    if isinstance(recorded, CheckStep) and recorded.id == call.id:
        return track.record(CheckStep(**call.fields))  # The recorder gives back the one on record.
    if recorded:  # The call was made before its tool had rules.
        was_asked = "approval" in tool.rules and isinstance(recorded, ApprovalStep)
        return Verdict(approval=tool.approval or was_asked)
    if not (tool.rules or tool.confirm):
        return Verdict(approval=tool.approval)
    run = partial(judge, tool, call.args, call_context(track, call), track.resources.desk)
    verdict = await recorder.judge(call.id, tool, call.args, run)
    return track.record(CheckStep(**call.fields, **{name: getattr(verdict, name) for name in Verdict.model_fields}))


def record_refusal(track: Track, call: CheckedCall, verdict: Verdict, *, had_waited: bool = False) -> None:
    """Give a call the check's refusal as its result."""
    result = ToolResult(result=verdict.refusal, error=True)
    track.record(result_step(call.fields, result, refused=True, declined=had_waited))


def _is_asked_already(track: Track, call: CheckedCall) -> bool:
    """Say whether the same call is pending. The record says which of two specialists was the first to ask for it."""
    recorded = track.context.recorder.upcoming(track.path)
    if recorded:
        return isinstance(recorded, ToolStep) and recorded.result == _ASKED_ALREADY.result
    return any(fingerprint(other["tool"], other["args"]) == call.fingerprint for other in track.root.state["pending"])


def follows_unsettled_write(track: Track) -> bool:
    """Say whether an earlier write waits for a yes, or may or may not have happened."""
    return bool(track.state["pending"] or uncertain_write(track.state))
