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
from mcp_types import Tool as Listed

from deskgraph.core.errors import BadInput, suggest
from deskgraph.desk.definition import Desk
from deskgraph.tools.mcp.connection import Connection
from deskgraph.tools.mcp.secrets import Secrets
from deskgraph.tools.mcp.tools import as_tool, unavailable
from deskgraph.tools.mcp.transports import Http, Stdio
from deskgraph.tools.tool import Tool, ToolError
from deskgraph.tools.toolset import Toolset

RETRY_SECONDS = (1, 2, 5, 10, 30)  # for a server that was down at the start; the last is repeated
log = logging.getLogger("deskgraph")


class McpToolset(Toolset):
    """The tools of a desk's MCP servers. They change whenever a server lists other ones."""

    def __init__(self, desk: Desk, taken: set[str]) -> None:
        """`taken` has the names of the desk's other tools, which no server may offer too."""
        super().__init__(desk.settings)
        self._desk = desk
        self._taken = taken
        self._wanted = {tool: agent.name for agent in desk.agents.values() for tool in agent.tools}
        self._connections: dict[str, Connection] = {}
        self._listings: dict[str, list[Listed]] = {}
        self._retries: list[asyncio.Task[None]] = []
        self._started = False

    async def open(self, *, strict: bool) -> None:
        if self._connections:
            return
        try:
            await asyncio.to_thread(self._prepare)
            failures = await asyncio.gather(*map(_try, self._connections.values()))
            down = {name: failure for name, failure in zip(self._connections, failures, strict=True) if failure}
            if problems := [*(down.values() if strict else ()), *self._resolve(unsure=bool(down))]:
                raise BadInput(problems[0])
        except BaseException:
            await self.close()
            raise
        self._started = True
        for name, failure in down.items():
            log.warning("Starting without an MCP server, which will be tried again.", extra={"error": failure})
            self._retries.append(asyncio.create_task(_keep_trying(self._connections[name])))

    async def close(self) -> None:
        retries, connections = self._retries, self._connections
        self._retries, self._connections, self._started = [], {}, False
        for retry in retries:
            retry.cancel()
        await asyncio.gather(*retries, *(each.close() for each in connections.values()), return_exceptions=True)

    def _prepare(self) -> None:
        for name, settings in self._desk.settings.mcp.items():
            secrets = Secrets(name)
            way = Http(name, settings, secrets) if settings.url else Stdio(name, settings, secrets, self._desk.folder)
            on_listing = partial(self._listed, name, secrets)
            self._connections[name] = Connection(name, way, secrets, settings.connect_timeout, on_listing)
            with suppress(OSError, ValueError):
                self._listings[name] = ListToolsResult.model_validate_json(self._memory(name).read_bytes()).tools

    def _listed(self, server: str, secrets: Secrets, tools: list[Listed]) -> None:
        if tools != self._listings.get(server):
            self._listings[server] = tools
            text = secrets.hide(ListToolsResult(tools=tools).model_dump_json(by_alias=True, exclude_none=True))
            asyncio.get_running_loop().run_in_executor(None, _remember, self._memory(server), text)
            for problem in self._resolve(unsure=False) if self._started else ():
                log.warning("An MCP server's tools have changed.", extra={"server": server, "error": problem})

    def _memory(self, server: str) -> Path:
        """Where its last list of tools is kept. The settings are as written, with no secret filled in."""
        source = f"{self._desk.folder} {server} {self._desk.settings.mcp[server].model_dump_json()}"
        name = hashlib.sha256(source.encode()).hexdigest()[:32]
        return platformdirs.user_cache_path("deskgraph") / "mcp" / f"{name}.json"

    def _resolve(self, *, unsure: bool) -> list[str]:
        """Publish each listed tool, or a stand-in. Returns the mistakes; while `unsure`, a missing name is none."""
        problems = []
        for name, agent in self._wanted.items():
            try:
                if tool := self._find(name):
                    self.add([tool])
                if tool or name in self._taken:
                    continue
                known = {*self._desk.functions, *(each.name for tools in self._listings.values() for each in tools)}
                problem = "" if unsure else f"which neither tools.py nor an MCP server offers.{suggest(name, known)}"
            except BadInput as error:
                problem = str(error)
            if problem:
                problems.append(f'agents/{agent}.md lists the tool "{name}", {problem}')
            if name not in self._taken:
                self.add([unavailable(name, "This tool's server is down, or does not offer it just now.")])
        return problems

    def _find(self, name: str) -> Tool | None:
        offers = {server: each for server, tools in self._listings.items() for each in tools if each.name == name}
        own = ["tools.py" if name in self._desk.functions else "the desk itself"] if name in self._taken else []
        if len(sources := [*own, *(f"[mcp.{server}]" for server in sorted(offers))]) > 1:
            raise BadInput(f"which both {sources[0]} and {sources[1]} offer. Rename it in one, or remove one.")
        for server, listed in offers.items():
            connection = self._connections[server]
            # The wait for a connection ends before the call's time does, so that "never sent" is not taken for "lost".
            call = partial(connection.call, patience=0.8 * self._desk.settings.tool_timeout)
            return as_tool(listed, call, connection.secrets.hide)
        return None


async def _try(connection: Connection) -> str:
    """Why it cannot connect, if it cannot."""
    try:
        await connection.connect()
    except ToolError as error:
        return str(error)
    return ""


async def _keep_trying(connection: Connection) -> None:
    waits = iter(RETRY_SECONDS)
    while True:
        await asyncio.sleep(next(waits, RETRY_SECONDS[-1]))
        if not await _try(connection):
            log.info("An MCP server is back.", extra={"server": connection.name})
            return


def _remember(path: Path, text: str) -> None:
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    with suppress(OSError):  # it only helps a later start
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
