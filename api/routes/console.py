"""The routes that the console and the widget need, beyond those of threads."""

import csv
import io
import time
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from deskgraph.api.access import Anyone, OurService, Staff, known
from deskgraph.desk.location import SAMPLE
from deskgraph.service import statistics
from deskgraph.service.reports import Graph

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


class ArticleText(BaseModel):
    title: str
    text: str = Field(description="Markdown.")


class Me(BaseModel):
    operator: str | None = Field(description="The name on an operator's key. The administrator has none.")
    desk: str
    agents: list[str]
    owners: list[str] = Field(description="The agents that a thread can be released to.")
    now: float = Field(description="The server's clock, from which waiting times are counted.")


class Gaps(BaseModel):
    questions: list[statistics.Gap]


async def _period(since: Time = None, until: Time = None) -> statistics.Period:
    until = time.time() if until is None else until
    return statistics.Period(until - _WEEK if since is None else since, until)


AskedPeriod = Annotated[statistics.Period, Depends(_period)]


@router.get("/widget")
async def widget(request: Request, caller: Anyone, service: OurService) -> Widget:
    """What a chat shows before it has a thread. It needs no key."""
    settings = service.desk.settings
    return Widget(
        name=settings.name,
        help_url=settings.help_url,
        anonymous=settings.widget.public or caller.kind == "admin",
        trial=not request.app.state.api_key or service.desk.folder == SAMPLE,
        **settings.widget.model_dump(include={"greeting", "suggestions", "labels"}),
    )


@router.get("/articles/{path:path}")
async def article(path: str, caller: Anyone, service: OurService) -> ArticleText:
    """A help article, by the `path` that a reply's source gives. Any key or token may read it."""
    known(caller)
    found = await service.article(path)
    return ArticleText(title=found.title, text=found.text)


@router.get("/me")
async def me(caller: Staff, service: OurService) -> Me:
    """Whose key this is, and the desk's agents."""
    desk = service.desk
    agents, owners = list(desk.agents), list(desk.owners)
    return Me(operator=caller.name or None, desk=desk.settings.name, agents=agents, owners=owners, now=time.time())


@router.get("/graph")
async def graph(_: Staff, service: OurService) -> Graph:
    """The compiled graph's nodes and edges, and the specialists that a lead asks from inside its node."""
    return await service.reports.graph()


@router.get("/figures")
async def read_figures(_: Staff, service: OurService, period: AskedPeriod) -> statistics.Statistics:
    """What happened in a period, counted in whole hours. By default, the last seven days."""
    return await service.reports.statistics(period)


@router.get("/gaps")
async def gaps(
    _: Staff, service: OurService, period: AskedPeriod, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Gaps:
    """The questions that no article answered, most asked first."""
    return Gaps(questions=await service.reports.gaps(period, limit))


@router.get("/corrections.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def corrections(_: Staff, service: OurService) -> Response:
    """Operators' corrections, as rows for `examples.csv`."""
    rows = [(_as_cell(example.text), example.team) for example in await service.reports.corrections()]
    csv.writer(file := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([("text", "team"), *rows])
    headers = {"Content-Disposition": 'attachment; filename="corrections.csv"'}
    return Response(file.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)  # a BOM, for Excel


def _as_cell(text: str) -> str:
    """On one line, and with an apostrophe before whatever a spreadsheet would take for a formula.

    One that is set to split at semicolons ignores our quotes, and starts a cell after each semicolon too.
    """
    pieces = " ".join(text.split()).split(";")
    return ";".join(f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) else piece for piece in pieces)
