"""The facts that agents have remembered about customers. Each follows from a step, and goes when its thread does."""

from typing import NamedTuple

from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import ToolStep

MAX_FACTS = 20  # For one customer. They go into every prompt, so the oldest make room for new ones.


class StoredFact(NamedTuple):
    """A fact, with the call that kept it."""

    thread_id: str
    seq: int
    author: str
    text: str
    at: float


def of_customer(tx: Tx, customer_id: str) -> list[StoredFact]:
    """Read a customer's facts, oldest first."""
    select = "SELECT thread_id, seq, author, text, at FROM memories WHERE customer_id = ? ORDER BY at, thread_id, seq"
    return [StoredFact(*row) for row in tx.rows(select, customer_id)]


def add(tx: Tx, thread_id: str, customer_id: str, step: ToolStep) -> None:
    """Store the fact that a call has kept, in place of the same fact from before."""
    row = (thread_id, step.seq, customer_id, step.agent, step.memory, step.at)
    tx.run("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?)", *row)
    facts = of_customer(tx, customer_id)
    newest_of_each = {fact.text.casefold(): fact for fact in facts}.values()
    kept = sorted(newest_of_each, key=facts.index)[-MAX_FACTS:]
    for fact in facts:
        if fact not in kept:
            remove(tx, fact.thread_id, fact.seq)


def remove(tx: Tx, thread_id: str, seq: int) -> None:
    """Remove the fact that the call with this `seq` kept, if it is still there."""
    tx.run("DELETE FROM memories WHERE thread_id = ? AND seq = ?", thread_id, seq)
