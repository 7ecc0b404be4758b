"""One thread's page, in a browser context of its own."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from playwright.async_api import BrowserContext, Dialog, ElementHandle, Error, Page, Request

from deskgraph.core.masking import Mask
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

PageAction = Callable[[], Awaitable[object]]

# A thread has only one page, so these scripts make whatever would open a window open in that page.
_ONE_WINDOW_SCRIPT = "window.open = (url) => { if (url) location.assign(url); return null; };"
_RETARGET_SCRIPT = """(element, frames) => {
  const link = element.closest("a[href]"), form = element.form;
  const here = (target) => (["_top", "_parent", ...frames].includes(target) ? target : "_self");
  for (const each of [link, form].filter(Boolean)) each.setAttribute("target", here(each.getAttribute("target")));
  if (element.formTarget) element.formTarget = here(element.formTarget);
  return [link?.href ?? "", Boolean(form) && ["submit", "image"].includes(element.type)];
}"""


@dataclass(frozen=True)
class HeldSubmission:
    """A submission that was stopped, and the action that will make the page try it again."""

    args: Json  # The arguments that `submit_form` must be given for it.
    submission: Submission
    action: PageAction


@dataclass(frozen=True)
class _ClickEffect:
    """What a click on an element would do."""

    link: str  # The address that it would open, or "" if it is not a link.
    submits_form: bool


class Tab:
    """Opens, reads and acts on one thread's page. Each action returns the page's text as it is afterwards."""

    page: Page

    def __init__(self, context: BrowserContext, hosts: Hosts, mask: Mask) -> None:
        self.context = context
        self.traffic = Traffic(hosts, context.request)
        self.frame_ids: set[str] = set()  # By these ids of Chromium's, a paused request is known to be this page's.
        self.held: dict[str, HeldSubmission] = {}  # The key is the ticket.
        self._hosts = hosts
        self._mask = mask
        self._reader = Reader(hosts)
        self._crashed = False
        self._loading: set[Request] = set()
        self._last_activity = 0.0

    async def start(self) -> None:
        """Open a blank page, and listen to what happens in it."""
        await self.context.add_init_script(_ONE_WINDOW_SCRIPT)
        self.page = await self.context.new_page()
        self.context.on("page", _close_popup)
        self.page.on("dialog", _accept_dialog)
        self.page.on("crash", self._on_crash)
        self.page.on("request", self._on_request_began)
        self.page.on("requestfinished", self._on_request_ended)
        self.page.on("requestfailed", self._on_request_ended)
        session = await self.context.new_cdp_session(self.page)
        session.on("Page.frameAttached", self._on_frame_attached)
        session.on("Page.frameRequestedNavigation", self._on_navigation_requested)
        session.on("Page.frameNavigated", self._on_navigated)
        await session.send("Page.enable")
        tree = await session.send("Page.getFrameTree")
        self.frame_ids.add(tree["frameTree"]["frame"]["id"])

    @property
    def is_lost(self) -> bool:
        """Say whether the page has crashed or been closed."""
        return self._crashed or self.page.is_closed()

    async def open(self, url: str) -> str:
        """Go to an address and read the page. Raises `ToolError` if it redirects to a host that is not allowed."""
        traffic = self._new_traffic()
        self._reader.forget_page()
        try:
            response = await self.page.goto(url, wait_until="domcontentloaded", timeout=0)
        except Error:
            if not traffic.refused:
                raise
            raise ToolError(f"It redirects, and {self._hosts.refusal(traffic.refused[0])}") from None
        await self._wait_until_quiet()
        note = f"The site answered {response.status}.\n" if response and not response.ok else ""
        return note + await self.read()

    async def read(self, part: int = 1) -> str:
        """Return one part of the page's text, with its address above. The first part is 1."""
        self.check_is_open()
        end = part * PART_CHARS
        start = end - PART_CHARS
        reading = await self._reader.read(self.page.main_frame, end)
        if part > 1 and len(reading.text) <= start:
            raise ToolError(f"The page has no part {part}.")
        text = reading.text[start:end] or "(no visible text)"
        if len(reading.text) > end and part < MAX_PARTS:
            text += f"\n[There is more: call read_page with part {part + 1}.]"
        return f"Page: {shorten(self.page.url, 300)}\n\n{text}"

    async def click(self, number: int) -> str:
        """Click the element with this number, unless it is a link to a host that is not allowed."""
        element = await self._reader.element(number)
        effect = await self._keep_in_this_page(element)
        opens_address = effect.link and not effect.link.startswith("javascript:")
        if opens_address and not self._hosts.allow(effect.link):
            raise ToolError(self._hosts.refusal(effect.link))
        click = partial(element.click, timeout=ACTION_MS, no_wait_after=True)
        return await self._act(click, submits_form=effect.submits_form)

    async def type(self, number: int, text: str) -> str:
        """Replace the text in the field with this number, or choose the option of a list that has this text."""
        element = await self._reader.element(number)
        await self._keep_in_this_page(element)
        tag = await element.evaluate("element => element.localName")
        if tag == "input" and re.search(r"[\r\n]", text):
            raise ToolError("This field takes one line, and Enter is never pressed. Type the text, then click.")
        if tag != "select":
            return await self._act(partial(element.fill, text, timeout=ACTION_MS))
        options = await element.evaluate("list => [...list.options].map((option) => option.label)")
        if text not in options:
            raise ToolError("The list has no such option. Give one exactly as the page shows it.")
        return await self._act(partial(element.select_option, label=text, timeout=ACTION_MS))

    async def submit(self, held: HeldSubmission, traffic: Traffic) -> str:
        """Repeat the action that was stopped, while `traffic` lets through what was approved and nothing else."""
        self.traffic = traffic
        try:
            with suppress(Error):  # The traffic tells what became of the request, even if the action fails.
                await held.action()
            await self._wait_until_quiet()
        finally:
            traffic.approved = None
        if traffic.sending:
            await asyncio.wait([traffic.sending])
            await self._wait_until_quiet()
        return await self.read()

    def check_is_open(self) -> None:
        """Raise `ToolError` unless the tab shows a page of an allowed host."""
        if not self._hosts.allow(self.page.url):
            raise ToolError("No page is open. Call open_url.")

    def _new_traffic(self) -> Traffic:
        """Start a fresh record of what the page tries to send, and return it."""
        self.traffic = Traffic(self._hosts, self.context.request)
        return self.traffic

    async def _keep_in_this_page(self, element: ElementHandle) -> _ClickEffect:
        """Make the element's link or form open in this page, and return what a click on it would do."""
        frame_names = [frame.name for frame in self.page.frames if frame.name]
        link, submits_form = await element.evaluate(_RETARGET_SCRIPT, frame_names)
        return _ClickEffect(str(link), submits_form)

    async def _act(self, action: PageAction, *, submits_form: bool = False) -> str:
        """Carry out an action, and read the page.

        Raises `ToolError` if the page then tried to send something, or to go to a host that is not allowed.
        """
        traffic = self._new_traffic()
        traffic.submitting = submits_form
        await action()
        await self._wait_until_quiet()
        if traffic.stopped and not traffic.left_page:  # On a page that is gone, the action cannot be repeated.
            reading = await self._reader.read(self.page.main_frame, MAX_PARTS * PART_CHARS)
            submission = traffic.stopped[0]
            args = submission.for_approval(reading.values, reading.passwords, self._mask)
            self.held[args["ticket"]] = HeldSubmission(args, submission, action)
            raise ToolError(
                "Nothing was sent: this submits a form, which a person must approve. To ask them, call submit_form "
                f"with exactly these arguments: {json.dumps(args, ensure_ascii=False)}"
            )
        if traffic.refused and not traffic.left_page:
            raise ToolError(self._hosts.refusal(traffic.refused[0]))
        note = "The last page tried to send something as it closed. Nothing was sent.\n" if traffic.stopped else ""
        return note + await self.read()

    async def _wait_until_quiet(self) -> None:
        """Wait until the page has been quiet for a moment.

        A page that never is gets a few seconds, and longer only while it is loading another page.
        """
        started = time.monotonic()
        self._last_activity = started
        while self._loading or time.monotonic() - self._last_activity < QUIET_SECONDS:
            is_navigating = any(request.is_navigation_request() for request in self._loading)
            is_out_of_time = time.monotonic() - started > SETTLE_SECONDS
            if self.is_lost or (is_out_of_time and not is_navigating):
                break
            await asyncio.sleep(0.05)
        self._loading.clear()

    def _on_crash(self, page: Page) -> None:
        self._crashed = True

    def _on_request_began(self, request: Request) -> None:
        self._loading.add(request)

    def _on_request_ended(self, request: Request) -> None:
        self._loading.discard(request)
        self._last_activity = time.monotonic()

    def _on_frame_attached(self, event: Json) -> None:
        self.frame_ids.add(event["frameId"])

    def _on_navigation_requested(self, event: Json) -> None:
        self.traffic.submitting = event["reason"].startswith("formSubmission")

    def _on_navigated(self, event: Json) -> None:
        is_main_frame = "parentId" not in event["frame"]
        if is_main_frame:
            self.traffic.left_page = True


async def _accept_dialog(dialog: Dialog) -> None:
    """Say yes to "Are you sure?". That is safe, since what the page then sends is stopped like any other request."""
    with suppress(Error):
        await dialog.accept()


async def _close_popup(page: Page) -> None:
    with suppress(Error):
        await page.close()
