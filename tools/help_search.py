"""The built-in tool that searches the desk's help centre."""

import asyncio

from deskgraph.core.step_parts import Citation
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.centre import HelpCentre
from deskgraph.tools.functions import as_tool
from deskgraph.tools.tool import Output, Tool

PASSAGES = 3


def help_search(centre: HelpCentre) -> Tool:
    async def search(query: str) -> Output:
        """Search the help centre. Returns the nearest passages, and whether they seem to answer the query."""
        found = await asyncio.to_thread(centre.search, query, PASSAGES)
        passages = [{"title": p.title, "heading": p.heading, "path": p.path, "text": p.text} for p in found.passages]
        sources = tuple(Citation(title=p.title, path=p.path) for p in found.passages if found.answerable)
        return Output({"answerable": found.answerable, "passages": passages}, sources, not found.answerable)

    return as_tool(SEARCH_HELP, search)
