"""What the desk can say about itself as a whole: its statistics, metrics, gaps, corrections and graph."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from deskgraph.checkpoints import corrections, gaps, indexer, journal, outages, search
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.core.steps import CorrectionStep, EscalationStep, MessageStep, RatingStep, Step, ToolStep
from deskgraph.core.vocabulary import END_OF_TIME, Variant
from deskgraph.desk.definition import Example
from deskgraph.desk.hierarchy import reached_through
from deskgraph.graphs import topology
from deskgraph.runtime.versions import Versions
from deskgraph.service.comparison import Comparison, compare_variants
from deskgraph.service.statistics import Gap, Period, Statistics, group_gaps, read_statistics

LATEST_GAPS = 10_000
THREADS_IN_A_PAGE = 100
_TELLING_KINDS = (MessageStep, EscalationStep, RatingStep, CorrectionStep, ToolStep)


class Node(BaseModel):
    name: str
    kind: Literal["agent", "specialist", "desk"]


class Graph(BaseModel):
    """The desk's graph, for the console to draw."""

    nodes: list[Node]
    edges: list[tuple[str, str]]


class LastOutage(BaseModel):
    """The last time that no model answered."""

    thread_id: str
    at: float
    cause: str = Field(description="What failed, and the provider's own message.")


class ModelStatus(BaseModel):
    """Who answers the desk's customers just now."""

    model: str | None = Field(description="The main chat model, if there is one.")
    answered_by: str = Field(description="In words: that model, the built-in engine, or Python agents.")
    on_failure: Literal["builtin", "human"]
    outage: LastOutage | None = Field(description="It is set while the latest attempt to ask a model has failed.")


class Reports:
    """The part of the service that reports on the whole desk. It first counts the steps that are not counted yet."""

    def __init__(self, db: Database, versions: Versions, channel_names: Callable[[], Sequence[str]]) -> None:
        self._db = db
        self._versions = versions
        self._channel_names = channel_names

    async def statistics(self, period: Period) -> Statistics:
        """Add up what happened in a period, in quarters of an hour."""
        await indexer.catch_up_if_possible(self._db)
        prices = self._versions.desk.settings.prices
        return await self._db.read(read_statistics, period, prices)

    async def gaps(self, period: Period, limit: int) -> list[Gap]:
        """List the questions that no article answered, most asked first."""
        await indexer.catch_up_if_possible(self._db)
        found = await self._db.read(lambda tx: group_gaps(gaps.between(tx, period.since, period.until, LATEST_GAPS)))
        return found[:limit]

    async def troubled_threads(self, period: Period) -> AsyncIterator[dict[str, list[Step]]]:
        """Yield the threads that may have gone wrong in a period, a page at a time: their steps, by their ids."""
        await indexer.catch_up_if_possible(self._db)

        def read_page(tx: Tx, after: int) -> tuple[int, dict[str, list[Step]]]:
            page = search.troubled(tx, period.since, period.until, after, THREADS_IN_A_PAGE)
            steps = {thread.id: journal.read(tx, thread.id, kinds=_TELLING_KINDS) for thread in page}
            return page[-1].number if page else 0, steps

        after, steps = await self._db.read(read_page, 0)
        while steps:
            yield steps
            after, steps = await self._db.read(read_page, after)

    async def comparison(self) -> Comparison | None:
        """Compare the canary with the main desk, if there is a canary."""
        await indexer.catch_up_if_possible(self._db)
        return await self._db.read(compare_variants, self._versions.desk)

    async def metrics(self) -> bytes:
        """Return the desk's metrics in Prometheus's text format."""
        from deskgraph.service.metrics import read_metrics  # A desk that nobody scrapes need not import the client.

        await indexer.catch_up_if_possible(self._db)
        return await self._db.read(read_metrics, self._channel_names(), self._versions.desk)

    async def model_status(self) -> ModelStatus:
        """Say whether the chat model is answering."""
        runtime = self._versions.current.main
        model = runtime.chat_model
        outage = await self._last_outage() if model else None
        on_failure = runtime.desk.settings.on_model_failure
        return ModelStatus(model=model, answered_by=runtime.answered_by, on_failure=on_failure, outage=outage)

    async def _last_outage(self) -> LastOutage | None:
        await indexer.catch_up_if_possible(self._db)
        found = await self._db.read(outages.current)
        if not found:
            return None
        thread_id, step = found
        return LastOutage(thread_id=thread_id, at=step.at, cause=step.cause)

    async def corrections(self, before: float = END_OF_TIME) -> list[Example]:
        """List operators' corrections of the router. With `before`, only those that were made by then."""
        return await self._db.read(corrections.read_all, before)

    async def graph(self, variant: Variant = "main") -> Graph:
        """List the graph's nodes and edges, and the specialists that an agent consults from inside its node."""
        runtime = self._versions.current.for_variant(variant)
        desk = runtime.desk
        drawn = await asyncio.to_thread(runtime.graph.get_graph)
        nodes = [Node(name=name, kind="agent" if name in desk.owners else "desk") for name in drawn.nodes]
        edges = [(edge.source, edge.target) for edge in drawn.edges]
        owners = topology.owners(desk)
        consulted = [name for owner in owners.values() for name in owner.consults]
        specialists = [desk.agents[name] for name in reached_through(consulted, desk.agents) if name not in owners]
        nodes += [Node(name=agent.name, kind="specialist") for agent in specialists]
        edges += [(agent.name, name) for agent in [*owners.values(), *specialists] for name in agent.consults]
        return Graph(nodes=nodes, edges=list(dict.fromkeys(edges)))
