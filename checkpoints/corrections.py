"""Operators' corrections of the router, kept apart from the journal so that all of them can be read at once."""

from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import CorrectionStep
from deskgraph.desk.definition import Example


def add(tx: Tx, thread_id: str, step: CorrectionStep) -> None:
    """Store a correction, in place of any earlier one for the same message."""
    upsert = "INSERT INTO corrections VALUES (?, ?, ?, ?) ON CONFLICT (thread_id, seq) DO UPDATE SET team = ?"
    tx.run(upsert, thread_id, step.message, step.text, step.team, step.team)


def read_all(tx: Tx) -> list[Example]:
    """Read every thread's corrections, as examples for the router."""
    rows = tx.rows("SELECT text, team FROM corrections ORDER BY thread_id, seq")
    return [Example(text, team) for text, team in rows]
