"""Gives each thread a page of its own, a bounded number of them, in a browser that is started when it is needed."""

import asyncio
import contextvars
import json
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from playwright.async_api import Error, StorageState

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text
from deskgraph.core.text import shorten
from deskgraph.desk.definition import Desk
from deskgraph.tools.browser import chromium
from deskgraph.tools.browser.chromium import Chromium
from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.browser.requests import Paused
from deskgraph.tools.browser.tab import Tab
from deskgraph.tools.tool import ToolError

T = TypeVar("T")


class NoPage(ToolError):
    """The thread has not opened one in this process, or it has been closed since."""


@dataclass
class _Slot:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # first come, first served
    tab: Tab | None = None
    callers: int = 0
    used: float = 0


class Tabs:
    def __init__(self, desk: Desk) -> None:
        assert desk.settings.browser
        self._desk, self._settings = desk, desk.settings.browser
        self.hosts = Hosts(self._settings.hosts)
        self._slots: dict[str, _Slot] = {}
        self._chromium: Chromium | None = None
        self._starting = asyncio.Lock()
        self._sweeper: asyncio.Task[None] | None = None
        self._errands: set[asyncio.Task[Any]] = set()

    async def open(self, *, strict: bool) -> None:
        """Find the mistakes in `[browser]` now. Only `strict` starts the browser to do so."""
        await asyncio.to_thread(chromium.find, self._desk, self._settings.chromium)
        await asyncio.to_thread(self._storage_state)
        try:
            if strict:
                await self._running()
        except ToolError as error:
            raise BadInput(f"[browser]: {error}") from None

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        await asyncio.gather(*self._errands, return_exceptions=True)
        running, self._chromium, self._sweeper, self._slots = self._chromium, None, None, {}
        if running:
            await running.stop()

    async def forget(self, thread_id: str) -> None:
        if slot := self._slots.pop(thread_id, None):
            self._drop(slot)

    @asynccontextmanager
    async def use(self, thread_id: str, *, may_open: bool = False) -> AsyncIterator[Tab]:
        """Nothing is awaited before the thread's lock, so calls that start side by side run in their order."""
        slot = self._slots.get(thread_id) or (self._new_slot(thread_id) if may_open else _Slot())
        slot.callers += 1
        # Ahead of the desk's own limit, which could not tell whether a form had been sent.
        seconds = 0.9 * self._desk.settings.tool_timeout
        try:
            async with asyncio.timeout(seconds), slot.turn:
                try:
                    yield await self._tab(slot, may_open)
                except asyncio.CancelledError:
                    self._drop(slot)  # it may be stuck, and nobody knows what it will do next
                    raise
        except TimeoutError:
            raise ToolError(f"The page did not answer within {seconds:.3g} seconds.") from None
        except Error as error:
            cause = error.message.splitlines()[0].split(": ", 1)[-1].removeprefix("Error: ").rstrip(".")
            raise ToolError(f"The browser could not do that: {shorten(cause, 200)}.") from None
        finally:
            slot.callers, slot.used = slot.callers - 1, time.monotonic()
            if self._slots.get(thread_id) is not slot:  # forgotten meanwhile
                self._drop(slot)

    def _new_slot(self, thread_id: str) -> _Slot:
        if len(self._slots) >= self._settings.max_pages:
            idle = [(bool(s.tab and s.tab.held), s.used, name) for name, s in self._slots.items() if not s.callers]
            if not idle:
                raise ToolError("Every page of the browser is in use. Try again in a moment.")
            self._drop(self._slots.pop(min(idle)[2]))  # one that may be waiting for an approval goes last
        return self._slots.setdefault(thread_id, _Slot())

    async def _tab(self, slot: _Slot, may_open: bool) -> Tab:
        if slot.tab and (slot.tab.is_lost or not (self._chromium and await self._chromium.is_alive())):
            self._drop(slot)
        if slot.tab:
            return slot.tab
        if not may_open:
            raise NoPage("No page is open. Call open_url.")
        # Shielded, so that a caller who gives up leaves no half-started browser.
        running = await asyncio.shield(self._errand(self._running()))
        context = await running.browser.new_context(
            viewport={"width": 1280, "height": 800},
            service_workers="block",
            accept_downloads=False,
            storage_state=await asyncio.to_thread(self._storage_state),
        )
        slot.tab = tab = Tab(context, self.hosts, self._desk.settings.mask)
        try:
            await tab.start()
        except Error:
            self._drop(slot)
            raise
        return tab

    async def _running(self) -> Chromium:
        async with self._starting:
            if self._chromium and not await self._chromium.is_alive():
                dead, self._chromium = self._chromium, None
                for slot in self._slots.values():
                    slot.tab = None
                await dead.stop()
            if not self._chromium:
                started = Chromium(self.hosts, self._judge)
                path = await asyncio.to_thread(chromium.find, self._desk, self._settings.chromium)
                await started.start(path, self._settings.sandbox)
                self._chromium = started
                self._sweeper = self._sweeper or asyncio.create_task(self._sweep())
            return self._chromium

    async def _judge(self, request: Paused) -> None:
        tabs = (slot.tab for slot in self._slots.values() if slot.tab and request.frame in slot.tab.frames)
        if tab := next(tabs, None):
            await tab.traffic.judge(request)
        else:  # a worker's, a popup's or the browser's own
            await (request.let_go() if request.only_reads and self.hosts.allow(request.url) else request.stop())

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(min(30, self._settings.idle_timeout / 2))
            for thread_id, slot in list(self._slots.items()):
                if not slot.callers and time.monotonic() - slot.used > self._settings.idle_timeout:
                    await self.forget(thread_id)

    def _drop(self, slot: _Slot) -> None:
        if slot.tab:
            self._errand(_close(slot.tab))
        slot.tab = None

    def _errand(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
        return task

    def _storage_state(self) -> StorageState | None:
        """Read for each new page, so that a renewed sign-in needs no restart."""
        if not self._settings.storage_state:
            return None
        path = self._desk.folder / self._settings.storage_state
        with suppress(ValueError, TypeError, KeyError):
            state = json.loads(read_text(path))
            return {"cookies": state["cookies"], "origins": state.get("origins", [])}
        raise BadInput(f"{path} is not a storage state. Make one with: playwright open --save-storage={path.name} URL")


async def _close(tab: Tab) -> None:
    with suppress(Exception):  # the browser may be gone
        await asyncio.wait_for(tab.context.close(), 10)
