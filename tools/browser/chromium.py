"""Runs Chromium behind two guards, neither of which a page can get round.

Every connection goes to a proxy that refuses it, unless its host is listed. And every request, of any page, frame,
worker or redirect, is paused until it is let go. Playwright's own routes miss redirects and some workers.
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
from deskgraph.tools.browser.requests import Paused
from deskgraph.tools.tool import ToolError

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_VARIABLES = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "SYSTEMROOT", "TEMP")


def find(desk: Desk, named: str) -> str:
    wanted = [str(desk.folder / Path(named).expanduser()), named] if named else _PROGRAMS
    if path := next(filter(None, map(shutil.which, wanted)), None):
        return path
    missing = f'there is no program "{named}"' if named else "Chromium is not on PATH"
    raise BadInput(f'[browser]: {missing}. Install it, or give its path as "chromium".')


class Chromium:
    """One life of the browser."""

    browser: Browser
    _session: CDPSession

    def __init__(self, hosts: Hosts, judge: Callable[[Paused], Awaitable[None]]) -> None:
        self._hosts, self._judge = hosts, judge
        self._parts = AsyncExitStack()

    async def start(self, path: str, sandbox: bool) -> None:
        dead_end = self._parts.enter_context(socket.socket())
        dead_end.bind(("127.0.0.1", 0))  # and never listens
        sandbox = sandbox and not (hasattr(os, "geteuid") and os.geteuid() == 0)  # as root it cannot have one
        try:
            playwright = await self._parts.enter_async_context(async_playwright())
            self.browser = await playwright.chromium.launch(
                executable_path=path,
                chromium_sandbox=sandbox,
                env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
                handle_sigint=False,  # the service first finishes its turns
                handle_sigterm=False,
                args=[
                    f"--proxy-server=http://127.0.0.1:{dead_end.getsockname()[1]}",
                    f"--proxy-bypass-list={self._hosts.bypass_rules}",
                    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
                    "--force-webrtc-ip-handling-policy",
                    "--disable-quic",
                ],
            )
            self._parts.push_async_callback(self.browser.close)
            self._session = await self.browser.new_browser_cdp_session()
            self._session.on("Fetch.requestPaused", self._paused)
            await self._session.send("Fetch.enable")
        except Error as error:
            await self.stop()
            hint = " If it cannot have a sandbox here, set sandbox = false." if "sandboxing" in error.message else ""
            raise ToolError(f"Chromium did not start: {error.message.splitlines()[0]}.{hint}") from None

    async def is_alive(self) -> bool:
        try:
            await asyncio.wait_for(self._session.send("Browser.getVersion"), 10)
        except Exception:  # when Playwright's driver is gone too, the error is a plain one
            return False
        return True

    async def stop(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._parts.aclose(), 10)

    async def _paused(self, event: Json) -> None:
        with suppress(Error):  # its page may have gone
            await self._judge(Paused(self._session, event))
