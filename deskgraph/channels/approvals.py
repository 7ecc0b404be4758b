"""Finds the call that a pause was for, which channels tell their people about."""

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import UndecidedCall
from deskgraph.core.steps import PauseStep
from deskgraph.core.text import written_call


def approval_at(tx: Tx, thread_id: str, pause: PauseStep) -> UndecidedCall | None:
    """Return the call that an operator was asked about at this pause, if one was. It may have been decided since."""
    if pause.waits_for != "operator":
        return None
    return journal.replayed(tx, thread_id, before=pause.seq + 1).approval


def approval_in_words(call: UndecidedCall) -> str:
    """Write the exact call, and under it its summary."""
    return f"{written_call(call['tool'], call['args'])}\n{call['summary']}"
