"""A write that leaves nothing behind, which shows whether the database has room."""

import secrets

from deskgraph.checkpoints.database import Tx


def write_and_delete(tx: Tx) -> None:
    """Store a row the size of the longest message, and delete it. It is random, so that it cannot be compressed."""
    filler = secrets.token_urlsafe(24_000)
    tx.run("INSERT INTO probes VALUES (?)", filler)
    tx.run("DELETE FROM probes WHERE filler = ?", filler)
