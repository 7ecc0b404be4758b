"""Groups a period's misses into topics, largest first, each with its trend and its threads."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from deskgraph.core.steps import Step
from deskgraph.core.tasks import in_own_thread
from deskgraph.core.text import shorten
from deskgraph.insights.misses import Miss, Sign, misses_in
from deskgraph.search.grouping import Grouper
from deskgraph.search.words import without_addresses
from deskgraph.service.service import Service
from deskgraph.service.statistics import Period

Direction = Literal["new", "rising", "steady", "falling"]

USUAL_DAYS = 28
SPANS = 8
_TITLE_CHARS = 120


class Asked(BaseModel):
    """One of a topic's threads, and the question in it."""

    thread_id: str
    seq: int = Field(description="The `seq` of the customer's message.")
    at: float
    question: str
    signs: list[Sign]
    answered: bool = Field(description="An operator has written an answer.")


class Topic(BaseModel):
    """Questions that mean much the same, and that the desk could not handle."""

    title: str = Field(description="Its most typical question.")
    count: int = Field(description="How many threads it has.")
    answered: int = Field(description="In how many of those an operator has written an answer.")
    signs: dict[Sign, int] = Field(description="In how many each sign of trouble showed.")
    trend: list[int] = Field(description="Its threads in each of eight equal spans of the period, oldest first.")
    direction: Direction = Field(description="It sets the second half of the period against the first.")
    threads: list[Asked] = Field(description="The most typical comes first, and then those with an answer.")


class Insights(BaseModel):
    """What the desk could not handle in a period."""

    since: float
    until: float
    threads: int = Field(description="How many threads had a sign of trouble.")
    topic_count: int
    topics: list[Topic] = Field(description="The largest, in order.")
    by_meaning: bool = Field(description="It is false if there is no embedding model, so that words had to do.")


class TopicFinder:
    """Finds one service's topics, for one caller at a time. It embeds only the questions that are new to it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._grouper = Grouper()
        self._one_at_a_time = asyncio.Lock()

    async def find(self, period: Period, most_topics: int, most_threads: int) -> Insights:
        """Group a period's misses. Only the `most_topics` largest are returned, each with `most_threads` threads."""
        async with self._one_at_a_time:
            misses: list[Miss] = []
            async for page in self._service.reports.troubled_threads(period):
                misses += await asyncio.to_thread(_misses_in_period, page, period)
            return await in_own_thread(lambda: self._group(misses, period, most_topics, most_threads))

    def _group(self, misses: list[Miss], period: Period, most_topics: int, most_threads: int) -> Insights:
        embedder = self._service.runtime.help_centre.embedder
        company = self._service.desk.settings.name  # Two questions are no more alike because both name it.
        texts = [without_addresses(miss.question).replace(company, "it").strip() or miss.question for miss in misses]
        grouped_places = self._grouper.groups(texts, embedder)
        groups = [_one_for_each_thread([misses[place] for place in places]) for places in grouped_places]
        groups.sort(key=lambda group: (len(group), max(miss.at for miss in group)), reverse=True)
        return Insights(
            since=period.since,
            until=period.until,
            threads=len({miss.thread_id for miss in misses}),
            topic_count=len(groups),
            topics=[_topic(group, period, most_threads) for group in groups[:most_topics]],
            by_meaning=embedder is not None,
        )


def _misses_in_period(steps_by_thread: dict[str, list[Step]], period: Period) -> list[Miss]:
    found = (miss for thread_id, steps in steps_by_thread.items() for miss in misses_in(thread_id, steps))
    return [miss for miss in found if period.since <= miss.at <= period.until]


def _one_for_each_thread(misses: Sequence[Miss]) -> list[Miss]:
    """Count a customer who has asked the same thing twice once. The miss that was answered stands for both."""
    by_thread: dict[str, Miss] = {}
    for miss in misses:
        other = by_thread.setdefault(miss.thread_id, miss)
        kept = miss if miss.answers and not other.answers else other
        by_thread[miss.thread_id] = replace(kept, signs=list(dict.fromkeys([*other.signs, *miss.signs])))
    return list(by_thread.values())


def _topic(misses: Sequence[Miss], period: Period, most_threads: int) -> Topic:
    """Describe a group of misses, which has the most typical first."""
    span = (period.until - period.since) / SPANS or 1
    spans = Counter(min(SPANS - 1, int((miss.at - period.since) / span)) for miss in misses)
    trend = [spans[place] for place in range(SPANS)]
    listed = [misses[0], *sorted(misses[1:], key=lambda miss: not miss.answers)][:most_threads]
    return Topic(
        title=shorten(misses[0].question, _TITLE_CHARS),
        count=len(misses),
        answered=sum(bool(miss.answers) for miss in misses),
        signs=dict(Counter(sign for miss in misses for sign in miss.signs).most_common()),
        trend=trend,
        direction=_direction(sum(trend[: SPANS // 2]), sum(trend[SPANS // 2 :])),
        threads=[Asked(**vars(miss), answered=bool(miss.answers)) for miss in listed],
    )


def _direction(earlier: int, later: int) -> Direction:
    """Say which way a topic is going. A difference of less than two standard errors may be chance."""
    if not earlier:
        return "new"
    if abs(later - earlier) < 2 * math.sqrt(earlier + later):
        return "steady"
    return "rising" if later > earlier else "falling"
