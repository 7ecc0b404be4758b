"""Every tool of a desk, and which of them an agent may use on a thread."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import Agent, Desk
from deskgraph.search.centre import HelpCentre
from deskgraph.tools import transfers
from deskgraph.tools.functions import as_tool
from deskgraph.tools.help_search import help_search
from deskgraph.tools.tool import Tool

if TYPE_CHECKING:
    from deskgraph.tools.browser.tabs import Tabs
    from deskgraph.tools.mcp.servers import McpServers


class Toolbox:
    def __init__(self, desk: Desk, centre: HelpCentre) -> None:
        self.desk = desk
        self.tools: dict[str, Tool] = {}
        self._add([help_search(centre), transfers.TO_HUMAN, transfers.DELEGATION, transfers.NOTE_WRITING])
        self._add(transfers.transfer(agent.name, agent.description) for agent in desk.agents.values())
        self._add(transfers.ask(agent) for agent in desk.agents.values())
        self._tabs = self._add_browser() if desk.settings.browser else None
        self._add(as_tool(name, function) for name, function in desk.functions.items())
        self._servers = self._add_servers() if desk.settings.mcp else None

    def _add(self, tools: Iterable[Tool]) -> None:
        for tool in tools:
            if (said := self.desk.settings.tools.get(tool.name)) and tool.run:
                approval = tool.approval or said.approval
                writes = approval or (tool.writes if said.writes is None else said.writes)
                tool = replace(tool, writes=writes, approval=approval, identifies=said.identifies)
            self.tools[tool.name] = tool

    def _add_browser(self) -> "Tabs":
        try:
            from deskgraph.tools.browser.tabs import Tabs
            from deskgraph.tools.browser.tools import browser_tools
        except ImportError:
            raise BadInput('[browser] needs an extra. In the checkout, run: pip install ".[browser]"') from None
        tabs = Tabs(self.desk)
        self._add(browser_tools(tabs))
        return tabs

    def _add_servers(self) -> "McpServers":
        try:
            from deskgraph.tools.mcp.servers import McpServers
        except ImportError:
            raise BadInput('MCP servers need an extra. In the checkout, run: pip install ".[mcp]"') from None
        return McpServers(self.desk, set(self.tools), self._add)

    async def open(self, *, strict: bool = False) -> None:
        """Learn the MCP servers' tools, running none. A server that is down is an error only if `strict`."""
        if self._tabs:
            await self._tabs.open(strict=strict)
        if self._servers:
            await self._servers.open(strict=strict)

    async def close(self) -> None:
        """End the processes and connections that tools come from."""
        async with AsyncExitStack() as closing:
            for source in filter(None, [self._tabs, self._servers]):
                closing.push_async_callback(source.close)

    async def forget(self, thread_id: str) -> None:
        """Drop what tools hold for a thread that is closed or deleted."""
        if self._tabs:
            await self._tabs.forget(thread_id)

    def offered(self, agent: Agent, customer_id: str | None) -> dict[str, Tool]:
        """The only tools that this agent is shown, and the only ones that it can run."""
        names = [*agent.tools, *(transfers.TRANSFER + other for other in agent.handoffs)]
        tools = [self.tools[name] for name in names if name in self.tools]
        if customer_id is not None:
            tools = [tool for tool in tools if not tool.identifies]
        elif self.desk.settings.identity == "signed_in":
            tools = [tool for tool in tools if not (tool.identifies or tool.takes_customer)]
        return {tool.name: tool for tool in tools}
