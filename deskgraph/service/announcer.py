"""Turns new steps into parcels in the outbox, apart from the turns, and exactly once."""

import json
import logging
from collections.abc import Sequence

from deskgraph.channels.chatwoot import Chatwoot
from deskgraph.channels.webhooks import Webhook
from deskgraph.checkpoints import journal, outbox, threads
from deskgraph.checkpoints.database import Database, Tx, marks
from deskgraph.desk.settings import Settings
from deskgraph.service.channel import Destination

BATCH = 100
_KINDS = ("message", "escalation", "pause", "release", "close")
_BEHIND = "SELECT number, id, announced FROM threads WHERE announced < seq AND number > ? ORDER BY number LIMIT ?"
log = logging.getLogger("deskgraph")


def destinations(settings: Settings) -> list[Destination]:
    """Those that the desk has. Raises `BadInput` naming a secret that is missing or malformed."""
    webhooks = [Webhook(name, webhook, settings.name) for name, webhook in settings.webhooks.items()]
    return [*webhooks, *([Chatwoot(settings.chatwoot)] if settings.chatwoot else [])]


async def catch_up(db: Database, to: Sequence[Destination]) -> None:
    """With no destination it only moves the cursors, so that one added later is not told the past."""
    after: int | None = 0
    while after is not None and await db.read(Tx.value, _BEHIND, after, 1):
        after = await db.write(_announce_batch, to, after)


async def give_up_old(db: Database) -> None:
    if count := await db.write(outbox.expire):
        log.error("Deliveries were still unmade after three days, and are given up.", extra={"count": count})


def _announce_batch(tx: Tx, to: Sequence[Destination], after: int) -> int | None:
    """Returns where the next batch starts, if there may be one. A thread that a turn has locked waits a round."""
    if not (behind := tx.rows(_BEHIND + outbox.unless_locked(tx), after, BATCH)):
        return None
    for _, thread_id, announced in behind if to else []:
        _announce(tx, threads.get(tx, thread_id), announced, to)
    numbers: list[int] = [number for number, _, _ in behind]
    tx.run(f"UPDATE threads SET announced = seq WHERE number IN ({marks(numbers)})", *numbers)
    return numbers[-1] if len(numbers) == BATCH else None


def _announce(tx: Tx, thread: threads.Thread, announced: int, to: Sequence[Destination]) -> None:
    if thread.parent:
        return
    steps = journal.read(tx, thread.id, after=max(announced, thread.imported), kinds=_KINDS)
    for step in [step for step in steps if step.at > tx.now - outbox.LIFETIME]:
        for destination in to:
            for payload in destination.payloads(tx, thread, step):
                outbox.add(tx, thread.id, destination.name, json.dumps(payload, separators=(",", ":")), step.at)
