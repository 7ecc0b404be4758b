"""The gaps in the help centre: searches that found no article to answer with."""

from typing import NamedTuple

from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import ToolStep


class UnansweredSearch(NamedTuple):
    query: str
    thread_id: str
    at: float


def add(tx: Tx, thread_id: str, search: ToolStep) -> None:
    """Store a search that found no answer."""
    tx.run("INSERT INTO gaps VALUES (?, ?, ?, ?)", thread_id, search.seq, search.at, search.args.get("query", ""))


def between(tx: Tx, since: float, until: float, limit: int) -> list[UnansweredSearch]:
    """Read the unanswered searches of a period, newest first."""
    select = "SELECT question, thread_id, at FROM gaps WHERE at >= ? AND at <= ? ORDER BY at DESC LIMIT ?"
    return [UnansweredSearch(*row) for row in tx.rows(select, since, until, limit)]
