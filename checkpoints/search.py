"""Finds threads: the inbox, and searches by field and by word, each from an index."""

from typing import NamedTuple

from deskgraph.checkpoints import threads, word_index
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import COLUMNS, Thread
from deskgraph.checkpoints.word_index import Clause
from deskgraph.core.filters import Filter

_FIELDS = ("customer_id", "owner", "status", "reason")
_SAMPLE = 200
_WORDS_CHECK_COST = 30  # Checking one thread for words is this much dearer than for a field, so words rather lead.
_IN_INBOX = "waiting_since IS NOT NULL AND coalesce(parent, '') = ''"


class InboxPart(NamedTuple):
    """The threads in the inbox that have one status."""

    status: str
    threads: int
    longest_wait: float  # Seconds.


def inbox(tx: Tx, limit: int) -> list[Thread]:
    """Read the threads that wait for a person or an approval, longest wait first."""
    select = f"SELECT {COLUMNS} FROM threads WHERE {_IN_INBOX} ORDER BY waiting_since LIMIT ?"
    return [threads.from_row(row) for row in tx.rows(select, limit)]


def inbox_parts(tx: Tx) -> list[InboxPart]:
    """Count the threads in the inbox, by status."""
    rows = tx.rows(f"SELECT status, count(*), min(waiting_since) FROM threads WHERE {_IN_INBOX} GROUP BY status")
    return [InboxPart(status, count, max(0, tx.now - since)) for status, count, since in rows]


def find(tx: Tx, wanted: Filter, limit: int, before: int | None = None) -> list[Thread]:
    """Find threads, newest first. `before` is the `number` of the last thread of the page before.

    It walks the index of the words or of the rarest field, checks the rest thread by thread, and stops at a full page.
    """
    fields = {name: getattr(wanted, name) for name in _FIELDS if getattr(wanted, name)}
    terms = [Clause(f"SELECT number AS thread FROM threads WHERE {name} = ?", [fields[name]]) for name in fields]
    with_words = None
    if wanted.text and wanted.text.strip():
        with_words = word_index.holding(tx, wanted.text)
        if not with_words:
            return []
        terms.append(with_words)

    since = -1e18 if wanted.since is None else wanted.since
    until = 1e18 if wanted.until is None else wanted.until
    first = 0
    last = (before or 1 << 62) - 1
    if wanted.since is not None or wanted.until is not None:
        # An imported thread has an old start and a new number, so the period's numbers have to be looked up.
        # Here and below, `+ 0` keeps the database from choosing the wrong index.
        span = "SELECT min(number + 0), max(number + 0) FROM threads WHERE created_at >= ? AND created_at < ?"
        lowest, highest = tx.rows(span, since, until)[0]
        first = lowest or 0
        last = min(last, highest or 0)

    if len(terms) > 1:
        terms.sort(key=lambda term: _sampled(tx, term, first, last) / (_WORDS_CHECK_COST if term is with_words else 1))
    lead, *others = terms or [Clause("SELECT number AS thread FROM threads", [])]
    where = ["threads.number = lead.thread", "lead.thread BETWEEN ? AND ?", "created_at + 0 >= ?", "created_at + 0 < ?"]
    where += [f"EXISTS (SELECT 1 FROM ({term.sql}) AS other WHERE other.thread = lead.thread)" for term in others]
    select = f"SELECT {COLUMNS} FROM ({lead.sql}) AS lead CROSS JOIN threads WHERE {' AND '.join(where)}"
    values = [*lead.values, first, last, since, until, *(value for term in others for value in term.values), limit]
    return [threads.from_row(row) for row in tx.rows(f"{select} ORDER BY lead.thread DESC LIMIT ?", *values)]


def _sampled(tx: Tx, term: Clause, first: int, last: int) -> float:
    """Estimate how many threads in a range match a term, from the newest that do."""
    sample = f"SELECT thread FROM ({term.sql}) AS found WHERE thread BETWEEN ? AND ? ORDER BY thread DESC"
    select = f"SELECT count(*), min(thread), max(thread) FROM ({sample} LIMIT {_SAMPLE}) AS sample"
    count, oldest, newest = tx.rows(select, *term.values, first, last)[0]
    return float(count if count < _SAMPLE else count * (newest - first + 1) / (newest - oldest + 1))
