"""The built-in tool that searches the desk's help centre."""

import asyncio
import json
from dataclasses import replace
from typing import Any

from deskgraph.core.step_parts import Citation
from deskgraph.core.vocabulary import Json, without_empty
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.centre import HelpCentre, Passage
from deskgraph.tools.functions import as_tool
from deskgraph.tools.tool import CallContext, Output, Tool

PASSAGES = 3


def help_search(centre: HelpCentre) -> Tool:
    """Make the tool that searches this help centre. The inner function describes it to the model."""

    async def search_help_center(query: str) -> None:
        """Search the help centre. Returns the nearest passages, and whether they seem to answer the query."""

    async def run(args: Json, context: CallContext) -> Output:
        return await asyncio.to_thread(_search, centre, args["query"], context.for_staff)

    return replace(as_tool(SEARCH_HELP, search_help_center), run=run)


def _search(centre: HelpCentre, query: str, for_staff: bool) -> Output:
    found = centre.search(query, PASSAGES, for_staff=for_staff)
    internal = centre.internal if for_staff else ()
    passages = [
        {"title": passage.title, "heading": passage.heading, "path": passage.path, "text": passage.text}
        | without_empty({"url": passage.url, "internal": passage.path in internal})
        for passage in found.passages
    ]
    text = json.dumps({"answerable": found.answerable, "passages": passages}, ensure_ascii=False)
    if not found.answerable:
        return Output(text, unanswered=True)
    return Output(text, sources=tuple(map(citation_of, found.passages)))


def citation_of(passage: Passage) -> Citation:
    """Name the article that a passage is from."""
    citation = Citation(title=passage.title, path=passage.path)
    if passage.url:
        citation["url"] = passage.url
    return citation


def passages_in(result: Any) -> list[Passage]:
    """Read the passages back from a search's result, which has been parsed as JSON."""
    return [
        Passage(found["path"], found["title"], found["heading"], found["text"], 0, found.get("url", ""))
        for found in result.get("passages", [])
    ]
