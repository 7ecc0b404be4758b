"""Runs Chromium behind two guards, neither of which a page can get round.

First, every connection goes to a proxy that refuses it, unless its host is listed. Second, every request of any page,
frame, worker or redirect is paused until it has been judged. Playwright's own routes are not used for that, because
they miss redirects and some workers.
"""

import asyncio
import os
import shutil
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from playwright.async_api import Browser, CDPSession, Error, async_playwright

from deskgraph.core.errors import BadInput
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import Desk
from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.browser.requests import PausedRequest
from deskgraph.tools.tool import ToolError

_USUAL_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# These are the only environment variables that Chromium gets.
_VARIABLES = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "SYSTEMROOT", "TEMP")


def find_program(desk: Desk, named: str) -> str:
    """Return the path of the program that the desk names, or of Chromium on PATH if it names none.

    Raises `BadInput` if there is no such program.
    """
    candidates = [str(desk.folder / Path(named).expanduser()), named] if named else _USUAL_PROGRAMS
    for candidate in candidates:
        path = shutil.which(candidate)
        if path:
            return path
    missing = f'there is no program "{named}"' if named else "Chromium is not on PATH"
    raise BadInput(f'[browser]: {missing}. Install it, or give its path as "chromium".')


class Chromium:
    """One run of the browser, from its start to its stop. It hands each request to `judge` before it is sent."""

    browser: Browser
    _session: CDPSession

    def __init__(self, hosts: Hosts, judge: Callable[[PausedRequest], Awaitable[None]]) -> None:
        self._hosts = hosts
        self._judge = judge
        self._exit_stack = AsyncExitStack()

    async def start(self, path: str, sandbox: bool) -> None:
        """Launch the program at `path` behind both guards. Raises `ToolError` if it does not start."""
        # The proxy is a port that is bound and never listens, so every connection to it is refused.
        proxy = self._exit_stack.enter_context(socket.socket())
        proxy.bind(("127.0.0.1", 0))
        proxy_port = proxy.getsockname()[1]
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        try:
            playwright = await self._exit_stack.enter_async_context(async_playwright())
            self.browser = await playwright.chromium.launch(
                executable_path=path,
                chromium_sandbox=sandbox and not is_root,  # As root, it cannot have a sandbox.
                env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
                handle_sigint=False,  # On a signal, the service first finishes its turns.
                handle_sigterm=False,
                args=[
                    f"--proxy-server=http://127.0.0.1:{proxy_port}",
                    f"--proxy-bypass-list={self._hosts.bypass_rules}",
                    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
                    "--force-webrtc-ip-handling-policy",
                    "--disable-quic",
                ],
            )
            self._exit_stack.push_async_callback(self.browser.close)
            self._session = await self.browser.new_browser_cdp_session()
            self._session.on("Fetch.requestPaused", self._on_request_paused)
            await self._session.send("Fetch.enable")
        except Error as error:
            await self.stop()
            hint = " If it cannot have a sandbox here, set sandbox = false." if "sandboxing" in error.message else ""
            raise ToolError(f"Chromium did not start: {error.message.splitlines()[0]}.{hint}") from None

    async def is_alive(self) -> bool:
        """Say whether the browser answers within ten seconds."""
        try:
            await asyncio.wait_for(self._session.send("Browser.getVersion"), 10)
        except Exception:  # When Playwright's driver is gone too, the error is not one of Playwright's own.
            return False
        return True

    async def stop(self) -> None:
        """Close the browser, waiting at most ten seconds. Errors are ignored, since it may be dead already."""
        with suppress(Exception):
            await asyncio.wait_for(self._exit_stack.aclose(), 10)

    async def _on_request_paused(self, event: Json) -> None:
        with suppress(Error):  # The request's page may have gone.
            await self._judge(PausedRequest(self._session, event))
