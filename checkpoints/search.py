"""Finds threads: the inbox, and searches by field and by word, each from an index."""

import re
from collections.abc import Collection
from typing import NamedTuple

from deskgraph.checkpoints import threads, word_index
from deskgraph.checkpoints.database import Row, Tx, marks
from deskgraph.checkpoints.threads import COLUMNS, Thread
from deskgraph.checkpoints.word_index import Clause
from deskgraph.core.filters import Filter

_SAMPLE = 200
_WORDS_CHECK_COST = 30  # Checking one thread for words is this much dearer than for a field, so words rather lead.
_IN_INBOX = "waiting_since IS NOT NULL AND parent IS NULL"
_CLAIMED = "status = 'claimed' AND parent IS NULL"
# The console calls a customer who has not signed in by their thread's number.
_VISITOR = re.compile(r"\s*visitor\s*#?(\d{1,15})\s*", re.IGNORECASE)


class InboxPart(NamedTuple):
    """The threads in the inbox that have one status."""

    status: str
    threads: int
    longest_wait: float  # Seconds.


def inbox(tx: Tx, limit: int, queues: Collection[str] = (), *, but_not: Collection[str] = ()) -> list[Thread]:
    """Read the threads that wait for a person or an approval, longest wait first. With `queues`, only those in them."""
    among = _among_queues(queues, but_not)
    select = f"SELECT {COLUMNS} FROM threads WHERE {_IN_INBOX}{among.sql} ORDER BY waiting_since LIMIT ?"
    return [threads.from_row(row) for row in tx.rows(select, *among.values, limit)]


def claimed(tx: Tx, limit: int, operator: str) -> list[Thread]:
    """Read the threads that operators hold, this one's first."""
    select = f"SELECT {COLUMNS} FROM threads WHERE {_CLAIMED} ORDER BY operator <> ?, number DESC LIMIT ?"
    return [threads.from_row(row) for row in tx.rows(select, operator, limit)]


def inbox_version(tx: Tx) -> list[Row]:
    """Return a few sums, which differ whenever a thread in the inbox or with an operator has changed."""
    sums = "SELECT count(*), sum(seq), sum(number), max(updated_at) FROM threads WHERE"
    return [*tx.rows(f"{sums} {_IN_INBOX}"), *tx.rows(f"{sums} {_CLAIMED}")]


def newest_number(tx: Tx) -> int:
    """Return the `number` of the thread that began last."""
    return int(tx.value("SELECT max(number) FROM threads") or 0)


def overdue_by_queue(tx: Tx) -> dict[str, int]:
    """Count the threads whose first reply is overdue."""
    condition = "status IN ('waiting', 'approval', 'claimed') AND due_at < ? AND parent IS NULL"
    return dict(tx.rows(f"SELECT queue, count(*) FROM threads WHERE {condition} GROUP BY queue", tx.now))


def _among_queues(wanted: Collection[str], unwanted: Collection[str]) -> Clause:
    tests = {"IN": list(wanted), "NOT IN": list(unwanted)}
    sql = "".join(f" AND queue {test} ({marks(names)})" for test, names in tests.items() if names)
    return Clause(sql, [*wanted, *unwanted])


def inbox_parts(tx: Tx) -> list[InboxPart]:
    """Count the threads in the inbox, by status."""
    rows = tx.rows(f"SELECT status, count(*), min(waiting_since) FROM threads WHERE {_IN_INBOX} GROUP BY status")
    return [InboxPart(status, count, max(0, tx.now - since)) for status, count, since in rows]


def find(tx: Tx, wanted: Filter, limit: int, before: int | None = None) -> list[Thread]:
    """Find threads, newest first. `before` is the `number` of the last thread of the page before.

    It walks the index of the words or of the rarest field, checks the rest thread by thread, and stops at a full page.
    """
    terms = _field_terms(tx, wanted)
    with_words = None
    if visitor := _visitor_term(tx, wanted.text or ""):
        terms.append(visitor)
    elif wanted.text and wanted.text.strip():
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
    where += [] if wanted.forks else ["parent IS NULL"]
    where += [f"EXISTS (SELECT 1 FROM ({term.sql}) AS other WHERE other.thread = lead.thread)" for term in others]
    select = f"SELECT {COLUMNS} FROM ({lead.sql}) AS lead CROSS JOIN threads WHERE {' AND '.join(where)}"
    values = [*lead.values, first, last, since, until, *(value for term in others for value in term.values), limit]
    return [threads.from_row(row) for row in tx.rows(f"{select} ORDER BY lead.thread DESC LIMIT ?", *values)]


def troubled(tx: Tx, since: float, until: float, after: int, limit: int) -> list[Thread]:
    """Read the threads of a period that may have gone wrong, by rising `number` from `after` on. Forks are left out."""
    signs = [
        "reason IS NOT NULL",
        "imported > 0",  # Its searches are not among the gaps.
        "EXISTS (SELECT 1 FROM ratings WHERE thread = number AND rating = 'down')",
        "EXISTS (SELECT 1 FROM gaps WHERE thread_id = id)",
        "EXISTS (SELECT 1 FROM corrections WHERE thread_id = id)",
    ]
    in_period = "updated_at >= ? AND created_at + 0 <= ? AND parent IS NULL"
    select = f"SELECT {COLUMNS} FROM threads WHERE number > ? AND {in_period} AND ({' OR '.join(signs)})"
    return [threads.from_row(row) for row in tx.rows(f"{select} ORDER BY number LIMIT ?", after, since, until, limit)]


def _field_terms(tx: Tx, wanted: Filter) -> list[Clause]:
    """Write a query for the threads' numbers for each field that a search names."""
    columns = {"handled_by": wanted.owner, "status": wanted.status, "reason": wanted.reason, "variant": wanted.variant}
    terms = [_having(column, value) for column, value in columns.items() if value]
    if wanted.customer_id and wanted.customer_id.strip():
        terms.append(_customer_term(tx, wanted.customer_id))
    if wanted.rating:
        terms.append(Clause("SELECT DISTINCT thread FROM ratings WHERE rating = ?", [wanted.rating]))
    return terms


def _having(column: str, value: object) -> Clause:
    return Clause(f"SELECT number AS thread FROM threads WHERE {column} = ?", [value])


def _customer_term(tx: Tx, customer: str) -> Clause:
    """Find a customer in any letter case and spacing, unless one has exactly this id. Two ids may differ only so."""
    if tx.value("SELECT 1 FROM threads WHERE customer_id = ? LIMIT 1", customer):
        return _having("customer_id", customer)
    return _visitor_term(tx, customer) or _having("customer_key", threads.key_of(customer))


def _visitor_term(tx: Tx, text: str) -> Clause | None:
    """Find the thread that a name such as "Visitor 7" stands for, if there is one."""
    found = _VISITOR.fullmatch(text)
    is_visitor = "SELECT 1 FROM threads WHERE number = ? AND customer_id IS NULL"
    return _having("number", int(found[1])) if found and tx.value(is_visitor, int(found[1])) else None


def _sampled(tx: Tx, term: Clause, first: int, last: int) -> float:
    """Estimate how many threads in a range match a term, from the newest that do."""
    sample = f"SELECT thread FROM ({term.sql}) AS found WHERE thread BETWEEN ? AND ? ORDER BY thread DESC"
    select = f"SELECT count(*), min(thread), max(thread) FROM ({sample} LIMIT {_SAMPLE}) AS sample"
    count, oldest, newest = tx.rows(select, *term.values, first, last)[0]
    return float(count if count < _SAMPLE else count * (newest - first + 1) / (newest - oldest + 1))
