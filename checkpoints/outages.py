"""Finds out from the journal whether the chat model is failing now, whichever process has asked it."""

from deskgraph.checkpoints import journal, tallies
from deskgraph.checkpoints.database import Tx
from deskgraph.core.step_parts import BUILTIN
from deskgraph.core.steps import ModelStep, OutageStep, ToolStep

# The console asks often, so only the ends of the threads that were last active are read.
THREADS = 20
STEPS = 60


def current(tx: Tx) -> tuple[str, OutageStep] | None:
    """Return the last outage and its thread's id, unless a chat model has answered since."""
    # Finding those threads reads the whole table, so it is done only if a model has failed in the last two hours.
    if not tallies.between(tx, tx.now - 7200, tx.now + 1, ["model_errors"]):
        return None
    select = "SELECT id FROM threads WHERE parent IS NULL ORDER BY updated_at DESC LIMIT ?"
    attempts: list[tuple[str, ModelStep | OutageStep]] = []
    for (thread_id,) in tx.rows(select, THREADS):
        steps = journal.latest(tx, thread_id, STEPS)
        # A Python agent or a partner asks a model of its own, which says nothing about the desk's.
        with_own_model = {step.agent for step in steps if isinstance(step, ToolStep) and step.ran_an_agent}
        for step in steps:
            if isinstance(step, ModelStep) and (step.model == BUILTIN or step.agent in with_own_model):
                continue
            if isinstance(step, ModelStep | OutageStep):
                attempts.append((thread_id, step))
    if not attempts:
        return None
    thread_id, last = max(attempts, key=lambda attempt: (attempt[1].at, attempt[1].seq))
    return (thread_id, last) if isinstance(last, OutageStep) else None
