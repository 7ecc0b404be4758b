"""Counts of what happened, for the console's statistics and for Prometheus. They hold nobody's words.

They are kept by the quarter of an hour, since every time zone's midnight falls on one.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx, marks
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
from deskgraph.core.vocabulary import END_OF_TIME, QUARTER

# The upper ends of the histograms' buckets, in seconds.
MODEL_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)
REPLY_SECONDS = (60, 300, 900, 3600, 14_400, 86_400)


@dataclass(frozen=True)
class Tally:
    """An amount that was counted under a name and its labels, in one quarter of an hour."""

    quarter: int  # Quarters of an hour since 1970.
    name: str
    labels: tuple[str, ...]
    amount: float


class _Count(NamedTuple):
    name: str
    labels: tuple[str, ...] = ()
    amount: float = 1


def quarter_of(seconds: float) -> int:
    return int(seconds // QUARTER)


def count(tx: Tx, thread: Thread, steps: Sequence[Step]) -> Iterator[Tally]:
    """Yield what a thread's new steps add to the tallies."""
    first_quarter = quarter_of(thread.created_at)
    for step in steps:
        for name, labels, amount in _counts(step):
            yield Tally(quarter_of(step.at), name, labels, amount)
        if isinstance(step, RatingStep) and step.was:
            yield from _rating_taken_back(tx, thread, step)
        # These two go to the thread's first quarter, so that one is a share of the other in any period.
        if step.seq == 1:
            yield Tally(first_quarter, "threads", (), 1)
        if not thread.imported and is_first_need_of_a_person(tx, thread, step):
            yield Tally(first_quarter, "threads_with_person", (), 1)


def _rating_taken_back(tx: Tx, thread: Thread, step: RatingStep) -> Iterator[Tally]:
    """Take the rating that a step replaces off the quarter in which it was counted."""
    ratings = journal.read_kind(tx, thread.id, RatingStep, after=thread.imported)
    earlier = [rating for rating in ratings if rating.message == step.message and rating.seq < step.seq]
    if earlier:
        yield Tally(quarter_of(earlier[-1].at), "ratings", (earlier[-1].rating,), -1)


def _needs_person(step: Step) -> bool:
    return isinstance(step, EscalationStep) or (isinstance(step, PauseStep) and step.waits_for == "operator")


def is_first_need_of_a_person(tx: Tx, thread: Thread, step: Step) -> bool:
    """Say whether a step is the thread's first escalation or approval."""
    if not _needs_person(step):
        return False
    needs = filter(_needs_person, journal.read(tx, thread.id, kinds=[EscalationStep, PauseStep]))
    return next(needs).seq == step.seq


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
        sums[tally.quarter, tally.name, json.dumps(tally.labels)] += tally.amount
    # Every process writes the rows in the same order, so that replicas cannot deadlock.
    tx.many(
        "INSERT INTO tallies VALUES (?, ?, ?, ?)"
        " ON CONFLICT (quarter, name, label) DO UPDATE SET amount = tallies.amount + excluded.amount",
        [(*key, amount) for key, amount in sorted(sums.items())],
    )


def between(tx: Tx, since: float, until: float, names: Sequence[str]) -> list[Tally]:
    """Read the tallies with these names, for every quarter that a period touches, oldest first."""
    select = f"SELECT * FROM tallies WHERE quarter >= ? AND quarter < ? AND name IN ({marks(names)}) ORDER BY quarter"
    rows = tx.rows(select, quarter_of(since), math.ceil(until / QUARTER), *names)
    return [Tally(quarter, name, tuple(json.loads(label)), amount) for quarter, name, label, amount in rows]


def totals(tx: Tx, since: float = 0, until: float = END_OF_TIME) -> Mapping[str, Mapping[tuple[str, ...], float]]:
    """Add up the quarters that a period touches. Returns the amounts by name, and then by labels."""
    found: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    select = "SELECT name, label, sum(amount) FROM tallies WHERE quarter >= ? AND quarter < ?"
    rows = tx.rows(f"{select} GROUP BY name, label ORDER BY name, label", quarter_of(since), math.ceil(until / QUARTER))
    for name, label, amount in rows:
        found[name][tuple(json.loads(label))] = amount
    return found
