"""Brings the search index, the tallies, the gaps and a canary's outcomes up to date with the journal.

It runs apart from the turns. Each thread's `indexed` column says how far it has got, so no step is counted twice.
"""

from contextlib import suppress

from deskgraph.checkpoints import gaps, journal, outcomes, tallies, threads, word_index
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.tallies import Tally
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import Unavailable
from deskgraph.core.steps import CommentStep, MessageStep, NoteStep, ToolStep

BATCH = 100


async def catch_up(db: Database) -> None:
    """Index the threads that are behind now. What arrives meanwhile waits for the next call, so this always ends."""
    while unfilled := await db.read(word_index.unfilled, BATCH):
        await db.write(index, unfilled[::-1])
    after = 0
    while behind := await db.read(_behind, after):
        await db.write(index, list(behind.values()))
        if len(behind) < BATCH:
            return
        after = max(behind)


async def catch_up_if_possible(db: Database) -> None:
    """Catch up before a report or a search. On a full disk, those go on from what has been indexed so far."""
    with suppress(Unavailable):
        await catch_up(db)


def _behind(tx: Tx, after: int) -> dict[int, str]:
    """Return the ids of the next threads that have new steps, by their numbers."""
    select = "SELECT number, id FROM threads WHERE indexed < seq AND number > ? ORDER BY number LIMIT ?"
    return dict(tx.rows(select, after, BATCH))


def index(tx: Tx, thread_ids: list[str]) -> None:
    """Index the new steps of these threads."""
    counted: list[Tally] = []
    for thread_id in thread_ids:
        thread = threads.find(tx, thread_id, lock=True)
        if thread:
            counted += _index_thread(tx, thread)
    tallies.add(tx, counted)


def _index_thread(tx: Tx, thread: Thread) -> list[Tally]:
    indexed = tx.value("SELECT indexed FROM threads WHERE id = ?", thread.id)
    steps = journal.read(tx, thread.id, after=indexed)
    tx.run("UPDATE threads SET indexed = seq WHERE id = ?", thread.id)

    unsearched = journal.read(tx, thread.id) if word_index.is_unfilled(tx, thread.number) else steps
    texts = [step.text for step in unsearched if isinstance(step, MessageStep | NoteStep | CommentStep)]
    names = [file["name"] for step in unsearched if isinstance(step, MessageStep) for file in step.attachments]
    word_index.add(tx, thread.number, [thread.id, thread.customer_id or "", thread.email or "", *texts, *names])

    # A fork's steps and imported ones can be searched, but they did not happen at this desk.
    own_steps = [] if thread.parent else [step for step in steps if step.seq > thread.imported]
    for step in own_steps:
        if isinstance(step, ToolStep) and step.unanswered:
            gaps.add(tx, thread.id, step)
    if thread.trial and not thread.imported:
        outcomes.add(tx, thread, own_steps)
    return list(tallies.count(tx, thread, own_steps))
