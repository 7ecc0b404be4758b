"""The desk's part of each prompt that has been sent. Many calls share one row, which names no customer."""

import json
from collections.abc import Iterable

from deskgraph.checkpoints.database import Tx, marks
from deskgraph.core.prompt_marks import Instructions, read_mark
from deskgraph.core.steps import ModelStep, OutageStep, Step


def add(tx: Tx, given: Iterable[Instructions]) -> None:
    """Store instructions that are not stored yet."""
    rows = sorted((each.digest, each.as_text) for each in given)
    tx.many("INSERT INTO instructions VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def named_by(tx: Tx, steps: Iterable[Step]) -> list[Instructions]:
    """Read the instructions that the model calls among these steps were given."""
    found = (read_mark(step.prompt) for step in steps if isinstance(step, ModelStep | OutageStep))
    digests = list({mark.instructions for mark in found if mark})
    if not digests:
        return []
    rows = tx.rows(f"SELECT data FROM instructions WHERE digest IN ({marks(digests)}) ORDER BY digest", *digests)
    return [Instructions(**json.loads(data)) for (data,) in rows]
