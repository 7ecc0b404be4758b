"""One thread's page, in a browser context of its own."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from playwright.async_api import BrowserContext, Dialog, ElementHandle, Error, Page, Request

from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import Json
from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.browser.reading import Reader
from deskgraph.tools.browser.submission import Submission
from deskgraph.tools.browser.traffic import Traffic
from deskgraph.tools.tool import ToolError

PART_CHARS = 9_000
MAX_PARTS = 20
ACTION_MS = 5_000
QUIET_SECONDS = 0.3
SETTLE_SECONDS = 5

# There is one page, so what would open a window opens here.
_ONE_WINDOW = "window.open = (url) => { if (url) location.assign(url); return null; };"
_AIM = """(element, frames) => {
  const link = element.closest("a[href]"), form = element.form;
  const here = (target) => (["_top", "_parent", ...frames].includes(target) ? target : "_self");
  for (const each of [link, form].filter(Boolean)) each.setAttribute("target", here(each.getAttribute("target")));
  if (element.formTarget) element.formTarget = here(element.formTarget);
  return [link?.href ?? "", Boolean(form) && ["submit", "image"].includes(element.type)];
}"""


@dataclass(frozen=True)
class Held:
    """A submission that was stopped, and the action that will make the page try it again."""

    args: Json
    submission: Submission
    action: Callable[[], Awaitable[object]]


class Tab:
    page: Page

    def __init__(self, context: BrowserContext, hosts: Hosts, masks: Sequence[re.Pattern[str]]) -> None:
        self.context, self._hosts, self._masks = context, hosts, masks
        self.traffic = Traffic(hosts, context.request)
        self.frames: set[str] = set()  # Chromium's ids, by which a paused request is known to be this page's
        self.held: dict[str, Held] = {}  # by ticket
        self.crashed = False
        self._reader = Reader(hosts)
        self._loading: set[Request] = set()
        self._stirred = 0.0

    async def start(self) -> None:
        await self.context.add_init_script(_ONE_WINDOW)
        self.page = await self.context.new_page()
        self.context.on("page", _close_popup)
        self.page.on("dialog", _accept)
        self.page.on("crash", lambda _: setattr(self, "crashed", True))
        self.page.on("request", self._began)
        self.page.on("requestfinished", self._ended)
        self.page.on("requestfailed", self._ended)
        session = await self.context.new_cdp_session(self.page)
        session.on("Page.frameAttached", lambda event: self.frames.add(event["frameId"]))
        session.on("Page.frameRequestedNavigation", self._leaving)
        session.on("Page.frameNavigated", self._arrived)
        await session.send("Page.enable")
        self.frames.add((await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"])

    @property
    def is_lost(self) -> bool:
        return self.crashed or self.page.is_closed()

    async def open(self, url: str) -> str:
        traffic = self._watch()
        self._reader.forget_page()
        try:
            response = await self.page.goto(url, wait_until="domcontentloaded", timeout=0)
        except Error:
            if not traffic.refused:
                raise
            raise ToolError(f"It redirects, and {self._hosts.refusal(traffic.refused[0])}") from None
        await self._settle()
        return (f"The site answered {response.status}.\n" if response and not response.ok else "") + await self.read()

    async def read(self, part: int = 1) -> str:
        self.check_is_open()
        end = part * PART_CHARS
        text = (await self._reader.read(self.page.main_frame, end)).text
        if part > 1 and len(text) <= end - PART_CHARS:
            raise ToolError(f"The page has no part {part}.")
        more = f"\n[There is more: call read_page with part {part + 1}.]" if text[end:] and part < MAX_PARTS else ""
        return f"Page: {shorten(self.page.url, 300)}\n\n{text[end - PART_CHARS : end] or '(no visible text)'}{more}"

    async def click(self, number: int) -> str:
        element = await self._reader.element(number)
        link, submits = await self._aim(element)
        if link and not link.startswith("javascript:") and not self._hosts.allow(link):
            raise ToolError(self._hosts.refusal(link))
        return await self._act(partial(element.click, timeout=ACTION_MS, no_wait_after=True), submits=submits)

    async def type(self, number: int, text: str) -> str:
        element = await self._reader.element(number)
        await self._aim(element)
        kind = await element.evaluate("element => element.localName")
        if kind == "input" and re.search(r"[\r\n]", text):
            raise ToolError("This field takes one line, and Enter is never pressed. Type the text, then click.")
        if kind != "select":
            return await self._act(partial(element.fill, text, timeout=ACTION_MS))
        if text in await element.evaluate("list => [...list.options].map((option) => option.label)"):
            return await self._act(partial(element.select_option, label=text, timeout=ACTION_MS))
        raise ToolError("The list has no such option. Give one exactly as the page shows it.")

    async def submit(self, held: Held, traffic: Traffic) -> str:
        """Repeat the action, for `traffic` to let through what was approved and nothing else."""
        self.traffic = traffic
        try:
            with suppress(Error):  # the traffic tells what became of it
                await held.action()
            await self._settle()
        finally:
            traffic.approved = None
        if traffic.sending:
            await asyncio.wait([traffic.sending])
            await self._settle()
        return await self.read()

    def check_is_open(self) -> None:
        if not self._hosts.allow(self.page.url):
            raise ToolError("No page is open. Call open_url.")

    def _watch(self) -> Traffic:
        self.traffic = Traffic(self._hosts, self.context.request)
        return self.traffic

    async def _aim(self, element: ElementHandle) -> tuple[str, bool]:
        """Keep what it opens in this page. Returns its address if it is a link, and whether it submits a form."""
        link, submits = await element.evaluate(_AIM, [frame.name for frame in self.page.frames if frame.name])
        return str(link), submits

    async def _act(self, action: Callable[[], Awaitable[object]], *, submits: bool = False) -> str:
        traffic = self._watch()
        traffic.submitting = submits
        await action()
        await self._settle()
        if traffic.stopped and not traffic.moved_on:  # on a page that is gone, the action cannot be repeated
            seen = await self._reader.read(self.page.main_frame, MAX_PARTS * PART_CHARS)
            args = traffic.stopped[0].for_approval(seen.values, seen.passwords, self._masks)
            self.held[args["ticket"]] = Held(args, traffic.stopped[0], action)
            raise ToolError(
                "Nothing was sent: this submits a form, which a person must approve. To ask them, call submit_form "
                f"with exactly these arguments: {json.dumps(args, ensure_ascii=False)}"
            )
        if traffic.refused and not traffic.moved_on:
            raise ToolError(self._hosts.refusal(traffic.refused[0]))
        note = "The last page tried to send something as it closed. Nothing was sent.\n" if traffic.stopped else ""
        return note + await self.read()

    async def _settle(self) -> None:
        """Wait until the page has been quiet for a moment. One that never is gets a few seconds."""
        self._stirred = began = time.monotonic()
        while self._loading or time.monotonic() - self._stirred < QUIET_SECONDS:
            navigating = any(request.is_navigation_request() for request in self._loading)
            if self.is_lost or (time.monotonic() - began > SETTLE_SECONDS and not navigating):
                break
            await asyncio.sleep(0.05)
        self._loading.clear()

    def _began(self, request: Request) -> None:
        self._loading.add(request)

    def _ended(self, request: Request) -> None:
        self._loading.discard(request)
        self._stirred = time.monotonic()

    def _leaving(self, event: Json) -> None:
        self.traffic.submitting = event["reason"].startswith("formSubmission")

    def _arrived(self, event: Json) -> None:
        self.traffic.moved_on |= "parentId" not in event["frame"]


async def _accept(dialog: Dialog) -> None:
    """Saying yes to "Are you sure?" is safe: what the page then sends is stopped like any other request."""
    with suppress(Error):
        await dialog.accept()


async def _close_popup(page: Page) -> None:
    with suppress(Error):
        await page.close()
