"""Operators' corrections of the router, kept apart from the journal so that all of them can be read at once."""

from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import CorrectionStep
from deskgraph.core.vocabulary import END_OF_TIME
from deskgraph.desk.definition import Example


def add(tx: Tx, thread_id: str, step: CorrectionStep) -> None:
    """Store a correction in place of any earlier one for the same message. One with no team only removes that."""
    tx.run("DELETE FROM corrections WHERE thread_id = ? AND seq = ?", thread_id, step.message)
    if step.team:
        insert = "INSERT INTO corrections VALUES (?, ?, ?, ?, ?)"
        tx.run(insert, thread_id, step.message, step.text, step.team, step.at)


def read_all(tx: Tx, before: float = END_OF_TIME) -> list[Example]:
    """Read every thread's corrections, as examples for the router. Of two for the same text, only the later counts."""
    rows = tx.rows("SELECT text, team FROM corrections WHERE at < ? ORDER BY at, thread_id, seq", before)
    latest: dict[str, Example] = {}
    for text, team in rows:
        example = Example(text, team)
        latest[example.wording] = example
    return list(latest.values())
