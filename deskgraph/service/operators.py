"""What an operator does to a thread. Each is one transaction, with a step that says who did it."""

from deskgraph.checkpoints import journal, leases, threads, timers
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput, Conflict, NotFound, suggest
from deskgraph.core.step_parts import WrittenNote
from deskgraph.core.steps import (
    ApprovalStep,
    ClaimStep,
    CloseStep,
    CommentStep,
    CorrectionStep,
    DecisionStep,
    EscalationStep,
    MessageStep,
    ReleaseStep,
    Step,
    UnclaimStep,
    is_message_from,
)
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import Desk
from deskgraph.graphs.brief import escalation_step
from deskgraph.graphs.outcomes import Escalate
from deskgraph.runtime import jobs
from deskgraph.service.customers import Accepted, begin_turn


def claim(tx: Tx, thread_id: str, operator: str) -> Thread:
    """Give the thread to an operator. If it was not waiting for one, this is a takeover, and its turns are dropped."""
    thread = threads.get(tx, thread_id, lock=True)
    if thread.status == "closed":
        raise Conflict("The thread is closed. It opens again when the customer writes.")
    if thread.operator:
        return _held_by(thread, operator)
    steps: list[Step] = []
    if thread.status != "waiting":
        running_turn = next(iter(leases.queued(tx, thread_id)), None)
        steps.append(escalation_step(jobs.state_of(tx, thread_id, running_turn), Escalate("takeover", operator)))
    steps.append(ClaimStep(operator=operator))
    return leases.park_turns(tx, journal.append(tx, thread, steps))


def reply(tx: Tx, thread_id: str, operator: str, text: str) -> Thread:
    """Write to the customer, on a thread that the operator holds."""
    thread = _held_by(threads.get(tx, thread_id, lock=True), operator)
    step = MessageStep(role="operator", author=operator, text=text, waited=_wait_for_first_reply(tx, thread_id))
    return journal.append(tx, thread, [step])


def release(tx: Tx, thread_id: str, operator: str, to: str | None, desk: Desk) -> Thread:
    """Hand a thread that the operator holds to an agent."""
    thread = threads.get(tx, thread_id, lock=True)
    # Where one agent speaks for all the others, naming any of them means that one.
    if not to or (to in desk.agents and to not in desk.owners):
        to = desk.first_agent
    if to not in desk.owners:
        raise BadInput(f"There is no agent {to!a} to release it to.{suggest(to, desk.owners)}")
    return journal.append(tx, _held_by(thread, operator), [ReleaseStep(operator=operator, to=to)])


def unclaim(tx: Tx, thread_id: str, operator: str) -> Thread:
    """Put a thread that the operator holds back in the inbox."""
    thread = _held_by(threads.get(tx, thread_id, lock=True), operator)
    return journal.append(tx, thread, [UnclaimStep(operator=operator)])


def close(tx: Tx, thread_id: str, operator: str, desk: Desk) -> Thread:
    """Close a thread, whoever has it, and have its wrap-up run."""
    thread = threads.get(tx, thread_id, lock=True)
    if thread.status == "closed":
        return thread
    if desk.settings.wrap_up and not thread.parent:
        timers.start(tx, thread_id, "wrap_up", tx.now)
    closed = journal.append(tx, thread, [CloseStep(operator=operator, owner=desk.first_agent)])
    return leases.park_turns(tx, closed)


def decide(tx: Tx, thread_id: str, decision: DecisionStep, seen: int | None, desk: Desk) -> Accepted:
    """Store the decision on the approval that the thread waits for, and queue the turn that acts on it.

    `seen` is the `seq` of the last message that the operator was shown.
    """
    thread = threads.get(tx, thread_id, lock=True)
    if not (thread.approval and thread.approval["id"] == decision.id):
        if any(call["id"] == decision.id for call in thread.approvals or []):
            raise Conflict("Another approval on this thread comes first.")
        if any(step.question_id == decision.id for step in journal.read_kind(tx, thread_id, ApprovalStep)):
            raise Conflict("This approval has been decided already.")
        raise NotFound(f"This thread has no approval {decision.id[:40]!a}.")
    unseen = [] if seen is None else journal.read_kind(tx, thread_id, MessageStep, after=seen)
    if any(message.role == "customer" for message in unseen):
        raise Conflict("The customer has written again. Read that, and then decide.")
    return begin_turn(tx, journal.append(tx, thread, [decision]), desk)


def comment(tx: Tx, thread_id: str, operator: str, text: str) -> Thread:
    """Store a private note. Only operators see it, unlike a case note, which agents read too."""
    thread = threads.get(tx, thread_id, lock=True)
    return journal.append(tx, thread, [CommentStep(operator=operator, text=text)])


def write_note(tx: Tx, thread_id: str, note: WrittenNote) -> Thread:
    """Store a case note."""
    return jobs.store_note(tx, threads.get(tx, thread_id, lock=True), note)


def correct(tx: Tx, thread_id: str, operator: str, seq: int, team: str | None, desk: Desk) -> Thread:
    """Store that the customer's message with this `seq` should have gone to `team`. None withdraws that."""
    thread = threads.get(tx, thread_id, lock=True)
    asked = journal.at(tx, thread_id, seq)
    if not is_message_from(asked, "customer"):
        raise NotFound(f"This thread has no customer message with the seq {seq}.")
    teams = [*desk.agents, HUMAN]
    if team is not None and team not in teams:
        raise BadInput(f"There is no team {team!a}.{suggest(team, teams)}")
    step = CorrectionStep(operator=operator, message=seq, text=asked.text, team=team or "")
    return journal.append(tx, thread, [step])


def _held_by(thread: Thread, operator: str) -> Thread:
    """Return the thread, or raise `Conflict` unless this operator holds it."""
    if thread.operator != operator:
        raise Conflict(f"{thread.operator} holds this thread." if thread.operator else "Claim the thread first.")
    return thread


def _wait_for_first_reply(tx: Tx, thread_id: str) -> float | None:
    """Return the seconds since the escalation, if no operator has replied since. After a takeover nobody has waited."""
    for step in reversed(journal.latest(tx, thread_id, 200)):
        if is_message_from(step, "operator"):
            return None
        if isinstance(step, EscalationStep):
            return None if step.reason == "takeover" else round(tx.now - step.at, 1)
    return None
