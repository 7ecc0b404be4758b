"""Gives each thread a page of its own, up to a limit, in a browser that is started when it is needed."""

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
from deskgraph.tools.browser.chromium import Chromium, find_program
from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.browser.requests import PausedRequest
from deskgraph.tools.browser.tab import Tab
from deskgraph.tools.tool import ToolError

T = TypeVar("T")


class NoPage(ToolError):
    """The thread has not opened a page in this process, or its page has been closed since."""


@dataclass
class _Slot:
    """One thread's place in the browser."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # Calls get it in the order in which they asked.
    tab: Tab | None = None
    callers: int = 0  # How many calls hold the lock or wait for it.
    last_used: float = 0

    @property
    def holds_submission(self) -> bool:
        """Say whether its page has a form that may be waiting for an approval."""
        return bool(self.tab and self.tab.held)


class Tabs:
    """The tabs of all threads, and the browser that they are in."""

    def __init__(self, desk: Desk) -> None:
        assert desk.settings.browser
        self._desk = desk
        self._settings = desk.settings.browser
        self.hosts = Hosts(self._settings.hosts)
        self._slots: dict[str, _Slot] = {}  # The key is the thread's id.
        self._chromium: Chromium | None = None
        self._start_lock = asyncio.Lock()
        self._idle_closer: asyncio.Task[None] | None = None
        self._background_tasks: set[asyncio.Task[Any]] = set()

    async def open(self, *, strict: bool) -> None:
        """Raise `BadInput` for any mistake in `[browser]`. Only with `strict` is the browser started to find one."""
        await asyncio.to_thread(find_program, self._desk, self._settings.chromium)
        await asyncio.to_thread(self._read_storage_state)
        if strict:
            try:
                await self._ensure_running()
            except ToolError as error:
                raise BadInput(f"[browser]: {error}") from None

    async def close(self) -> None:
        """Stop the browser, and with it every thread's page."""
        if self._idle_closer:
            self._idle_closer.cancel()
        await asyncio.gather(*self._background_tasks, return_exceptions=True)
        chromium = self._chromium
        self._chromium = None
        self._idle_closer = None
        self._slots = {}
        if chromium:
            await chromium.stop()

    async def forget(self, thread_id: str) -> None:
        """Close a thread's page, if it has one."""
        slot = self._slots.pop(thread_id, None)
        if slot:
            self._discard_tab(slot)

    @asynccontextmanager
    async def use(self, thread_id: str, *, may_open: bool = False) -> AsyncIterator[Tab]:
        """Lend a thread's tab to one call at a time, and turn a time-out or a browser's error into a `ToolError`.

        Raises `NoPage` if the thread has no tab, unless `may_open` allows a new one.
        """
        # Nothing is awaited before the lock, so calls that start side by side run in their order.
        slot = self._slot_for(thread_id, may_open)
        slot.callers += 1
        # This time-out comes before the desk's own, which could not tell whether a form had been sent.
        seconds = 0.9 * self._desk.settings.tool_timeout
        try:
            async with asyncio.timeout(seconds), slot.lock:
                try:
                    yield await self._working_tab(slot, may_open)
                except asyncio.CancelledError:
                    self._discard_tab(slot)  # The page may be stuck, and nobody knows what it will do next.
                    raise
        except TimeoutError:
            raise ToolError(f"The page did not answer within {seconds:.3g} seconds.") from None
        except Error as error:
            raise ToolError(f"The browser could not do that: {shorten(_cause_of(error), 200)}.") from None
        finally:
            slot.callers -= 1
            slot.last_used = time.monotonic()
            if self._slots.get(thread_id) is not slot:  # The thread was forgotten in the meantime.
                self._discard_tab(slot)

    def _slot_for(self, thread_id: str, may_open: bool) -> _Slot:
        """Return the thread's slot, or a new one. A new one is kept only if the call may open a page."""
        if thread_id in self._slots:
            return self._slots[thread_id]
        slot = _Slot()
        if may_open:
            if len(self._slots) >= self._settings.max_pages:
                self._free_a_slot()
            self._slots[thread_id] = slot
        return slot

    def _free_a_slot(self) -> None:
        """Close the page that has been idle longest. One that may be waiting for an approval goes last."""
        idle = [
            (slot.holds_submission, slot.last_used, thread_id)
            for thread_id, slot in self._slots.items()
            if not slot.callers
        ]
        if not idle:
            raise ToolError("Every page of the browser is in use. Try again in a moment.")
        _, _, thread_id = min(idle)
        self._discard_tab(self._slots.pop(thread_id))

    async def _working_tab(self, slot: _Slot, may_open: bool) -> Tab:
        """Return the slot's tab if it still works, or else open a new one if that is allowed."""
        if slot.tab and not await self._still_works(slot.tab):
            self._discard_tab(slot)
        if slot.tab:
            return slot.tab
        if not may_open:
            raise NoPage("No page is open. Call open_url.")
        # The start is shielded, so that a caller who gives up leaves no half-started browser.
        chromium = await asyncio.shield(self._in_background(self._ensure_running()))
        context = await chromium.browser.new_context(
            viewport={"width": 1280, "height": 800},
            service_workers="block",
            accept_downloads=False,
            storage_state=await asyncio.to_thread(self._read_storage_state),
        )
        tab = Tab(context, self.hosts, self._desk.settings.masking)
        slot.tab = tab
        try:
            await tab.start()
        except Error:
            self._discard_tab(slot)
            raise
        return tab

    async def _still_works(self, tab: Tab) -> bool:
        if tab.is_lost or not self._chromium:
            return False
        return await self._chromium.is_alive()

    async def _ensure_running(self) -> Chromium:
        """Return the browser, after starting one if there is none or it has died."""
        async with self._start_lock:
            if self._chromium and not await self._chromium.is_alive():
                dead = self._chromium
                self._chromium = None
                for slot in self._slots.values():
                    slot.tab = None
                await dead.stop()
            if not self._chromium:
                chromium = Chromium(self.hosts, self._judge)
                path = await asyncio.to_thread(find_program, self._desk, self._settings.chromium)
                await chromium.start(path, self._settings.sandbox)
                self._chromium = chromium
                if not self._idle_closer:
                    self._idle_closer = asyncio.create_task(self._close_idle_pages())
            return self._chromium

    async def _judge(self, request: PausedRequest) -> None:
        """Decide what becomes of a request, or leave that to the tab that made it."""
        tab = self._tab_with_frame(request.frame_id)
        if tab:
            await tab.traffic.judge(request)
            return
        # The request is a worker's, a popup's or the browser's own.
        if request.only_reads and self.hosts.allow(request.url):
            await request.let_go()
        else:
            await request.stop()

    def _tab_with_frame(self, frame_id: str) -> Tab | None:
        for slot in self._slots.values():
            if slot.tab and frame_id in slot.tab.frame_ids:
                return slot.tab
        return None

    async def _close_idle_pages(self) -> None:
        """Keep closing the pages that have not been used for `idle_timeout`, until this task is cancelled."""
        while True:
            await asyncio.sleep(min(30, self._settings.idle_timeout / 2))
            for thread_id, slot in list(self._slots.items()):
                idle_seconds = time.monotonic() - slot.last_used
                if not slot.callers and idle_seconds > self._settings.idle_timeout:
                    await self.forget(thread_id)

    def _discard_tab(self, slot: _Slot) -> None:
        """Empty the slot at once, and close its tab in the background."""
        if slot.tab:
            self._in_background(_close_tab(slot.tab))
        slot.tab = None

    def _in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a task that `close` will wait for. It inherits no context from the turn that started it."""
        task = asyncio.create_task(work, context=contextvars.Context())
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)
        return task

    def _read_storage_state(self) -> StorageState | None:
        """Read the saved sign-in, if the desk has one. Each new page does so, so a renewed one needs no restart."""
        if not self._settings.storage_state:
            return None
        path = self._desk.folder / self._settings.storage_state
        with suppress(ValueError, TypeError, KeyError):
            state = json.loads(read_text(path))
            return {"cookies": state["cookies"], "origins": state.get("origins", [])}
        raise BadInput(f"{path} is not a storage state. Make one with: playwright open --save-storage={path.name} URL")


def _cause_of(error: Error) -> str:
    """Return the first line of a Playwright error, without the name of the method that raised it."""
    first_line = error.message.splitlines()[0]
    without_method = first_line.split(": ", 1)[-1]
    return without_method.removeprefix("Error: ").rstrip(".")


async def _close_tab(tab: Tab) -> None:
    with suppress(Exception):  # The browser may be gone.
        await asyncio.wait_for(tab.context.close(), 10)
