"""Counts by the hour of what happened, for the console's figures and for Prometheus. They hold no one's words."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Step

MODEL_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)  # the buckets' upper ends
REPLY_SECONDS = (60, 300, 900, 3600, 14_400, 86_400)
_PERSON = ("escalation", "pause")


@dataclass(frozen=True)
class Tally:
    hour: int  # since 1970
    name: str
    labels: tuple[str, ...]
    amount: float


Count = tuple[str, tuple[str, ...], float]


def count(tx: Tx, thread: Thread, steps: Sequence[Step]) -> dict[tuple[int, str, str], float]:
    """What these new steps add. A fork's and an import's count for nothing."""
    sums: dict[tuple[int, str, str], float] = defaultdict(float)
    for step in steps:
        if thread.parent or step.seq <= thread.imported:
            continue
        for name, labels, amount in _counts(step):
            sums[int(step.at // 3600), name, json.dumps(labels)] += amount
        # These two go to the thread's first hour, so that one is a share of the other in any period.
        if step.seq == 1:
            sums[int(thread.created_at // 3600), "threads", "[]"] += 1
        if step.kind in _PERSON and not thread.imported:
            earlier = "SELECT 1 FROM steps WHERE thread_id = ? AND seq < ? AND kind IN (?, ?) LIMIT 1"
            if not tx.value(earlier, thread.id, step.seq, *_PERSON):
                sums[int(thread.created_at // 3600), "threads_with_person", "[]"] += 1
        if step.kind == "tool" and step.get("unanswered"):
            tx.run("INSERT INTO gaps VALUES (?, ?, ?, ?)", thread.id, step.seq, step.at, step["args"].get("query", ""))
    return sums


def _counts(step: Step) -> Iterator[Count]:
    match step.kind:
        case "message" if step.from_customer:
            yield "turns", (), 1
        case "message" if "waited" in step.data:
            yield "first_replies", (_bucket(step["waited"], REPLY_SECONDS),), 1
            yield "first_reply_seconds", (), step["waited"]
        case "handoff":
            yield "handoffs", (step["from"], step["to"]), 1
        case "escalation":
            yield "escalations", (step["reason"],), 1
        case "decision":
            yield "decisions", ("approved" if step["approve"] else "declined",), 1
        case "tool":
            yield "tool_calls", ("error" if step.get("error") else "ok",), 1
        case "rating":
            yield "ratings", (step["rating"],), 1
            if step.get("was"):
                yield "ratings", (step["was"],), -1
        case "wrap_up" if "output" in step.data:
            if isinstance(step["output"], list):
                yield from (("tags", (step["stage"], tag), 1) for tag in step["output"])
            elif isinstance(step["output"], int):
                yield "scores", (step["stage"], str(step["output"])), 1
        case "model" | "outage":
            yield from (("model_errors", (cause,), 1) for cause in step.get("failures", []))
    if step.kind == "model":
        who, seconds = (step["agent"], step["model"]), step.get("ms", 0) / 1000
        yield "model_calls", (*who, _bucket(seconds, MODEL_SECONDS)), 1
        yield "model_seconds", who, seconds
        yield from (("tokens", (*who, kind), amount) for kind, amount in step.get("usage", {}).items())


def _bucket(value: float, ends: Sequence[float]) -> str:
    return next((str(end) for end in ends if value <= end), "+Inf")


def add(tx: Tx, sums: dict[tuple[int, str, str], float]) -> None:
    tx.many(
        "INSERT INTO tallies VALUES (?, ?, ?, ?)"
        " ON CONFLICT (hour, name, label) DO UPDATE SET amount = tallies.amount + excluded.amount",
        [(*key, amount) for key, amount in sorted(sums.items())],  # one order, so that replicas cannot deadlock
    )


def between(tx: Tx, since: float, until: float) -> list[Tally]:
    select = "SELECT hour, name, label, amount FROM tallies WHERE hour >= ? AND hour <= ? ORDER BY hour"
    rows = tx.rows(select, int(since // 3600), int(until // 3600))
    return [Tally(hour, name, tuple(json.loads(label)), amount) for hour, name, label, amount in rows]


def totals(tx: Tx) -> list[Tally]:
    rows = tx.rows("SELECT name, label, sum(amount) FROM tallies GROUP BY name, label ORDER BY name, label")
    return [Tally(0, name, tuple(json.loads(label)), amount) for name, label, amount in rows]
