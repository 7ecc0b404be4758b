"""What the desk knows of a customer across their threads: what agents are told of it, and what people can see."""

import base64

from pydantic import BaseModel, Field

from deskgraph.checkpoints import attachments, journal, memories, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread, digest_of
from deskgraph.core.errors import NotFound
from deskgraph.core.step_parts import Fact, PastThread
from deskgraph.core.steps import ForgetStep, MessageStep, RecallStep, Step
from deskgraph.core.vocabulary import ALL, Json
from deskgraph.desk.definition import Desk
from deskgraph.service.answers import Message
from deskgraph.service.records import Summary

PAST_THREADS = 5
_THREADS_LOOKED_AT = 50  # A site may open a thread on each visit, so many have no message.


class Memory(BaseModel):
    """A fact that an agent has remembered, with the thread and the `seq` of the call that kept it."""

    thread_id: str
    seq: int
    author: str
    text: str
    at: float


class Past(BaseModel):
    """What is known of a thread's customer from elsewhere."""

    memories: list[Memory]
    threads: list[Summary] = Field(description="Their last few other threads, newest first.")


class ExportedThread(Summary):
    """A thread with all that is stored in it."""

    messages: list[Message]
    steps: list[Json]
    files: dict[str, str] = Field(description="The bytes of each attachment in base64, by its id.")


class Customer(BaseModel):
    """All that the desk holds about one customer."""

    customer_id: str
    memories: list[Memory]
    threads: list[ExportedThread] = Field(description="Newest first. Forks, which are operators' copies, are left out.")


def recall_steps(tx: Tx, thread: Thread, customer_id: str | None, desk: Desk) -> list[Step]:
    """Make the step that tells a thread's agents of its customer's past, or none if they have been told just that.

    A fork keeps what its parent had been told, and learns nothing newer.
    """
    if customer_id is None or thread.parent or not (desk.has_memory or thread.recalled):
        return []
    recall = RecallStep()
    if desk.has_memory:
        facts = [Fact(text=fact.text, at=fact.at) for fact in memories.of_customer(tx, customer_id)]
        others = _other_threads(tx, thread.id, customer_id)
        lines = [PastThread(subject=other.subject, status=other.status, at=other.created_at) for other in others]
        recall = RecallStep(facts=facts, threads=lines)
    return [] if digest_of(recall) == thread.recalled else [recall]


def past_of(tx: Tx, thread_id: str) -> Past:
    """Read what is known now of a thread's customer. A visitor has no past, and neither has a fork."""
    thread = threads.get(tx, thread_id)
    if thread.customer_id is None or thread.parent:
        return Past(memories=[], threads=[])
    others = _other_threads(tx, thread_id, thread.customer_id)
    return Past(memories=_memories_of(tx, thread.customer_id), threads=[Summary.of(other) for other in others])


def forget(tx: Tx, thread_id: str, operator: str, seq: int) -> Thread:
    """Remove the fact that the call with this `seq` kept. Agents stop seeing it from each thread's next message."""
    thread = threads.get(tx, thread_id, lock=True)
    facts = memories.of_customer(tx, thread.customer_id or "")
    if not any((fact.thread_id, fact.seq) == (thread_id, seq) for fact in facts):
        raise NotFound(f"This thread keeps no memory with the seq {seq}. It may have been removed already.")
    return journal.append(tx, thread, [ForgetStep(operator=operator, memory=seq)])


def export_customer(tx: Tx, customer_id: str) -> Customer:
    """Read a customer's memories, and every step and file of their threads."""
    exported = []
    for thread in threads.of_customer(tx, customer_id, ALL):
        steps = journal.read(tx, thread.id)
        messages = [Message.of(step) for step in steps if isinstance(step, MessageStep)]
        files = {file.id: base64.b64encode(file.data).decode() for file in attachments.sent_in(tx, thread.id)}
        lines = [step.as_json() for step in steps]
        exported.append(ExportedThread.of(thread, messages=messages, steps=lines, files=files))
    return Customer(customer_id=customer_id, memories=_memories_of(tx, customer_id), threads=exported)


def _memories_of(tx: Tx, customer_id: str) -> list[Memory]:
    return [Memory(**fact._asdict()) for fact in memories.of_customer(tx, customer_id)]


def _other_threads(tx: Tx, thread_id: str, customer_id: str) -> list[Thread]:
    latest = threads.of_customer(tx, customer_id, _THREADS_LOOKED_AT)
    return [other for other in latest if other.subject and other.id != thread_id][:PAST_THREADS]
