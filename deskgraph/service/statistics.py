"""The desk's figures over a period, added up from the hourly tallies."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from deskgraph.checkpoints import indexer, tallies
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.tallies import Tally
from deskgraph.core.errors import BadInput
from deskgraph.core.text import shorten
from deskgraph.desk.settings import Price
from deskgraph.service.records import Usage

MAX_DAYS = 400
LATEST_GAPS = 10_000
Counts = dict[str, int]


@dataclass(frozen=True)
class Period:
    """In seconds since 1970."""

    since: float
    until: float

    def __post_init__(self) -> None:
        if self.until < self.since:
            raise BadInput("The period ends before it starts.")
        if self.until - self.since > MAX_DAYS * 86_400:
            raise BadInput(f"A period is at most {MAX_DAYS} days long. Choose a shorter one.")


class Hour(BaseModel):
    start: int
    threads: int = Field(description="How many began in this hour.")
    with_person: int = Field(description="How many of those have had an escalation or an approval since.")


class Handoffs(BaseModel):
    source: str
    target: str
    count: int


class Wait(BaseModel):
    up_to: int | None = Field(description="Seconds. The last has no end.")
    count: int


class Figures(BaseModel):
    threads: int
    with_person: int
    hours: list[Hour] = Field(description="Those in which a thread began.")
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
    question: str
    count: int
    thread_id: str = Field(description="Where it was asked last.")
    at: float


async def over(db: Database, period: Period, prices: Mapping[str, Price]) -> Figures:
    await indexer.catch_up(db)
    return await db.read(lambda tx: _add_up(tallies.between(tx, period.since, period.until), prices))


def _add_up(found: Sequence[Tally], prices: Mapping[str, Price]) -> Figures:
    sums: dict[str, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(float))
    for tally in found:
        sums[tally.name][tally.labels] += tally.amount

    def counts(name: str, *first: str) -> Counts:
        # A rating that was given before the period and changed within it leaves a sum below zero.
        amounts = {key[-1]: int(amount) for key, amount in sums[name].items() if key[:-1] == first and amount > 0}
        return dict(Counter(amounts).most_common())

    needed = {tally.hour: tally.amount for tally in found if tally.name == "threads_with_person"}
    waits = counts("first_replies")
    return Figures(
        threads=int(sums["threads"][()]),
        with_person=int(sums["threads_with_person"][()]),
        hours=[
            Hour(start=tally.hour * 3600, threads=int(tally.amount), with_person=int(needed.get(tally.hour, 0)))
            for tally in found
            if tally.name == "threads"
        ],
        escalations=counts("escalations"),
        handoffs=[
            Handoffs(source=source, target=target, count=int(count))
            for (source, target), count in Counter(sums["handoffs"]).most_common()
        ],
        first_replies=[
            Wait(up_to=end, count=waits.get(str(end or "+Inf"), 0)) for end in (*tallies.REPLY_SECONDS, None)
        ],
        mean_first_reply=sums["first_reply_seconds"][()] / sum(waits.values()) if waits else None,
        ratings=counts("ratings"),
        decisions=counts("decisions"),
        usage=_usage(sums["model_calls"], sums["tokens"], prices),
        tags={stage: counts("tags", stage) for stage, _ in sums["tags"]},
        scores={stage: counts("scores", stage) for stage, _ in sums["scores"]},
    )


def _usage(
    calls: Mapping[tuple[str, ...], float], tokens: Mapping[tuple[str, ...], float], prices: Mapping[str, Price]
) -> dict[str, Usage]:
    by_agent: dict[str, Usage] = defaultdict(Usage)
    for (agent, *_), amount in calls.items():
        by_agent[agent].calls += int(amount)
    for agent, model in dict.fromkeys(key[:2] for key in tokens):
        spent = {kind: int(tokens.get((agent, model, kind), 0)) for kind in ("input", "output", "cached")}
        by_agent[agent].add(spent, prices.get(model))
    return dict(by_agent)


async def gaps(db: Database, period: Period, limit: int) -> list[Gap]:
    """Searches that found no answer. Those that differ only in letter case and spacing count as one question."""
    await indexer.catch_up(db)
    return (await db.read(_gaps, period))[:limit]


def _gaps(tx: Tx, period: Period) -> list[Gap]:
    select = "SELECT question, thread_id, at FROM gaps WHERE at >= ? AND at <= ? ORDER BY at DESC LIMIT ?"
    asked: dict[str, Gap] = {}
    for text, thread_id, at in tx.rows(select, period.since, period.until, LATEST_GAPS):
        question = shorten(text, 300)
        first = Gap(question=question, count=0, thread_id=thread_id, at=at)
        asked.setdefault(question.casefold().rstrip("?？.! "), first).count += 1
    return sorted(asked.values(), key=lambda gap: -gap.count)
