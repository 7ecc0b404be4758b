"""Each reply's current rating, kept apart from the journal so that threads can be found by it."""

from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import RatingStep


def add(tx: Tx, thread_number: int, step: RatingStep) -> None:
    """Store a rating, in place of any earlier one of the same message."""
    upsert = "INSERT INTO ratings VALUES (?, ?, ?) ON CONFLICT (thread, seq) DO UPDATE SET rating = excluded.rating"
    tx.run(upsert, thread_number, step.message, step.rating)
