"""Turns new steps into parcels in the outbox. It runs apart from the turns, and offers each step exactly once."""

import json
import logging
from collections.abc import Mapping, Sequence

from deskgraph.checkpoints import journal, outbox, threads
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.outbox import Unannounced
from deskgraph.service.channel import ANNOUNCED_KINDS, Channel

BATCH = 100
log = logging.getLogger("deskgraph")


async def catch_up(db: Database, channels: Sequence[Channel]) -> None:
    """Offer the new steps to the channels. With none, it only marks them, so a later one is not told the past."""
    after: int | None = 0
    while after is not None:
        next_thread = await db.read(outbox.unannounced, after, 1)
        if not next_thread:  # The write lock is not taken when there is nothing to do.
            return
        after = await db.write(_announce_batch, channels, after)


async def give_up_old(db: Database, channels: Sequence[Channel]) -> None:
    """Remove the parcels that could not be delivered in time."""
    count = await db.write(_expire, {channel.name: channel for channel in channels})
    if count:
        log.error("Deliveries were still unmade after three days, and are given up.", extra={"count": count})


def _expire(tx: Tx, channels: Mapping[str, Channel]) -> int:
    parcels = outbox.expire(tx)
    for parcel in parcels:
        if parcel.destination in channels:
            channels[parcel.destination].give_up(tx, parcel, "three days of failed attempts")
    return len(parcels)


def _announce_batch(tx: Tx, channels: Sequence[Channel], after: int) -> int | None:
    """Announce the next threads. Returns the number after which the next batch starts, if there may be one."""
    batch = outbox.unannounced(tx, after, BATCH, lock=True)
    if not batch:
        return None
    if channels:
        for behind in batch:
            _announce(tx, behind, channels)
    outbox.mark_announced(tx, batch)
    return batch[-1].number if len(batch) == BATCH else None


def _announce(tx: Tx, behind: Unannounced, channels: Sequence[Channel]) -> None:
    thread = threads.get(tx, behind.thread_id)
    if thread.parent:  # A fork is a sandbox.
        return
    steps = journal.read(tx, thread.id, after=max(behind.announced, thread.imported), kinds=ANNOUNCED_KINDS)
    recent = [step for step in steps if step.at > tx.now - outbox.LIFETIME]
    for step in recent:
        for channel in channels:
            for payload in channel.payloads(tx, thread, step):
                outbox.add(tx, thread.id, channel.name, json.dumps(payload, separators=(",", ":")), step.at)
