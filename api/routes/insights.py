"""The routes that list what the desk could not handle, and draft a fix for one topic."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from deskgraph.api import bodies
from deskgraph.api.access import OurService, Staff
from deskgraph.api.routes.console import PeriodEnd
from deskgraph.insights.drafts import MOST_THREADS, DraftedFix, draft_fix
from deskgraph.insights.topics import USUAL_DAYS, Insights, TopicFinder
from deskgraph.service.statistics import Period

router = APIRouter(prefix="/v1/insights", tags=["Console and widget"])


class ChosenThread(BaseModel):
    """One of a topic's `threads`."""

    thread_id: str
    seq: bodies.Seq


class ChosenThreads(BaseModel):
    """The threads to draft from."""

    threads: list[ChosenThread] = Field(min_length=1, max_length=MOST_THREADS)


@router.get("")
async def insights(
    request: Request,
    _: Staff,
    since: PeriodEnd = None,
    until: PeriodEnd = None,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most topics.")] = 50,
    threads: Annotated[int, Query(ge=1, le=1000, description="The most threads listed in each.")] = MOST_THREADS,
) -> Insights:
    """Group what the desk could not handle into topics, largest first. By default, the period is the last 28 days."""
    finder: TopicFinder = request.app.state.topic_finder
    return await finder.find(Period.of(since, until, USUAL_DAYS), limit, threads)


@router.post("/draft")
async def draft(body: ChosenThreads, _: Staff, service: OurService) -> DraftedFix:
    """Draft an article and test cases from some of a topic's threads. Nothing is stored or changed."""
    return await draft_fix(service, [(asked.thread_id, asked.seq) for asked in body.threads])
