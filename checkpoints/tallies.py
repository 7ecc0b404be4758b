"""Hourly counts of what happened, for the console's statistics and for Prometheus. They hold nobody's words."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import (
    DecisionStep,
    EscalationStep,
    HandoffStep,
    MessageStep,
    ModelStep,
    OutageStep,
    PauseStep,
    RatingStep,
    Step,
    ToolStep,
    WrapUpStep,
)

# The upper ends of the histograms' buckets, in seconds.
MODEL_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)
REPLY_SECONDS = (60, 300, 900, 3600, 14_400, 86_400)


@dataclass(frozen=True)
class Tally:
    """An amount that was counted under a name and its labels, in one hour."""

    hour: int  # Hours since 1970.
    name: str
    labels: tuple[str, ...]
    amount: float


class _Count(NamedTuple):
    name: str
    labels: tuple[str, ...] = ()
    amount: float = 1


def hour_of(seconds: float) -> int:
    return int(seconds // 3600)


def count(tx: Tx, thread: Thread, steps: Sequence[Step]) -> Iterator[Tally]:
    """Yield what a thread's new steps add to the tallies."""
    first_hour = hour_of(thread.created_at)
    for step in steps:
        for name, labels, amount in _counts(step):
            yield Tally(hour_of(step.at), name, labels, amount)
        # These two go to the thread's first hour, so that one is a share of the other in any period.
        if step.seq == 1:
            yield Tally(first_hour, "threads", (), 1)
        if _needs_person(step) and not thread.imported and step.seq == _first_need_of_a_person(tx, thread.id):
            yield Tally(first_hour, "threads_with_person", (), 1)


def _needs_person(step: Step) -> bool:
    return isinstance(step, EscalationStep) or (isinstance(step, PauseStep) and step.waits_for == "operator")


def _first_need_of_a_person(tx: Tx, thread_id: str) -> int:
    return next(
        step.seq for step in journal.read(tx, thread_id, kinds=[EscalationStep, PauseStep]) if _needs_person(step)
    )


def _counts(step: Step) -> Iterator[_Count]:
    match step:
        case MessageStep(role="customer"):
            yield _Count("turns")
        case MessageStep() if step.waited is not None:
            yield _Count("first_replies", (_bucket(step.waited, REPLY_SECONDS),))
            yield _Count("first_reply_seconds", amount=step.waited)
        case ModelStep():
            yield from _model_counts(step)
        case OutageStep():
            yield from (_Count("model_errors", (cause,)) for cause in step.failures)
        case ToolStep():
            yield _Count("tool_calls", ("error" if step.error else "ok",))
        case HandoffStep():
            yield _Count("handoffs", (step.from_, step.to))
        case EscalationStep():
            yield _Count("escalations", (step.reason,))
        case DecisionStep():
            yield _Count("decisions", ("approved" if step.approve else "declined",))
        case RatingStep():
            yield _Count("ratings", (step.rating,))
            if step.was:
                yield _Count("ratings", (step.was,), -1)
        case WrapUpStep(output=list(tags)):
            yield from (_Count("tags", (step.stage, tag)) for tag in tags)
        case WrapUpStep(output=int(score)):
            yield _Count("scores", (step.stage, str(score)))


def _model_counts(step: ModelStep) -> Iterator[_Count]:
    seconds = (step.ms or 0) / 1000
    yield _Count("model_calls", (step.agent, step.model, _bucket(seconds, MODEL_SECONDS)))
    yield _Count("model_seconds", (step.agent, step.model), seconds)
    for cause in step.failures:
        yield _Count("model_errors", (cause,))
    for kind, tokens in step.usage.items():
        yield _Count("tokens", (step.agent, step.model, kind), tokens)


def _bucket(value: float, ends: Sequence[float]) -> str:
    return next((str(end) for end in ends if value <= end), "+Inf")


def add(tx: Tx, tallies: Sequence[Tally]) -> None:
    """Add these amounts to the stored ones."""
    sums: dict[tuple[int, str, str], float] = defaultdict(float)
    for tally in tallies:
        sums[tally.hour, tally.name, json.dumps(tally.labels)] += tally.amount
    # Every process writes the rows in the same order, so that replicas cannot deadlock.
    tx.many(
        "INSERT INTO tallies VALUES (?, ?, ?, ?)"
        " ON CONFLICT (hour, name, label) DO UPDATE SET amount = tallies.amount + excluded.amount",
        [(*key, amount) for key, amount in sorted(sums.items())],
    )


def between(tx: Tx, since: float, until: float) -> list[Tally]:
    """Read the tallies of every hour that a period touches, oldest first."""
    select = "SELECT hour, name, label, amount FROM tallies WHERE hour >= ? AND hour <= ? ORDER BY hour"
    rows = tx.rows(select, hour_of(since), hour_of(until))
    return [Tally(hour, name, tuple(json.loads(label)), amount) for hour, name, label, amount in rows]


def totals(tx: Tx) -> Mapping[str, Mapping[tuple[str, ...], float]]:
    """Add up all hours. Returns the amounts by name, and then by labels."""
    found: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    select = "SELECT name, label, sum(amount) FROM tallies GROUP BY name, label ORDER BY name, label"
    for name, label, amount in tx.rows(select):
        found[name][tuple(json.loads(label))] = amount
    return found
