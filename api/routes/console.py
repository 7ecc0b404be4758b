"""The routes that the console and the widget need, beyond those of threads."""

import asyncio
import csv
import io
import time
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from deskgraph.api.access import Anyone, Desk, Staff, known
from deskgraph.core import env
from deskgraph.core.errors import NotFound
from deskgraph.graphs import topology
from deskgraph.service import records, statistics
from deskgraph.service.service import Service

router = APIRouter(prefix="/v1", tags=["Console and widget"])
Time = Annotated[float | None, Query(ge=0, le=2**35, allow_inf_nan=False, description="Seconds since 1970.")]
_WEEK = 7 * 86_400
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Widget(BaseModel):
    name: str
    greeting: str
    suggestions: tuple[str, ...]
    labels: dict[str, str]
    help_url: str
    anonymous: bool = Field(description="Whether this caller may open a thread with no token.")
    trial: bool = Field(description="On the sample desk, or with no API key, the chat page links to the console.")


class Article(BaseModel):
    title: str
    text: str = Field(description="Markdown.")


class Me(BaseModel):
    operator: str | None = Field(description="The name on an operator's key. The administrator has none.")
    desk: str
    agents: list[str]
    owners: list[str] = Field(description="The agents that a thread can be released to.")
    now: float = Field(description="The server's clock, from which waiting times are counted.")


class Node(BaseModel):
    name: str
    kind: Literal["agent", "specialist", "desk"]


class Graph(BaseModel):
    nodes: list[Node]
    edges: list[tuple[str, str]]


class Gaps(BaseModel):
    questions: list[statistics.Gap]


async def _period(since: Time = None, until: Time = None) -> statistics.Period:
    until = time.time() if until is None else until
    return statistics.Period(until - _WEEK if since is None else since, until)


Period = Annotated[statistics.Period, Depends(_period)]


@router.get("/widget")
async def widget(request: Request, caller: Anyone, service: Desk) -> Widget:
    """What a chat shows before it has a thread. It needs no key."""
    settings = service.desk.settings
    return Widget(
        name=settings.name,
        help_url=settings.help_url,
        anonymous=settings.widget.public or caller.kind == "admin",
        trial=not request.app.state.api_key or service.desk.folder == env.SAMPLE,
        **settings.widget.model_dump(include={"greeting", "suggestions", "labels"}),
    )


@router.get("/articles/{path:path}")
async def article(path: str, caller: Anyone, service: Desk) -> Article:
    """A help article, by the `path` that a reply's source gives. Any key or token may read it."""
    known(caller)
    if not (found := await asyncio.to_thread(service.team.centre.article, path)):
        raise NotFound(f"There is no article {path[:200]!a}. It may have been moved or removed.")
    return Article(title=found.title, text=found.text)


@router.get("/me")
async def me(caller: Staff, service: Desk) -> Me:
    """Whose key this is, and the desk's agents."""
    desk = service.desk
    agents, owners = list(desk.agents), list(desk.owners)
    return Me(operator=caller.name or None, desk=desk.settings.name, agents=agents, owners=owners, now=time.time())


@router.get("/graph")
async def graph(_: Staff, service: Desk) -> Graph:
    """The compiled graph's nodes and edges, and the specialists that a lead asks from inside its node."""
    return await asyncio.to_thread(_graph, service)


def _graph(service: Service) -> Graph:
    desk, compiled = service.desk, topology.build(service.team).compile().get_graph()
    specialists = list(desk.agents) if desk.settings.topology == "supervisor" else []
    nodes = [Node(name=name, kind="agent" if name in desk.owners else "desk") for name in compiled.nodes]
    nodes += [Node(name=name, kind="specialist") for name in specialists]
    edges = [(edge.source, edge.target) for edge in compiled.edges]
    return Graph(nodes=nodes, edges=edges + [(desk.first_agent, name) for name in specialists])


@router.get("/figures")
async def read_figures(_: Staff, service: Desk, period: Period) -> statistics.Figures:
    """What happened in a period, counted in whole hours. By default, the last seven days."""
    return await statistics.over(service.db, period, service.desk.settings.prices)


@router.get("/gaps")
async def gaps(_: Staff, service: Desk, period: Period, limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Gaps:
    """The questions that no article answered, most asked first."""
    return Gaps(questions=await statistics.gaps(service.db, period, limit))


@router.get("/corrections.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def corrections(_: Staff, service: Desk) -> Response:
    """Operators' corrections, as rows for `examples.csv`."""
    rows = [(_as_cell(example.text), example.team) for example in await service.db.read(records.corrections)]
    csv.writer(file := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([("text", "team"), *rows])
    headers = {"Content-Disposition": 'attachment; filename="corrections.csv"'}
    return Response(file.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)  # a BOM, for Excel


def _as_cell(text: str) -> str:
    """On one line, and with an apostrophe before whatever a spreadsheet would take for a formula.

    One that is set to split at semicolons ignores our quotes, and starts a cell after each semicolon too.
    """
    pieces = " ".join(text.split()).split(";")
    return ";".join(f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) else piece for piece in pieces)
