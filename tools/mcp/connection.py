"""Keeps one MCP server connected, and says of each failed call whether it may have run."""

import asyncio
import contextvars
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult
from mcp_types import Tool as ListedTool

from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import Json
from deskgraph.tools.mcp.secrets import Secrets
from deskgraph.tools.mcp.transports import Streams, Transport, never_arrived
from deskgraph.tools.tool import OutcomeUnknown, ToolError

OnListing = Callable[[list[ListedTool]], None]


class _Session:
    """One attempt to connect to a server, and the connection for as long as it lasts.

    It runs in a task of its own, because the SDK's scopes must be entered and left by the same task.
    """

    def __init__(self, transport: Transport, connect_timeout: float, on_listing: OnListing) -> None:
        self.client: Client | None = None
        self.failure = f"it gave no answer within {connect_timeout:g} seconds"
        self.settled = asyncio.Event()  # This is set once it has connected, or has failed to.
        self.needs_check = asyncio.Event()  # This is set when the server may be dead.
        self._transport = transport
        self._connect_timeout = connect_timeout
        self._on_listing = on_listing
        self._scope = anyio.CancelScope()
        self._hung_up = False
        # The task gets an empty context, because it outlives the turn that happened to start it.
        self.task = asyncio.create_task(self._run(), context=contextvars.Context())

    @property
    def is_over(self) -> bool:
        """Say whether the session has ended, or is ending."""
        return self._hung_up or self._scope.cancel_called or self.task.done()

    def end(self) -> None:
        """Tell the session to end, without waiting for it."""
        self._scope.cancel()  # Unlike `task.cancel`, this lets the SDK stop the server's process.

    async def _run(self) -> None:
        try:
            with self._scope:
                self._scope.deadline = anyio.current_time() + self._connect_timeout
                streams = self._watched_streams()
                async with Client(streams, cache=None, validate_tool_results=False) as client:
                    await self._stay_connected(client)
        except Exception as error:
            self.failure = _describe(error)
        finally:
            self.settled.set()

    async def _stay_connected(self, client: Client) -> None:
        """List the server's tools now, and again each time that a call goes wrong.

        A server that does not list them in time is taken for dead: the scope's deadline ends the session.
        """
        while True:
            self._on_listing(await _list_tools(client))
            self.client = client
            self._scope.deadline = math.inf
            self.settled.set()
            await self.needs_check.wait()
            self.needs_check.clear()
            self._scope.deadline = anyio.current_time() + self._connect_timeout

    @asynccontextmanager
    async def _watched_streams(self) -> AsyncIterator[Streams]:
        """Open the transport's streams, with a relay on the incoming one that notices when it ends.

        The SDK does not say when a server exits, and a write to a dead one would look as if it had been sent.
        """
        to_client, from_server = anyio.create_memory_object_stream[object]()
        async with self._transport.connect() as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(self._relay, incoming, to_client)
            with from_server:
                yield from_server, outgoing
            tasks.cancel_scope.cancel()

    async def _relay(self, incoming: AsyncIterator[object], to_client: MemoryObjectSendStream[object]) -> None:
        with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in incoming:
                await to_client.send(message)
        self._hung_up = True
        self.needs_check.set()


class Connection:
    """The connection to one server. It starts a new session when one is needed and the last has ended."""

    def __init__(
        self, name: str, transport: Transport, secrets: Secrets, connect_timeout: float, on_listing: OnListing
    ) -> None:
        self.name = name
        self.secrets = secrets
        self._transport = transport
        self._connect_timeout = connect_timeout
        self._on_listing = on_listing
        self._sessions: list[_Session] = []  # The last is the current one, and the others are ending.
        self._closed = False
        secrets.guard_logs()

    async def connect(self, wait_seconds: float | None = None) -> tuple[_Session, Client]:
        """Return the current session and its client, connecting first if need be.

        Callers share one attempt, which goes on even if they give up. Raises `ToolError` if the server is down.
        """
        if self._closed:
            raise self._unreachable("the desk is stopping")
        session = self._current_session()
        try:
            await asyncio.wait_for(session.settled.wait(), wait_seconds)
        except TimeoutError:
            raise self._unreachable("it has not answered yet") from None
        if session.is_over or not session.client:
            raise self._failure_of(session)
        return session, session.client

    @property
    def outage(self) -> str:
        """Say why the server is not connected just now, or return "" if it is."""
        session = self._sessions[-1]
        return str(self._failure_of(session)) if session.is_over or not session.client else ""

    async def call(self, tool: str, args: Json, wait_seconds: float, *, may_retry: bool = True) -> CallToolResult:
        """Call one of the server's tools, after waiting at most `wait_seconds` for a connection.

        Raises `OutcomeUnknown` if the call may have run, and a plain `ToolError` if it surely did not.
        """
        session, client = await self.connect(wait_seconds)
        try:
            return await client.call_tool(tool, args)
        except asyncio.CancelledError:
            session.needs_check.set()
            raise
        except SessionNotFoundError:  # The server has restarted, and did not run the call.
            session.end()
            if may_retry:
                return await self.call(tool, args, wait_seconds, may_retry=False)
            raise self._unreachable("it keeps losing the session") from None
        except Exception as error:
            session.needs_check.set()
            cause = self.secrets.hide(_describe(error))
            if never_arrived(error):
                raise self._unreachable(cause) from None
            if isinstance(error, MCPError) and error.code in (INVALID_PARAMS, METHOD_NOT_FOUND):
                raise ToolError(f'The MCP server "{self.name}" refused the call: {cause}.') from None
            raise OutcomeUnknown(f'The MCP server "{self.name}" gave no result: {cause}.') from None

    async def close(self) -> None:
        """End every session and wait for them. No call can be made afterwards."""
        self._closed = True
        for session in self._sessions:
            session.end()
        if self._sessions:
            await asyncio.wait([session.task for session in self._sessions])
        self.secrets.release_logs()

    def _current_session(self) -> _Session:
        """Return the last session, or start a new one if that is over."""
        if not self._sessions or self._sessions[-1].is_over:
            still_ending = [session for session in self._sessions if not session.task.done()]
            new_session = _Session(self._transport, self._connect_timeout, self._on_listing)
            self._sessions = [*still_ending, new_session]
        return self._sessions[-1]

    def _failure_of(self, session: _Session) -> ToolError:
        last_printed = self._transport.last_printed
        ending = f', and last printed "{last_printed}"' if last_printed else ""
        return self._unreachable(session.failure + ending)

    def _unreachable(self, cause: str) -> ToolError:
        cause = self.secrets.hide(cause)
        return ToolError(f'The MCP server "{self.name}" cannot be reached: {shorten(cause, 500)}.')


async def _list_tools(client: Client) -> list[ListedTool]:
    """Fetch every page of the server's list of tools."""
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _describe(error: BaseException) -> str:
    """Say what went wrong, in words that can stand inside a sentence."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError):
        return str(error.__cause__ or "").rstrip(".") or "the connection closed"
    return str(error).rstrip(".") or type(error).__name__
