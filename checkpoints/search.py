"""Finds threads: the inbox, and searches by field and by word, each from an index."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from deskgraph.checkpoints import threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import COLUMNS, Thread

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
MAX_WORDS = 8


@dataclass(frozen=True)
class Filter:
    """Every field that is set must match. Times are of a thread's start, in seconds since 1970."""

    text: str | None = None
    customer_id: str | None = None
    owner: str | None = None
    status: str | None = None
    reason: str | None = None
    since: float | None = None
    until: float | None = None


def words(text: str) -> set[str]:
    """What a text is found by: its words, and single characters and pairs where a script has no spaces."""
    found: set[str] = set()
    for word in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        found |= {*word[0], *map("".join, zip(word[0], word[0][1:], strict=False))} if word[1] else {word[0][:40]}
    return found


def index(tx: Tx, thread: Thread, text: str) -> None:
    tx.many("INSERT INTO words VALUES (?, ?) ON CONFLICT DO NOTHING", [(word, thread.number) for word in words(text)])


def inbox(tx: Tx, limit: int) -> list[Thread]:
    """Those that wait for a person or an approval, longest wait first."""
    select = f"SELECT {COLUMNS} FROM threads WHERE waiting_since IS NOT NULL AND coalesce(parent, '') = ''"
    return [threads.from_row(row) for row in tx.rows(f"{select} ORDER BY waiting_since LIMIT ?", limit)]


def find(tx: Tx, wanted: Filter, limit: int, before: int | None = None) -> list[Thread]:
    """Newest first. `before` is the `number` of the last thread of the page before."""
    source, order = "threads", "threads.number"
    conditions: list[tuple[str, Any]] = [
        ("customer_id = ?", wanted.customer_id),
        ("owner = ?", wanted.owner),
        ("status = ?", wanted.status),
        ("reason = ?", wanted.reason),
        ("created_at >= ?", wanted.since),
        ("created_at < ?", wanted.until),
    ]
    if wanted.text and wanted.text.strip():
        if not (asked := sorted(words(wanted.text), key=len, reverse=True)[:MAX_WORDS]):
            return []
        # Walk the rarest word's threads, newest first, and stop when the page is full.
        sample = "SELECT count(*) FROM (SELECT 1 FROM words WHERE word = ? LIMIT 500) AS sample"
        rarest, *others = sorted(asked, key=lambda word: tx.value(sample, word)) if len(asked) > 1 else asked
        source, order = "words CROSS JOIN threads", "words.thread"
        conditions.append(("threads.number = words.thread AND words.word = ?", rarest))
        also = "EXISTS (SELECT 1 FROM words AS also WHERE also.thread = words.thread AND also.word = ?)"
        conditions += [(also, word) for word in others]
    given = [(sql, value) for sql, value in conditions if value not in (None, "")]
    given.append((f"{order} < ?", before or 1 << 62))
    where, values = zip(*given, strict=True)
    select = f"SELECT {COLUMNS} FROM {source} WHERE {' AND '.join(where)} ORDER BY {order} DESC LIMIT ?"
    return [threads.from_row(row) for row in tx.rows(select, *values, limit)]
