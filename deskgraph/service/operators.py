"""What an operator does to a thread. Each is one transaction, and one step that says who did it."""

from dataclasses import replace

from deskgraph.checkpoints import journal, leases, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput, Conflict, NotFound, suggest
from deskgraph.core.steps import Json, Step, message
from deskgraph.desk.definition import HUMAN, Desk
from deskgraph.graphs import notes
from deskgraph.graphs.people import escalation
from deskgraph.graphs.state import Fold
from deskgraph.graphs.turn import Escalate
from deskgraph.runtime import jobs
from deskgraph.service import customers


def claim(tx: Tx, thread_id: str, operator: str) -> Thread:
    thread = threads.get(tx, thread_id, lock=True)
    if thread.status == "closed":
        raise Conflict("The thread is closed. It opens again when the customer writes.")
    if thread.operator:
        return _held_by(thread, operator)
    steps = [Step("claim", {"operator": operator})]
    if thread.status != "waiting":
        running = next(iter(leases.queued(tx, thread_id)), None)
        steps.insert(0, escalation(jobs.state_of(tx, thread_id, running), Escalate("takeover", operator)))
    return leases.hold(tx, journal.append(tx, thread, steps))


def reply(tx: Tx, thread_id: str, operator: str, text: str) -> Thread:
    thread = _held_by(threads.get(tx, thread_id, lock=True), operator)
    step = message("operator", operator, text)
    for earlier in reversed(journal.latest(tx, thread_id, 200)):
        if earlier.get("role") == "operator":
            break
        if earlier.kind == "escalation":
            if earlier["reason"] != "takeover":
                step = replace(step, data=step.data | {"waited": round(tx.now - earlier.at, 1)})
            break
    return journal.append(tx, thread, [step])


def release(tx: Tx, thread_id: str, operator: str, to: str | None, desk: Desk) -> Thread:
    thread = threads.get(tx, thread_id, lock=True)
    # Where one agent speaks for all the others, naming any of them means that one.
    if not to or (to in desk.agents and to not in desk.owners):
        to = desk.first_agent
    if to not in desk.owners:
        raise BadInput(f"There is no agent {to!a} to release it to.{suggest(to, desk.owners)}")
    return journal.append(tx, _held_by(thread, operator), [Step("release", {"operator": operator, "to": to})])


def unclaim(tx: Tx, thread_id: str, operator: str) -> Thread:
    thread = _held_by(threads.get(tx, thread_id, lock=True), operator)
    return journal.append(tx, thread, [Step("unclaim", {"operator": operator})])


def close(tx: Tx, thread_id: str, operator: str, desk: Desk) -> Thread:
    thread = threads.get(tx, thread_id, lock=True)
    if thread.status == "closed":
        return thread
    if desk.settings.wrap_up and not thread.parent:
        tx.run("UPDATE threads SET wrap_up_due = ? WHERE id = ?", tx.now, thread_id)
    step = Step("close", {"operator": operator, "owner": desk.first_agent})
    return leases.hold(tx, journal.append(tx, thread, [step]))


def decide(tx: Tx, thread_id: str, approval_id: str, operator: str, approve: bool, desk: Desk) -> customers.Accepted:
    thread = threads.get(tx, thread_id, lock=True)
    if not (thread.approval and thread.approval["id"] == approval_id):
        if any(approval["id"] == approval_id for approval in thread.approvals or []):
            raise Conflict("Another approval on this thread comes first.")
        if any(step["id"] == approval_id for step in journal.read(tx, thread_id, kinds=["approval"])):
            raise Conflict("This approval has been decided already.")
        raise NotFound(f"This thread has no approval {approval_id[:40]!a}.")
    step = Step("decision", {"id": approval_id, "approve": approve, "operator": operator})
    return customers.begin_turn(tx, journal.append(tx, thread, [step]), desk)


def comment(tx: Tx, thread_id: str, operator: str, text: str) -> Thread:
    """A private note: for operators only, unlike a case note, which agents read too."""
    thread = threads.get(tx, thread_id, lock=True)
    return journal.append(tx, thread, [Step("comment", {"operator": operator, "text": text})])


def write_note(tx: Tx, thread_id: str, note: Json, lease: leases.Lease | None = None) -> Thread:
    """An agent's comes with its turn's lease."""
    if lease and not (threads.find(tx, thread_id, lock=True) and leases.is_held(tx, lease)):
        raise jobs.LeaseLost
    thread = threads.get(tx, thread_id, lock=True)
    notes.check_version(note, Fold({}, journal.read(tx, thread_id, kinds=["note"])).state["notes"])
    return journal.append(tx, thread, [Step("note", note)])


def correct(tx: Tx, thread_id: str, operator: str, seq: int, team: str, desk: Desk) -> Thread:
    """This message should have gone to `team`."""
    thread, asked = threads.get(tx, thread_id, lock=True), journal.at(tx, thread_id, seq)
    if not (asked and asked.from_customer):
        raise NotFound(f"This thread has no customer message with the seq {seq}.")
    if team not in (teams := [*desk.agents, HUMAN]):
        raise BadInput(f"There is no team {team!a}.{suggest(team, teams)}")
    fields = {"operator": operator, "message": seq, "text": asked["text"], "team": team}
    return journal.append(tx, thread, [Step("correction", fields)])


def _held_by(thread: Thread, operator: str) -> Thread:
    if thread.operator != operator:
        raise Conflict(f"{thread.operator} holds this thread." if thread.operator else "Claim the thread first.")
    return thread
