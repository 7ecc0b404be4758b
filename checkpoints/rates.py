"""Counts what each address and thread has used in this minute or this day. Addresses are stored only as hashes."""

import hashlib

from deskgraph.checkpoints.database import Tx

MINUTE = 1
DAY = 24 * 60


def add(tx: Tx, who: str, amount: int, minutes: int) -> int:
    """Add to a count that starts again after this many minutes, and return the count."""
    last_minute = (int(tx.now // 60) // minutes + 1) * minutes - 1
    used: int = tx.value(
        "INSERT INTO rates VALUES (?, ?, ?) ON CONFLICT (who, minute) DO UPDATE SET used = rates.used + excluded.used"
        " RETURNING used",
        hashlib.sha256(f"{minutes} {who}".encode(errors="replace")).hexdigest(),
        last_minute,
        amount,
    )
    return used


def forget_past(tx: Tx) -> None:
    """Delete the counts whose minute or day is over."""
    tx.run("DELETE FROM rates WHERE minute < ?", int(tx.now // 60) - 1)
