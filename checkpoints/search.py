"""Finds threads: the inbox, and searches by field and by word, each from an index."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from deskgraph.checkpoints import threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import COLUMNS, Thread
from deskgraph.core.filters import Filter

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
MAX_WORDS = 8
_FIELDS = ("customer_id", "owner", "status", "reason")
_SAMPLE = 200
_IN_INBOX = "waiting_since IS NOT NULL AND coalesce(parent, '') = ''"


class InboxPart(NamedTuple):
    """The threads in the inbox that have one status."""

    status: str
    threads: int
    longest_wait: float  # Seconds.


def words(text: str) -> set[str]:
    """Return the words that a text is found by. A script without spaces is found by its characters and their pairs."""
    found: set[str] = set()
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        unspaced = match[1]
        if unspaced:
            found.update(unspaced)
            found.update(first + second for first, second in pairwise(unspaced))
        else:
            found.add(match[0][:40])
    return found


def index(tx: Tx, thread: Thread, text: str) -> None:
    """Add a text's words to those that a thread is found by."""
    tx.many("INSERT INTO words VALUES (?, ?) ON CONFLICT DO NOTHING", [(word, thread.number) for word in words(text)])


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

    It walks the index of the rarest word or field, checks the others thread by thread, and stops at a full page.
    """
    text = wanted.text or ""
    longest_words = sorted(words(text), key=len, reverse=True)[:MAX_WORDS]
    if text.strip() and not longest_words:
        return []
    terms = [_Term(name, getattr(wanted, name)) for name in _FIELDS if getattr(wanted, name)]
    terms += [_Term("word", word) for word in longest_words]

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
        terms.sort(key=lambda term: term.density(tx, first, last))
    rarest = terms[:1]
    others = terms[1:]
    lead = rarest[0].threads if rarest else "SELECT number AS thread FROM threads"
    where = ["threads.number = lead.thread", "lead.thread BETWEEN ? AND ?", "created_at + 0 >= ?", "created_at + 0 < ?"]
    where += [term.check for term in others]
    select = f"SELECT {COLUMNS} FROM ({lead}) AS lead CROSS JOIN threads WHERE {' AND '.join(where)}"
    values = [*(term.value for term in rarest), first, last, since, until, *(term.value for term in others), limit]
    return [threads.from_row(row) for row in tx.rows(f"{select} ORDER BY lead.thread DESC LIMIT ?", *values)]


@dataclass(frozen=True)
class _Term:
    """A word that a thread must hold, or the value of one of its columns."""

    name: str
    value: str

    @property
    def threads(self) -> str:
        """Write the query for the numbers of the threads that match."""
        if self.name == "word":
            return "SELECT thread FROM words WHERE word = ?"
        return f"SELECT number AS thread FROM threads WHERE {self.name} = ?"

    @property
    def check(self) -> str:
        """Write the condition that one thread matches."""
        if self.name == "word":
            return "EXISTS (SELECT 1 FROM words WHERE words.thread = lead.thread AND words.word = ?)"
        return f"threads.{self.name} = ?"

    def density(self, tx: Tx, first: int, last: int) -> tuple[int, int]:
        """Return a key that sorts the rarest term first: the size of a sample of its threads, and the oldest one."""
        sample = f"SELECT thread FROM ({self.threads}) AS found WHERE thread BETWEEN ? AND ? ORDER BY thread DESC"
        select = f"SELECT count(*), min(thread) FROM ({sample} LIMIT {_SAMPLE}) AS sample"
        count, oldest = tx.rows(select, self.value, first, last)[0]
        return count, oldest or 0
