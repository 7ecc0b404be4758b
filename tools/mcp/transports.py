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

Streams = tuple[Any, Any]  # to read from and to write to; the SDK keeps their types private
log = logging.getLogger("deskgraph")


class Stdio:
    """The process gets `env` and the SDK's few harmless variables, such as PATH and HOME. It gets no other."""

    def __init__(self, name: str, settings: McpSettings, secrets: Secrets, folder: Path) -> None:
        self._name, self._secrets = name, secrets
        self.last_words = ""
        program, *args = map(secrets.fill, (*settings.command, *settings.args))
        env = {key: secrets.fill(value) for key, value in settings.env.items()}
        if program == "python":  # the desk's own, whether or not its environment is activated
            program = sys.executable
        if os.sep in program:
            program = str(folder / Path(program).expanduser())
        if not shutil.which(program, path=env.get("PATH")):
            raise BadInput(f'[mcp.{name}]: there is no program "{settings.command[0]}". Install it, or give its path.')
        self._parameters = StdioServerParameters(command=program, args=args, env=env, cwd=folder)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        ours, theirs = os.pipe()
        self.last_words = ""
        threading.Thread(target=self._listen, args=[ours], daemon=True).start()
        with os.fdopen(theirs, "w") as errors:
            async with stdio_client(self._parameters, errors) as streams:
                yield streams

    def _listen(self, pipe: int) -> None:
        """A server may print anything, customers' words too, so it is logged only when debugging."""
        with os.fdopen(pipe, errors="replace") as lines:
            for line in filter(str.strip, lines):
                self.last_words = shorten(self._secrets.hide(line), 300)
                log.debug("An MCP server printed a line.", extra={"server": self._name, "line": self.last_words})


class Refused(httpx2.RequestError):
    """The server turned the request away unread. The SDK would report that like a failure in the middle of it."""


class Http:
    last_words = ""

    def __init__(self, name: str, settings: McpSettings, secrets: Secrets) -> None:
        self._url = secrets.fill(settings.url).strip()
        self._headers = {key: secrets.fill(value).strip() for key, value in settings.headers.items()}
        if not self._url.lower().startswith(("http://", "https://")):
            raise BadInput(f'[mcp.{name}]: "url" must be an address such as https://crm.example.com/mcp.')
        for key, value in self._headers.items():
            if not (value.isascii() and value.isprintable()):
                raise BadInput(f"[mcp.{name}]: the header {key} holds a line break, a curly quote or the like.")

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        timeout = httpx2.Timeout(None, connect=5)  # the desk times each call itself
        async with (
            httpx2.AsyncClient(headers=self._headers, timeout=timeout, event_hooks={"response": [_refusal]}) as http,
            streamable_http_client(self._url, http_client=http, keep_open_on_network_error=True) as streams,
        ):
            yield streams


async def _refusal(response: httpx2.Response) -> None:
    if response.status_code in (401, 403, 429) and response.request.method == "POST":
        raise Refused(f"it answered {response.status_code} {response.reason_phrase}", request=response.request)


def never_arrived(error: BaseException) -> bool:
    """Only the POST counts: a GET that fails was to resume the answer to a call that did arrive."""
    cause = error.__cause__
    return isinstance(cause, Refused | httpx2.ConnectError | httpx2.ConnectTimeout) and cause.request.method == "POST"
