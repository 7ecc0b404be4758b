"""Finds the call that a pause was for, which channels tell their people about."""

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread, UndecidedCall
from deskgraph.core.steps import ApprovalStep, CloseStep, DecisionStep, EscalationStep, OpenStep, PauseStep, ReleaseStep

# The kinds of step that add an approval, settle one, or bring the thread back to where it can have one.
_KINDS = (ApprovalStep, DecisionStep, EscalationStep, CloseStep, ReleaseStep, OpenStep)


def approval_at(tx: Tx, thread_id: str, pause: PauseStep) -> UndecidedCall | None:
    """Return the call that the thread waited on at this pause. It may have been decided since."""
    thread = Thread(thread_id)
    for step in journal.read(tx, thread_id, kinds=_KINDS):
        if step.seq < pause.seq:
            thread = thread.after(step)
    return thread.after(pause).approval
