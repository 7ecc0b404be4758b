"""The built-in tool that searches the desk's help centre."""

import asyncio
import json

from deskgraph.core.step_parts import Citation
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.centre import HelpCentre
from deskgraph.tools.functions import as_tool
from deskgraph.tools.tool import Output, Tool

PASSAGES = 3


def help_search(centre: HelpCentre) -> Tool:
    """Make the tool that searches this help centre. The docstring of `search` is shown to the model."""

    async def search(query: str) -> Output:
        """Search the help centre. Returns the nearest passages, and whether they seem to answer the query."""
        found = await asyncio.to_thread(centre.search, query, PASSAGES)
        passages = [
            {"title": passage.title, "heading": passage.heading, "path": passage.path, "text": passage.text}
            for passage in found.passages
        ]
        text = json.dumps({"answerable": found.answerable, "passages": passages}, ensure_ascii=False)
        if not found.answerable:
            return Output(text, unanswered=True)
        sources = tuple(Citation(title=passage.title, path=passage.path) for passage in found.passages)
        return Output(text, sources=sources)

    return as_tool(SEARCH_HELP, search)
