"""Every tool of a desk, and which of them an agent may use on a thread."""

from collections.abc import Iterable
from dataclasses import replace

from deskgraph.desk.model import Agent, Desk
from deskgraph.tools import transfers
from deskgraph.tools.functions import as_tool
from deskgraph.tools.help.centre import HelpCentre
from deskgraph.tools.help_search import help_search
from deskgraph.tools.tool import Tool


class Toolbox:
    def __init__(self, desk: Desk, centre: HelpCentre) -> None:
        self.desk = desk
        self.tools: dict[str, Tool] = {}
        self._add([help_search(centre), transfers.TO_HUMAN, transfers.DELEGATION, transfers.NOTE_WRITING])
        self._add(transfers.transfer(agent.name, agent.description) for agent in desk.agents.values())
        self._add(transfers.ask(agent) for agent in desk.agents.values())
        self._add(as_tool(name, function) for name, function in desk.functions.items())

    def _add(self, tools: Iterable[Tool]) -> None:
        for tool in tools:
            if (said := self.desk.settings.tools.get(tool.name)) and tool.run:
                approval = tool.approval or said.approval
                writes = tool.writes or said.writes or approval
                tool = replace(tool, writes=writes, approval=approval, identifies=said.identifies)
            self.tools[tool.name] = tool

    async def open(self) -> None:
        """Connect to whatever the tools come from."""

    async def close(self) -> None:
        """Let go of it again."""

    async def forget(self, thread_id: str) -> None:
        """Drop what tools hold for a thread that is closed or deleted."""

    def offered(self, agent: Agent, customer_id: str | None) -> dict[str, Tool]:
        """The only tools that this agent is shown, and the only ones that it can run."""
        names = [*agent.tools, *(transfers.TRANSFER + other for other in agent.handoffs)]
        tools = [self.tools[name] for name in names if name in self.tools]
        if customer_id is not None:
            tools = [tool for tool in tools if not tool.identifies]
        elif self.desk.settings.identity == "signed_in":
            tools = [tool for tool in tools if not (tool.identifies or tool.takes_customer)]
        return {tool.name: tool for tool in tools}
