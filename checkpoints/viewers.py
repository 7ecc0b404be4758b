"""Who has each thread open in the console just now, whichever process serves them."""

from deskgraph.checkpoints.database import Tx

LIFETIME = 40.0  # Seconds. A row outlasts its console by this long if that console's process dies.


def renew(tx: Tx, console: str, thread_id: str, operator: str) -> None:
    """Note that an operator is looking at a thread, if it exists."""
    leave(tx, console)
    insert = "INSERT INTO viewers SELECT ?, id, ?, ? FROM threads WHERE id = ?"
    tx.run(insert, console, operator, tx.now + LIFETIME, thread_id)


def leave(tx: Tx, console: str) -> None:
    """Note that a console has stopped looking."""
    tx.run("DELETE FROM viewers WHERE console = ?", console)


def by_thread(tx: Tx) -> dict[str, list[str]]:
    """Return the operators who are looking at each thread."""
    select = "SELECT DISTINCT thread_id, operator FROM viewers WHERE expires_at > ? ORDER BY thread_id, operator"
    found: dict[str, list[str]] = {}
    for thread_id, operator in tx.rows(select, tx.now):
        found.setdefault(thread_id, []).append(operator)
    return found


def forget_expired(tx: Tx) -> None:
    """Delete the rows that dead processes have left."""
    tx.run("DELETE FROM viewers WHERE expires_at < ?", tx.now)
