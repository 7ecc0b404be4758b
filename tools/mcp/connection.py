"""Keeps one MCP server connected, and says of each failed call whether it may have run."""

import asyncio
import contextvars
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult
from mcp_types import Tool as Listed

from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import Json
from deskgraph.tools.mcp.secrets import Secrets
from deskgraph.tools.mcp.transports import Http, Stdio, Streams, never_arrived
from deskgraph.tools.tool import OutcomeUnknown, ToolError

OnListing = Callable[[list[Listed]], None]


class _Session:
    """One life of a connection. The SDK's scopes must be entered and left by one task, so it has its own."""

    def __init__(self, transport: Stdio | Http, seconds: float, on_listing: OnListing) -> None:
        self.client: Client | None = None
        self.failure = f"it gave no answer within {seconds:g} seconds"
        self.settled = asyncio.Event()  # connected, or failed to
        self.doubted = asyncio.Event()
        self._transport, self._seconds, self._on_listing = transport, seconds, on_listing
        self._scope, self._hung_up = anyio.CancelScope(), False
        # In an empty context, as it outlives the turn that happened to start it.
        self.task = asyncio.create_task(self._live(), context=contextvars.Context())

    @property
    def is_over(self) -> bool:
        return self._hung_up or self._scope.cancel_called or self.task.done()

    def end(self) -> None:
        self._scope.cancel()  # unlike `task.cancel`, this lets the SDK stop the process

    async def _live(self) -> None:
        try:
            with self._scope:
                self._scope.deadline = anyio.current_time() + self._seconds
                async with Client(self._watched(), cache=None, validate_tool_results=False) as client:
                    await self._stay(client)
        except Exception as error:
            self.failure = _cause(error)
        finally:
            self.settled.set()

    async def _stay(self, client: Client) -> None:
        """After a call goes wrong, the server must list its tools again in time, or it is taken for dead."""
        while True:
            self._on_listing(await _list(client))
            self.client, self._scope.deadline = client, math.inf
            self.settled.set()
            await self.doubted.wait()
            self.doubted.clear()
            self._scope.deadline = anyio.current_time() + self._seconds

    @asynccontextmanager
    async def _watched(self) -> AsyncIterator[Streams]:
        """The SDK does not say when a server exits, and a write to a dead one would look as if it had been sent."""
        relayed, received = anyio.create_memory_object_stream[object]()

        async def relay() -> None:
            with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await relayed.send(message)
            self._hung_up = True
            self.doubted.set()

        async with self._transport.connect() as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(relay)
            with received:
                yield received, outgoing
            tasks.cancel_scope.cancel()


class Connection:
    def __init__(
        self, name: str, transport: Stdio | Http, secrets: Secrets, seconds: float, on_listing: OnListing
    ) -> None:
        self.name, self.secrets = name, secrets
        self._transport, self._seconds, self._on_listing = transport, seconds, on_listing
        self._sessions: list[_Session] = []  # the last is current, and the others are ending
        self._closed = False
        secrets.guard_logs()

    async def connect(self, patience: float | None = None) -> tuple[_Session, Client]:
        """Callers share one attempt, which goes on if they give up. Raises `ToolError`."""
        if self._closed:
            raise self._down("the desk is stopping")
        if not self._sessions or self._sessions[-1].is_over:
            ending = [session for session in self._sessions if not session.task.done()]
            self._sessions = [*ending, _Session(self._transport, self._seconds, self._on_listing)]
        session = self._sessions[-1]
        try:
            await asyncio.wait_for(session.settled.wait(), patience)
        except TimeoutError:
            raise self._down("it has not answered yet") from None
        if session.is_over or not session.client:
            said = self._transport.last_words
            raise self._down(session.failure + (f', and last printed "{said}"' if said else ""))
        return session, session.client

    async def call(self, tool: str, args: Json, patience: float, *, again: bool = True) -> CallToolResult:
        session, client = await self.connect(patience)
        try:
            return await client.call_tool(tool, args)
        except asyncio.CancelledError:
            session.doubted.set()
            raise
        except SessionNotFoundError:  # it has restarted, and did not run the call
            session.end()
            if again:
                return await self.call(tool, args, patience, again=False)
            raise self._down("it keeps losing the session") from None
        except Exception as error:
            session.doubted.set()
            cause = self.secrets.hide(_cause(error))
            if never_arrived(error):
                raise self._down(cause) from None
            if isinstance(error, MCPError) and error.code in (INVALID_PARAMS, METHOD_NOT_FOUND):
                raise ToolError(f'The MCP server "{self.name}" refused the call: {cause}.') from None
            raise OutcomeUnknown(f'The MCP server "{self.name}" gave no result: {cause}.') from None

    async def close(self) -> None:
        self._closed = True
        for session in self._sessions:
            session.end()
        if self._sessions:
            await asyncio.wait([session.task for session in self._sessions])
        self.secrets.release_logs()

    def _down(self, cause: str) -> ToolError:
        cause = self.secrets.hide(cause)
        return ToolError(f'The MCP server "{self.name}" cannot be reached: {shorten(cause, 500)}.')


async def _list(client: Client) -> list[Listed]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError):
        return str(error.__cause__ or "").rstrip(".") or "the connection closed"
    return str(error).rstrip(".") or type(error).__name__
