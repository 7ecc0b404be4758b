"""The worker processes that serve the desk, and the reloads that they are asked for.

An idle worker writes nothing. One that has died is noticed at the next reload, by its silence.
"""

from typing import NamedTuple

from deskgraph.checkpoints.database import Tx

LONGEST_SILENCE = 10.0  # Seconds, from a request or from the worker's last sign of life.


class WorkerRow(NamedTuple):
    id: str
    reload: int  # The number of the last reload that it has dealt with.
    version: str  # The version of the desk that it serves.
    canary: str | None
    problem: str  # Why it refused that reload, if it did.


def last_reload(tx: Tx) -> int:
    """Return the number of the reload that was asked for last."""
    return int(tx.value("SELECT number FROM last_reload"))


def last_reload_before(tx: Tx, seconds_ago: float) -> int:
    """Return a number that is below `last_reload` if a reload has been asked for within these last seconds."""
    number, at = tx.rows("SELECT number, at FROM last_reload")[0]
    return int(number - 1 if at > tx.now - seconds_ago else number)


def ask_for_reload(tx: Tx) -> int:
    """Ask every worker to reload, and return the number of the request."""
    tx.run("UPDATE workers SET seen_at = ? WHERE reload = (SELECT number FROM last_reload)", tx.now)
    return int(tx.value("UPDATE last_reload SET number = number + 1, at = ? RETURNING number", tx.now))


def report(tx: Tx, worker: WorkerRow) -> None:
    """Store where a worker stands, which is also its sign of life."""
    leave(tx, worker.id)
    tx.run("INSERT INTO workers VALUES (?, ?, ?, ?, ?, ?)", *worker, tx.now)


def leave(tx: Tx, worker_id: str) -> None:
    """Remove a worker that is stopping."""
    tx.run("DELETE FROM workers WHERE id = ?", worker_id)


def living(tx: Tx, reload: int) -> list[WorkerRow]:
    """Read the workers that have dealt with a reload, and those that may still do so."""
    select = "SELECT id, reload, version, canary, problem FROM workers WHERE reload >= ? OR seen_at > ? ORDER BY id"
    return [WorkerRow(*row) for row in tx.rows(select, reload, tx.now - LONGEST_SILENCE)]


def forget_dead(tx: Tx, reload: int) -> None:
    """Remove the workers that have stayed silent about a reload."""
    tx.run("DELETE FROM workers WHERE reload < ? AND seen_at <= ?", reload, tx.now - LONGEST_SILENCE)
