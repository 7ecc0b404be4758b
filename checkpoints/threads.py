"""A thread's row: where it stands now. It follows from the steps, and `Thread.after` is the whole status table."""

import json
from dataclasses import dataclass, fields, replace
from typing import Any

from deskgraph.checkpoints.database import Row, Tx
from deskgraph.core.errors import NotFound
from deskgraph.core.steps import Json, Step
from deskgraph.core.text import shorten
from deskgraph.desk.definition import HUMAN


@dataclass(frozen=True, slots=True)
class Thread:
    id: str
    number: int = 0
    created_at: float = 0.0
    updated_at: float = 0.0
    seq: int = 0  # of its last step
    owner: str = ""
    status: str = "open"
    customer_id: str | None = None
    operator: str | None = None
    operator_at: float | None = None  # when that operator last acted
    escalation: Json | None = None
    reason: str | None = None  # of its latest escalation, kept for searches
    approvals: list[Json] | None = None
    waiting_since: float | None = None
    reminded: int = 0  # whether the customer has been told that nobody is free
    subject: str = ""
    desk: str | None = None  # the version that ran last
    parent: str | None = None  # set on a fork
    imported: int = 0  # how many of its steps happened somewhere else

    @property
    def approval(self) -> Json | None:
        """The one that operators are shown."""
        return self.approvals[0] if self.approvals and self.status == "approval" else None

    def after(self, step: Step) -> "Thread":
        return replace(self, seq=step.seq, updated_at=step.at, **self._changes(step))

    def _changes(self, step: Step) -> dict[str, Any]:
        waiting = {"waiting_since": self.waiting_since or step.at, "operator": None, "operator_at": None}
        settled = {"waiting_since": None, "reminded": 0, "operator": None, "operator_at": None, "escalation": None}
        match step.kind:
            case "open":
                return {"status": "open", "owner": step["owner"]}
            case "customer":
                return {"customer_id": step["customer_id"]}
            case "desk":
                return {"desk": step["version"]}
            case "message" if step["role"] == "customer":
                return {"subject": self.subject or shorten(step["text"], 120)}
            case "message" if step["role"] == "operator":
                return {"operator_at": step.at if self.operator else None}
            case "message" if step.get("reminder"):
                return {"reminded": 1}
            case "handoff":
                return {"owner": step["to"]}
            case "approval":
                return {"approvals": [*(self.approvals or []), {key: step[key] for key in ("id", "tool", "args")}]}
            case "pause":
                return waiting | {"status": "approval"}
            case "decision":
                left = [approval for approval in self.approvals or [] if approval["id"] != step["id"]]
                return settled | {"status": "open", "approvals": left or None}
            case "escalation":
                escalation = {"reason": step["reason"], "brief": step["brief"]}
                why = {"escalation": escalation, "reason": step["reason"], "approvals": None}
                return waiting | why | {"status": "waiting", "owner": HUMAN}
            case "claim":
                held = {"operator": step["operator"], "operator_at": step.at, "waiting_since": None}
                return held | {"status": "claimed", "owner": HUMAN}
            case "unclaim":
                return waiting | {"status": "waiting"}
            case "release":
                return settled | {"status": "open", "owner": step["to"]}
            case "close":
                return settled | {"status": "closed", "owner": step["owner"], "approvals": None}
        return {}


_NAMES = [field.name for field in fields(Thread)]
_AS_JSON = ("escalation", "approvals")
COLUMNS = ", ".join(f"threads.{name}" for name in _NAMES)


def from_row(row: Row) -> Thread:
    values = dict(zip(_NAMES, row, strict=True))
    return Thread(**values | {name: json.loads(values[name]) for name in _AS_JSON if values[name]})


def find(tx: Tx, thread_id: str, *, lock: bool = False) -> Thread | None:
    """With `lock`, nobody else changes the thread until this transaction ends."""
    rows = tx.rows(f"SELECT {COLUMNS} FROM threads WHERE id = ?{tx.for_update if lock else ''}", thread_id)
    return from_row(rows[0]) if rows else None


def get(tx: Tx, thread_id: str, *, lock: bool = False) -> Thread:
    if thread := find(tx, thread_id, lock=lock):
        return thread
    raise NotFound(f'There is no thread "{thread_id}".')


def get_or_create(tx: Tx, thread_id: str) -> Thread:
    """Locked, like `find`. A new one has no steps yet."""
    while not (thread := find(tx, thread_id, lock=True)):
        insert = "INSERT INTO threads (id, created_at, updated_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        tx.run(insert, thread_id, tx.now, tx.now)
    return thread


def save(tx: Tx, old: Thread, new: Thread) -> Thread:
    changed = {name: getattr(new, name) for name in _NAMES if getattr(new, name) != getattr(old, name)}
    changed |= {name: json.dumps(changed[name]) for name in _AS_JSON if changed.get(name)}
    if changed:
        tx.run(f"UPDATE threads SET {' = ?, '.join(changed)} = ? WHERE id = ?", *changed.values(), new.id)
    return new


def delete(tx: Tx, thread_id: str, *, with_forks: bool = True) -> None:
    """With its checkpoint, and every row that names it."""
    tx.run("DELETE FROM threads WHERE id = ?", thread_id)
    tx.saver().delete_thread(thread_id)
    for (fork,) in tx.rows("SELECT id FROM threads WHERE parent = ?", thread_id) if with_forks else []:
        delete(tx, fork)
