"""The outbox: what other services are still to be told. Each thread's parcels reach each destination in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deskgraph.checkpoints import tallies
from deskgraph.checkpoints.attachments import StoredFile
from deskgraph.checkpoints.database import Tx, marks
from deskgraph.checkpoints.tallies import Tally

LIFETIME = 3 * 86_400  # A parcel is given up this many seconds after its step.
# The parcels that are due and are the first of their thread.
_DUE = (
    "SELECT number, thread_id, destination, payload, attempts + 1 FROM outbox WHERE destination = ? AND due_at <= ?"
    " AND NOT EXISTS (SELECT 1 FROM outbox AS earlier WHERE earlier.thread_id = outbox.thread_id"
    " AND earlier.destination = outbox.destination AND earlier.number < outbox.number) ORDER BY due_at LIMIT ?"
)


@dataclass(frozen=True)
class Parcel:
    """One payload that is to be delivered. `destination` is the name of its channel."""

    number: int
    thread_id: str
    destination: str
    payload: str
    attempt: int
    files: Sequence[StoredFile] = ()  # A channel's `prepare` reads those that go with it.


@dataclass(frozen=True)
class Backlog:
    """What is still to be delivered to one channel."""

    destination: str
    parcels: int
    oldest_seconds: float


class Unannounced(NamedTuple):
    """A thread with steps that no channel has been offered yet."""

    number: int
    thread_id: str
    announced: int  # The `seq` of the last step that they have been offered.


def unannounced(tx: Tx, after: int, limit: int, *, lock: bool = False) -> list[Unannounced]:
    """Read the next threads that have new steps, by number. With `lock`, those that a turn has locked are left out."""
    select = "SELECT number, id, announced FROM threads WHERE announced < seq AND number > ? ORDER BY number LIMIT ?"
    locking = tx.skip_locked if lock else ""
    return [Unannounced(*row) for row in tx.rows(select + locking, after, limit)]


def mark_announced(tx: Tx, threads: Sequence[Unannounced]) -> None:
    """Record that every step of these threads has been offered to the channels."""
    numbers = [thread.number for thread in threads]
    tx.run(f"UPDATE threads SET announced = seq WHERE number IN ({marks(numbers)})", *numbers)


def last_announced(tx: Tx, thread_id: str) -> int:
    """Return the `seq` of the thread's last step that has been offered to the channels."""
    return int(tx.value("SELECT announced FROM threads WHERE id = ?", thread_id))


def add(tx: Tx, thread_id: str, destination: str, payload: str, at: float) -> None:
    """Store a parcel. The caller has locked the thread, so its parcels are numbered in the order of their commits."""
    insert = "INSERT INTO outbox (thread_id, destination, payload, at, due_at) VALUES (?, ?, ?, ?, ?)"
    tx.run(insert, thread_id, destination, payload, at, tx.now)


def has_due(tx: Tx, destination: str) -> bool:
    """Say whether a channel has a parcel that is due."""
    return bool(tx.value(_DUE, destination, tx.now, 1))


def take(tx: Tx, destination: str, limit: int, seconds: float) -> list[Parcel]:
    """Take parcels that are due, at most one for each thread. If the taker dies, they are due after `seconds`."""
    parcels = [Parcel(*row) for row in tx.rows(_DUE + tx.skip_locked, destination, tx.now, limit)]
    update = "UPDATE outbox SET attempts = ?, due_at = ? WHERE number = ?"
    tx.many(update, [(parcel.attempt, tx.now + seconds, parcel.number) for parcel in parcels])
    return parcels


def remove(tx: Tx, parcel: Parcel, outcome: str) -> None:
    """Remove a parcel, and count it as "delivered" or "dropped"."""
    tx.run("DELETE FROM outbox WHERE number = ?", parcel.number)
    _count(tx, [parcel.destination], outcome)


def hold(tx: Tx, parcel: Parcel, seconds: float) -> None:
    """Keep other processes off a parcel for this long, as it is still on its way."""
    update = "UPDATE outbox SET due_at = ? WHERE number = ? AND attempts = ?"
    tx.run(update, tx.now + seconds, parcel.number, parcel.attempt)


def put_back(tx: Tx, parcel: Parcel, seconds: float) -> None:
    """Delay a parcel that is not ready. This does not count as an attempt."""
    update = "UPDATE outbox SET due_at = ?, attempts = attempts - 1 WHERE number = ? AND attempts = ?"
    tx.run(update, tx.now + seconds, parcel.number, parcel.attempt)


def put_off(tx: Tx, parcel: Parcel, seconds: float) -> None:
    """Delay a parcel whose attempt has failed.

    Those behind it are delayed too, so that `take` need not walk past a dead channel's whole backlog.
    """
    still_ours = "SELECT 1 FROM outbox WHERE number = ? AND attempts = ?"
    if tx.value(still_ours + tx.for_update, parcel.number, parcel.attempt):
        update = "UPDATE outbox SET due_at = ? WHERE thread_id = ? AND destination = ?"
        tx.run(update, tx.now + seconds, parcel.thread_id, parcel.destination)
    _count(tx, [parcel.destination], "failed")


def expire(tx: Tx) -> list[Parcel]:
    """Give up the parcels that are too old, even those of a channel that the desk no longer has. Returns them."""
    delete = "DELETE FROM outbox WHERE at < ? RETURNING number, thread_id, destination, payload, attempts"
    parcels = [Parcel(*row) for row in tx.rows(delete, tx.now - LIFETIME)]
    _count(tx, [parcel.destination for parcel in parcels], "dropped")
    return parcels


def holds(tx: Tx, thread_id: str, destination: str) -> bool:
    """Say whether a channel has still to be told something about a thread."""
    return bool(
        tx.value("SELECT 1 FROM outbox WHERE thread_id = ? AND destination = ? LIMIT 1", thread_id, destination)
    )


def backlogs(tx: Tx) -> list[Backlog]:
    """Count each channel's parcels."""
    rows = tx.rows("SELECT destination, count(*), min(at) FROM outbox GROUP BY destination")
    return [Backlog(destination, parcels, max(0, tx.now - oldest)) for destination, parcels, oldest in rows]


def _count(tx: Tx, destinations: Sequence[str], outcome: str) -> None:
    quarter = tallies.quarter_of(tx.now)
    tallies.add(tx, [Tally(quarter, "deliveries", (destination, outcome), 1) for destination in destinations])
