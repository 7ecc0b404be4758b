"""The journal: every step of every thread, only ever added to. It is the whole record, and the authority."""

import json
from collections.abc import Sequence
from typing import Any

from deskgraph.checkpoints import threads
from deskgraph.checkpoints.database import Tx, marks
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Step

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def append(tx: Tx, thread: Thread, steps: Sequence[Step]) -> Thread:
    """Number and store the steps, and return the thread as it stands after them. The caller has locked it."""
    after, rows = thread, []
    for step in steps:
        seq = step.seq or after.seq + 1
        step = Step(step.kind, step.data, step.path, step.turn or seq, seq, step.at or tx.now)
        rows.append((thread.id, seq, step.turn, step.path, step.kind, step.at, _encode(step.data)))
        after = after.after(step)
        if step.from_customer and step.get("message_id"):
            tx.run("INSERT INTO message_ids VALUES (?, ?, ?)", thread.id, step["message_id"], seq)
        if step.kind == "correction":
            upsert = "INSERT INTO corrections VALUES (?, ?, ?, ?) ON CONFLICT (thread_id, seq) DO UPDATE SET team = ?"
            tx.run(upsert, thread.id, step["message"], step["text"], step["team"], step["team"])
    tx.many("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    return threads.save(tx, thread, after)


def read(tx: Tx, thread_id: str, *, after: int = 0, kinds: Sequence[str] = (), limit: int = 1 << 30) -> list[Step]:
    """Oldest first."""
    of_kind = f"AND kind IN ({marks(kinds)})" if kinds else ""
    return _select(tx, thread_id, f"seq > ? {of_kind} ORDER BY seq LIMIT ?", after, *kinds, limit)


def latest(tx: Tx, thread_id: str, limit: int) -> list[Step]:
    return _select(tx, thread_id, "seq > 0 ORDER BY seq DESC LIMIT ?", limit)[::-1]


def of_turn(tx: Tx, thread_id: str, turn: int, kinds: Sequence[str]) -> list[Step]:
    condition = f"seq >= ? AND turn = ? AND kind IN ({marks(kinds)}) ORDER BY seq"
    return _select(tx, thread_id, condition, turn, turn, *kinds)


def at(tx: Tx, thread_id: str, seq: int) -> Step | None:
    return next(iter(_select(tx, thread_id, "seq = ?", seq)), None)


def with_message_id(tx: Tx, thread_id: str, message_id: str) -> Step | None:
    seq = tx.value("SELECT seq FROM message_ids WHERE thread_id = ? AND message_id = ?", thread_id, message_id)
    return at(tx, thread_id, seq) if seq else None


def _select(tx: Tx, thread_id: str, condition: str, *values: Any) -> list[Step]:
    select = f"SELECT kind, data, path, turn, seq, at FROM steps WHERE thread_id = ? AND {condition}"
    return [Step(kind, json.loads(data), *rest) for kind, data, *rest in tx.rows(select, thread_id, *values)]
