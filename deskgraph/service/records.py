"""Reads stored threads: where one stands, what it has cost, and its steps. It also makes forks of them."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field

from deskgraph.checkpoints import journal, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import (
    CorrectionStep,
    MessageStep,
    ModelStep,
    NoteStep,
    Step,
    WrapUpOutput,
    WrapUpStep,
    is_message_from,
)
from deskgraph.core.vocabulary import Json, Status
from deskgraph.desk.settings import Price
from deskgraph.graphs.fold import Fold
from deskgraph.service.answers import Confirmation, Message
from deskgraph.service.usage import Usage, usage_by_agent


class Escalation(BaseModel):
    """Why a thread went to a person."""

    reason: str
    brief: str


class Approval(BaseModel):
    """The call that a thread waits on."""

    id: str
    tool: str
    args: Json
    summary: str
    confirmed: bool = Field(default=False, description="The customer has said yes to this summary.")


class Note(BaseModel):
    """The latest version of a case note."""

    text: str
    author: str
    version: int


class Summary(BaseModel):
    """A thread as lists show it. Times are seconds since 1970."""

    thread_id: str
    number: int
    owner: str
    status: Status
    customer_id: str | None
    operator: str | None
    escalation: Escalation | None
    approval: Approval | None
    confirmation: Confirmation | None
    subject: str
    parent: str | None
    seq: int
    created_at: float
    updated_at: float
    waiting_since: float | None

    @classmethod
    def of(cls, thread: Thread, **more: object) -> Self:
        from_row = {name: getattr(thread, name) for name in Summary.model_fields if name != "thread_id"}
        return cls.model_validate({"thread_id": thread.id, **from_row, **more})


class Details(Summary):
    """A thread with what each agent has used, its case notes and context, and the outputs of its wrap-up."""

    usage: dict[str, Usage]
    notes: dict[str, Note]
    context: Json
    browser: Json
    wrap_up: dict[str, WrapUpOutput]


def details(tx: Tx, thread_id: str, prices: Mapping[str, Price]) -> Details:
    """Read a thread's details."""
    thread = threads.get(tx, thread_id)
    found = journal.read(tx, thread_id, kinds=[ModelStep, NoteStep, WrapUpStep])
    notes = Fold({}, [step for step in found if isinstance(step, NoteStep)]).state["notes"]
    wrap_up = {step.stage: step.output for step in found if isinstance(step, WrapUpStep) and step.output is not None}
    usage = usage_by_agent(found, prices)
    return Details.of(
        thread, usage=usage, notes=notes, context=thread.context or {}, browser=thread.browser or {}, wrap_up=wrap_up
    )


def steps(tx: Tx, thread_id: str, after: int) -> list[Step]:
    """Read a thread's steps. Raises `NotFound` if there is no such thread."""
    threads.get(tx, thread_id)
    return journal.read(tx, thread_id, after=after)


def messages(tx: Tx, thread_id: str, after: int, limit: int) -> list[Message]:
    """Read what the customer wrote and saw. Raises `NotFound` if there is no such thread."""
    threads.get(tx, thread_id)
    return [Message.of(step) for step in journal.read_kind(tx, thread_id, MessageStep, after=after, limit=limit)]


def fork(tx: Tx, thread_id: str, before: int) -> str:
    """Copy a thread as it stood before one of the customer's messages, and return the copy's id."""
    threads.get(tx, thread_id, lock=True)
    if not is_message_from(journal.at(tx, thread_id, before), "customer"):
        raise BadInput(f'"before" must be the seq of a customer message in this thread, and {before} is not.')
    empty = threads.get_or_create(tx, f"fork-{secrets.token_hex(8)}")
    copy = threads.save(tx, empty, replace(empty, parent=thread_id))
    # A copied correction would teach the router the same thing twice.
    past = [step for step in journal.read(tx, thread_id) if step.turn < before and not isinstance(step, CorrectionStep)]
    return journal.append(tx, copy, past).id
