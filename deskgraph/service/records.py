"""Reads stored threads: where one stands, what it cost, and a copy of it from the past."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self

from pydantic import BaseModel

from deskgraph.checkpoints import journal, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import Json, Status, Step
from deskgraph.desk.definition import Example
from deskgraph.desk.settings import Price
from deskgraph.graphs.state import Fold


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None  # given `[prices]`

    def add(self, tokens: Mapping[str, int], price: Price | None) -> None:
        self.input_tokens += tokens.get("input", 0)
        self.output_tokens += tokens.get("output", 0)
        self.cached_tokens += tokens.get("cached", 0)
        if (amount := cost(tokens, price)) is not None:
            self.cost = round((self.cost or 0) + amount, 9)


class Escalation(BaseModel):
    reason: str
    brief: str


class Approval(BaseModel):
    id: str
    tool: str
    args: Json


class Note(BaseModel):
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
    subject: str
    parent: str | None
    seq: int
    created_at: float
    updated_at: float
    waiting_since: float | None

    @classmethod
    def of(cls, thread: Thread, **more: object) -> Self:
        fields = {name: getattr(thread, name) for name in Summary.model_fields if name != "thread_id"}
        return cls.model_validate(fields | {"thread_id": thread.id} | more)


class Details(Summary):
    usage: dict[str, Usage]
    notes: dict[str, Note]
    wrap_up: dict[str, str | int | list[str]]


def cost(tokens: Mapping[str, float], price: Price | None) -> float | None:
    """`tokens` has `input`, `output`, and the `cached` share of the input."""
    if not price:
        return None
    saved = tokens.get("cached", 0) * (0 if price.cached is None else price.input - price.cached)
    return (tokens.get("input", 0) * price.input + tokens.get("output", 0) * price.output - saved) / 1e6


def usage(steps: Iterable[Step], prices: Mapping[str, Price]) -> dict[str, Usage]:
    """By agent. A helper's calls count for the agent that delegated."""
    by_agent: dict[str, Usage] = defaultdict(Usage)
    for step in steps:
        if step.kind == "model":
            used = by_agent[step["agent"]]
            used.calls += 1
            used.add(step.get("usage", {}), prices.get(step["model"]))
    return dict(by_agent)


def details(tx: Tx, thread_id: str, prices: Mapping[str, Price]) -> Details:
    thread, steps = threads.get(tx, thread_id), journal.read(tx, thread_id, kinds=["model", "note", "wrap_up"])
    notes = Fold({}, (step for step in steps if step.kind == "note")).state["notes"]
    wrap_up = {step["stage"]: step["output"] for step in steps if step.kind == "wrap_up" and "output" in step.data}
    return Details.of(thread, usage=usage(steps, prices), notes=notes, wrap_up=wrap_up)


def steps(tx: Tx, thread_id: str, after: int = 0, kinds: tuple[str, ...] = (), limit: int = 1 << 30) -> list[Step]:
    threads.get(tx, thread_id)
    return journal.read(tx, thread_id, after=after, kinds=kinds, limit=limit)


def corrections(tx: Tx) -> list[Example]:
    return [Example(*row) for row in tx.rows("SELECT text, team FROM corrections ORDER BY thread_id, seq")]


def fork(tx: Tx, thread_id: str, before: int) -> str:
    threads.get(tx, thread_id, lock=True)
    if not ((step := journal.at(tx, thread_id, before)) and step.from_customer):
        raise BadInput(f'"before" must be the seq of a customer message in this thread, and {before} is not.')
    new = threads.get_or_create(tx, f"fork-{secrets.token_hex(8)}")
    past = [step for step in journal.read(tx, thread_id) if step.turn < before and step.kind != "correction"]
    return journal.append(tx, threads.save(tx, new, replace(new, parent=thread_id)), past).id
