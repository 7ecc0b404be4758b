"""The desk's statistics over a period, added up from the tallies."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field

from deskgraph.checkpoints import tallies
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.gaps import UnansweredSearch
from deskgraph.checkpoints.tallies import Tally
from deskgraph.core.errors import BadInput
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import QUARTER
from deskgraph.desk.settings import Price
from deskgraph.service.usage import Usage

MAX_DAYS = 400
Counts = dict[str, int]
_Sums = Mapping[tuple[str, ...], float]  # The amounts under one name, by their labels.


@dataclass(frozen=True)
class Period:
    """A span of time, in seconds since 1970."""

    since: float
    until: float

    def __post_init__(self) -> None:
        if self.until < self.since:
            raise BadInput("The period ends before it starts.")
        if self.until - self.since > MAX_DAYS * 86_400:
            raise BadInput(f"A period is at most {MAX_DAYS} days long. Choose a shorter one.")

    @classmethod
    def of(cls, since: float | None, until: float | None, usual_days: int) -> Self:
        """Make a period whose ends may be missing. It then ends now, and is as long as usual."""
        until = time.time() if until is None else until
        return cls(until - usual_days * 86_400 if since is None else since, until)


class Hour(BaseModel):
    """An hour, or a quarter of one."""

    start: int
    threads: int = Field(description="How many began in it.")
    with_person: int = Field(description="How many of those have had an escalation or an approval since.")


class Handoffs(BaseModel):
    source: str
    target: str
    count: int


class Wait(BaseModel):
    up_to: int | None = Field(description="Seconds. The last has no end.")
    count: int


class Statistics(BaseModel):
    """What happened at the desk in a period."""

    threads: int
    with_person: int
    hours: list[Hour] = Field(description="Those in which a thread began, by UTC's clock.")
    quarters: list[Hour] = Field(description="The same by the quarter of an hour, which adds up to any zone's days.")
    escalations: Counts
    handoffs: list[Handoffs]
    first_replies: list[Wait] = Field(description="From an escalation to a person's first reply.")
    mean_first_reply: float | None
    ratings: Counts
    decisions: Counts
    usage: dict[str, Usage]
    tags: dict[str, Counts] = Field(description="By the wrap-up's stage, as are the scores.")
    scores: dict[str, Counts]


class Gap(BaseModel):
    """A question that no article answered."""

    question: str
    count: int
    thread_id: str = Field(description="Where it was asked last.")
    at: float


def read_statistics(tx: Tx, period: Period, prices: Mapping[str, Price]) -> Statistics:
    """Add up the tallies of a period."""
    sums = tallies.totals(tx, period.since, period.until)
    begun = tallies.between(tx, period.since, period.until, ["threads", "threads_with_person"])
    waits = _counts(sums["first_replies"])
    handoffs = Counter(sums["handoffs"]).most_common()
    return Statistics(
        threads=int(sums["threads"].get((), 0)),
        with_person=int(sums["threads_with_person"].get((), 0)),
        hours=_threads_by_span(begun, 3600),
        quarters=_threads_by_span(begun, QUARTER),
        escalations=_counts(sums["escalations"]),
        handoffs=[Handoffs(source=source, target=target, count=int(count)) for (source, target), count in handoffs],
        first_replies=[
            *(Wait(up_to=end, count=waits.get(str(end), 0)) for end in tallies.REPLY_SECONDS),
            Wait(up_to=None, count=waits.get("+Inf", 0)),
        ],
        mean_first_reply=sums["first_reply_seconds"][()] / sum(waits.values()) if waits else None,
        ratings=_counts(sums["ratings"]),
        decisions=_counts(sums["decisions"]),
        usage=_usage(sums["model_calls"], sums["tokens"], prices),
        tags={stage: _counts(sums["tags"], stage) for stage, _ in sums["tags"]},
        scores={stage: _counts(sums["scores"], stage) for stage, _ in sums["scores"]},
    )


def _counts(sums: _Sums, *first_labels: str) -> Counts:
    """Return the amounts that have these first labels, by their last label, largest first."""
    amounts = {labels[-1]: int(amount) for labels, amount in sums.items() if labels[:-1] == first_labels and amount > 0}
    return dict(Counter(amounts).most_common())


def _threads_by_span(begun: Sequence[Tally], seconds: int) -> list[Hour]:
    spans: dict[int, Counter[str]] = defaultdict(Counter)
    for tally in begun:
        spans[tally.quarter * QUARTER // seconds * seconds][tally.name] += int(tally.amount)
    return [
        Hour(start=start, threads=counts["threads"], with_person=counts["threads_with_person"])
        for start, counts in spans.items()
    ]


def _usage(calls: _Sums, tokens: _Sums, prices: Mapping[str, Price]) -> dict[str, Usage]:
    by_agent: dict[str, Usage] = defaultdict(Usage)
    for (agent, *_), amount in calls.items():
        by_agent[agent].calls += int(amount)
    for agent, model in dict.fromkeys(labels[:2] for labels in tokens):
        spent = {kind: int(tokens.get((agent, model, kind), 0)) for kind in ("input", "output", "cached")}
        by_agent[agent].add(spent, prices.get(model))
    return dict(by_agent)


def group_gaps(searches: Sequence[UnansweredSearch]) -> list[Gap]:
    """Group searches, given newest first, that differ only in letter case and spacing. The most asked comes first."""
    by_wording: dict[str, Gap] = {}
    for search in searches:
        question = shorten(search.query, 300)
        wording = question.casefold().rstrip("?？.! ")
        if wording not in by_wording:
            by_wording[wording] = Gap(question=question, count=0, thread_id=search.thread_id, at=search.at)
        by_wording[wording].count += 1
    return sorted(by_wording.values(), key=lambda gap: -gap.count)
