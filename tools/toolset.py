"""A source of tools, such as a desk's `tools.py`, its MCP servers or its browser."""

import logging
from collections.abc import Iterable

from deskgraph.core.errors import BadInput
from deskgraph.desk.settings import Settings
from deskgraph.tools.rules import with_rules
from deskgraph.tools.tool import Tool

log = logging.getLogger("deskgraph")


class Toolset:
    """Holds the tools of one source, with the desk's rules applied to them.

    A source that needs a process or a connection overrides `open`, `close` and `forget`. It may call `add` at any
    time, since an agent's tools are looked up again before each model call.
    """

    def __init__(self, settings: Settings, tools: Iterable[Tool] = ()) -> None:
        self._settings = settings
        self.tools: dict[str, Tool] = {}
        self.add(tools)

    def add(self, tools: Iterable[Tool]) -> None:
        """Add tools, in place of any that have the same names."""
        for tool in tools:
            self.tools[tool.name] = with_rules(tool, self._settings)

    async def open(self, *, strict: bool) -> None:
        """Get ready to run tools. With `strict`, as in `deskgraph check`, whatever is amiss raises `BadInput`."""
        for tool in self.tools.values():
            if tool.problem and strict:
                raise BadInput(tool.problem)
            if tool.problem:
                log.warning("A tool cannot work as it is written.", extra={"error": tool.problem})

    def faults(self) -> dict[str, str]:
        """Return what is amiss with an open source just now, by the name of the tool or server."""
        return {tool.name: tool.problem for tool in self.tools.values() if tool.problem}

    async def close(self) -> None:
        """End the source's processes and connections."""

    async def forget(self, thread_id: str) -> None:
        """Drop what the source holds for a thread that is closed or deleted."""
