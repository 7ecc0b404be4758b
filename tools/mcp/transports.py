"""The two ways to reach an MCP server: a process of its own, or Streamable HTTP."""

import logging
import os
import shutil
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from deskgraph.core.errors import BadInput
from deskgraph.core.text import shorten
from deskgraph.desk.tool_settings import McpSettings
from deskgraph.tools.mcp.secrets import Secrets

Streams = tuple[Any, Any]  # One is read from, and the other written to. The SDK keeps their types private.
log = logging.getLogger("deskgraph")


class StdioTransport:
    """Runs a server as a process, and talks to it through its standard input and output.

    The process gets the `env` setting and the SDK's few harmless variables, such as PATH and HOME. It gets no other.
    """

    def __init__(self, server: str, settings: McpSettings, secrets: Secrets, folder: Path) -> None:
        self._server = server
        self._secrets = secrets
        self.last_printed = ""  # The last line on its standard error, which may say why it failed.
        program, *args = map(secrets.fill, (*settings.command, *settings.args))
        env = {key: secrets.fill(value) for key, value in settings.env.items()}
        if program == "python":  # This means the desk's own, whether or not its environment is activated.
            program = sys.executable
        if os.sep in program:
            program = str(folder / Path(program).expanduser())
        if not shutil.which(program, path=env.get("PATH")):
            as_written = settings.command[0]
            raise BadInput(f'[mcp.{server}]: there is no program "{as_written}". Install it, or give its path.')
        self._parameters = StdioServerParameters(command=program, args=args, env=env, cwd=folder)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        """Start the process and yield its streams. It is stopped when the block ends."""
        read_end, write_end = os.pipe()
        self.last_printed = ""
        threading.Thread(target=self._read_stderr, args=[read_end], daemon=True).start()
        with os.fdopen(write_end, "w") as stderr:
            async with stdio_client(self._parameters, stderr) as streams:
                yield streams

    def _read_stderr(self, pipe: int) -> None:
        with os.fdopen(pipe, errors="replace") as lines:
            for line in lines:
                if not line.strip():
                    continue
                self.last_printed = shorten(self._secrets.hide(line), 300)
                # A server may print anything, even customers' words, so this is logged only when debugging.
                log.debug("An MCP server printed a line.", extra={"server": self._server, "line": self.last_printed})


class HttpTransport:
    """Talks to a server at an address, by Streamable HTTP."""

    last_printed = ""  # What a remote server prints cannot be seen.

    def __init__(self, server: str, settings: McpSettings, secrets: Secrets) -> None:
        self._url = secrets.fill(settings.url).strip()
        self._headers = {key: secrets.fill(value).strip() for key, value in settings.headers.items()}
        if not self._url.lower().startswith(("http://", "https://")):
            raise BadInput(f'[mcp.{server}]: "url" must be an address such as https://crm.example.com/mcp.')
        for key, value in self._headers.items():
            if not (value.isascii() and value.isprintable()):
                raise BadInput(f"[mcp.{server}]: the header {key} holds a line break, a curly quote or the like.")

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        """Open an HTTP client and yield its streams. It is closed when the block ends."""
        timeout = httpx2.Timeout(None, connect=5)  # The desk times each call itself.
        hooks = {"response": [_raise_if_refused]}
        async with (
            httpx2.AsyncClient(headers=self._headers, timeout=timeout, event_hooks=hooks) as http,
            streamable_http_client(self._url, http_client=http, keep_open_on_network_error=True) as streams,
        ):
            yield streams


Transport = StdioTransport | HttpTransport


def make_transport(server: str, settings: McpSettings, secrets: Secrets, folder: Path) -> Transport:
    """Make the transport that a server's settings ask for. Raises `BadInput` for a mistake in them."""
    if settings.url:
        return HttpTransport(server, settings, secrets)
    return StdioTransport(server, settings, secrets, folder)


class Refused(httpx2.RequestError):
    """The server turned the request away unread. The SDK would report that like a failure in the middle of it."""


async def _raise_if_refused(response: httpx2.Response) -> None:
    if response.status_code in (401, 403, 429) and response.request.method == "POST":
        raise Refused(f"it answered {response.status_code} {response.reason_phrase}", request=response.request)


def never_arrived(error: BaseException) -> bool:
    """Say whether a failed call surely did not reach the server's tool."""
    cause = error.__cause__
    if not isinstance(cause, Refused | httpx2.ConnectError | httpx2.ConnectTimeout):
        return False
    # Only a POST counts. A GET that fails was meant to resume the answer to a call that did arrive.
    return cause.request.method == "POST"
