"""A desk's MCP servers: which of them offers each tool that an agent lists, even while one is down."""

import asyncio
import hashlib
import logging
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

import platformdirs
from mcp_types import ListToolsResult
from mcp_types import Tool as ListedTool

from deskgraph.core.errors import BadInput, suggest
from deskgraph.desk.definition import LOAD_SKILL, REMEMBER, Desk
from deskgraph.tools.mcp.connection import Connection
from deskgraph.tools.mcp.secrets import Secrets
from deskgraph.tools.mcp.tools import as_tool, unavailable
from deskgraph.tools.mcp.transports import make_transport
from deskgraph.tools.tool import Tool, ToolError
from deskgraph.tools.toolset import Toolset

# The waits between attempts to reach a server that was down at the start. The last one is repeated.
RETRY_SECONDS = (1, 2, 5, 10, 30)
log = logging.getLogger("deskgraph")


class McpToolset(Toolset):
    """The tools of a desk's MCP servers. They change whenever a server lists other ones."""

    def __init__(self, desk: Desk, taken: set[str]) -> None:
        """Set up the toolset. `taken` has the names of the desk's other tools, which no server may offer too."""
        super().__init__(desk.settings)
        self._desk = desk
        self._taken = taken
        # Each tool that is wanted leads to an agent that lists it, whose file an error can then name.
        self._wanted = {tool: agent.name for agent in desk.agents.values() for tool in agent.all_tools}
        self._connections: dict[str, Connection] = {}
        self._listings: dict[str, list[ListedTool]] = {}
        self._retries: list[asyncio.Task[None]] = []
        self._started = False

    async def open(self, *, strict: bool) -> None:
        """Connect to the servers, and add the tools that the agents list. Raises `BadInput` for a mistake in the desk.

        A server that is down is tried again in the background. With `strict`, it counts as a mistake.
        """
        if self._connections:
            return
        try:
            await asyncio.to_thread(self._prepare_connections)
            failures = await self._connect_all()
            problems = self._add_wanted_tools(allow_missing=bool(failures))
            if strict:
                problems = [*failures.values(), *problems]
            if problems:
                raise BadInput(problems[0])
        except BaseException:
            await self.close()
            raise
        self._started = True
        for server, failure in failures.items():
            log.warning("Starting without an MCP server, which will be tried again.", extra={"error": failure})
            retry = asyncio.create_task(_retry_until_connected(self._connections[server]))
            self._retries.append(retry)

    def faults(self) -> dict[str, str]:
        return {f"mcp.{name}": each.outage for name, each in self._connections.items() if each.outage}

    async def close(self) -> None:
        """Stop the retries, and close every connection."""
        retries = self._retries
        connections = self._connections
        self._retries = []
        self._connections = {}
        self._started = False
        for retry in retries:
            retry.cancel()
        closings = [connection.close() for connection in connections.values()]
        await asyncio.gather(*retries, *closings, return_exceptions=True)

    def _prepare_connections(self) -> None:
        """Make each server's `Connection` without connecting, and load the tools that it listed last time."""
        for server, settings in self._desk.settings.mcp.items():
            secrets = Secrets(server)
            transport = make_transport(server, settings, secrets, self._desk.folder)
            on_listing = partial(self._update_listing, server, secrets)
            self._connections[server] = Connection(server, transport, secrets, settings.connect_timeout, on_listing)
            with suppress(OSError, ValueError):
                cached = self._cache_path(server).read_bytes()
                self._listings[server] = ListToolsResult.model_validate_json(cached).tools

    async def _connect_all(self) -> dict[str, str]:
        """Connect to all the servers at once. Returns the reason for each server that is down, by its name."""
        failures = await asyncio.gather(*map(_try_to_connect, self._connections.values()))
        by_server = zip(self._connections, failures, strict=True)
        return {server: failure for server, failure in by_server if failure}

    def _update_listing(self, server: str, secrets: Secrets, tools: list[ListedTool]) -> None:
        """Take in the tools that a server has just listed, and cache them if they have changed."""
        if tools == self._listings.get(server):
            return
        self._listings[server] = tools
        listing = ListToolsResult(tools=tools).model_dump_json(by_alias=True, exclude_none=True)
        loop = asyncio.get_running_loop()
        loop.run_in_executor(None, _write_cache, self._cache_path(server), secrets.hide(listing))
        if self._started:
            for problem in self._add_wanted_tools(allow_missing=False):
                log.warning("An MCP server's tools have changed.", extra={"server": server, "error": problem})

    def _cache_path(self, server: str) -> Path:
        """Return the file that keeps the server's last list of tools."""
        # These are the settings as they are written, with no secret filled in.
        settings = self._desk.settings.mcp[server].model_dump_json()
        identity = f"{self._desk.folder} {server} {settings}"
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        return platformdirs.user_cache_path("deskgraph") / "mcp" / f"{digest}.json"

    def _add_wanted_tools(self, *, allow_missing: bool) -> list[str]:
        """Add each tool that an agent lists, or a stand-in for it, and return the mistakes that were found.

        With `allow_missing`, a tool that nobody offers is no mistake, since a server that is down may have it.
        """
        problems = []
        for name, agent in self._wanted.items():
            try:
                tool = self._find(name)
                if tool:
                    self.add([tool])
                if tool or name in self._taken or name in (REMEMBER, LOAD_SKILL):
                    continue
                problem = "" if allow_missing else self._explain_missing(name)
            except BadInput as error:
                problem = str(error)
            if problem:
                problems.append(f'agents/{agent}.md lists the tool "{name}", {problem}')
            if name not in self._taken:
                self.add([unavailable(name, "This tool's server is down, or does not offer it just now.")])
        return problems

    def _explain_missing(self, name: str) -> str:
        """Write the end of a sentence that says that nobody offers this tool."""
        offered = [listed.name for tools in self._listings.values() for listed in tools]
        known = {*self._desk.functions, *offered}
        return f"which neither tools.py nor an MCP server offers.{suggest(name, known)}"

    def _find(self, name: str) -> Tool | None:
        """Return the tool that a server offers under this name, if any does.

        Raises `BadInput`, with the end of a sentence, if two sources offer it or it cannot be offered safely.
        """
        offers: dict[str, ListedTool] = {}
        for server, tools in self._listings.items():
            for listed in tools:
                if listed.name == name:
                    offers[server] = listed

        sources = [f"[mcp.{server}]" for server in sorted(offers)]
        if name in self._taken:
            sources.insert(0, "tools.py" if name in self._desk.functions else "the desk itself")
        if len(sources) > 1:
            raise BadInput(f"which both {sources[0]} and {sources[1]} offer. Rename it in one, or remove one.")
        if not offers:
            return None

        server, listed = offers.popitem()
        connection = self._connections[server]
        # The wait for a connection ends before the call's time does, so that "never sent" is not taken for "lost".
        call_server = partial(connection.call, wait_seconds=0.8 * self._desk.settings.tool_timeout)
        return as_tool(listed, call_server, connection.secrets.hide)


async def _try_to_connect(connection: Connection) -> str:
    """Connect to a server. Returns why that failed, or "" if it worked."""
    try:
        await connection.connect()
    except ToolError as error:
        return str(error)
    return ""


async def _retry_until_connected(connection: Connection) -> None:
    waits = iter(RETRY_SECONDS)
    while True:
        await asyncio.sleep(next(waits, RETRY_SECONDS[-1]))
        failure = await _try_to_connect(connection)
        if not failure:
            log.info("An MCP server is back.", extra={"server": connection.name})
            return


def _write_cache(path: Path, text: str) -> None:
    """Replace the file in one step. A failure is ignored, since the cache only helps a later start."""
    temporary = path.with_name(f"{uuid.uuid4().hex}.tmp")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        temporary.write_text(text, encoding="utf-8")
        temporary.replace(path)
