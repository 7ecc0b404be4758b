"""Real Chromium against the real server. A test fails on any script error, or anything that a page's policy blocks."""

import threading
import time
from contextlib import ExitStack
from http.server import ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from support.pages import Shop
from support.running import KEY, serving

PATIENCE_MS = 30_000  # only a failing test waits it out
expect.set_options(timeout=PATIENCE_MS)


class Pages:
    """Opens pages, each in a browser context of its own unless it is a tab."""

    def __init__(self, browser, stack):
        self.browser, self.stack, self.faults = browser, stack, []

    def serve(self, key=KEY):
        """Start the desk as it is now. Returns a client that has the key."""
        self.http = self.stack.enter_context(serving(key=key))
        self.url = str(self.http.base_url).rstrip("/")
        return self.http

    def open(self, address, **options):
        context = self.browser.new_context(locale="en-GB", reduced_motion="reduce", **options)
        self.stack.callback(context.close)
        context.set_default_timeout(PATIENCE_MS)
        return self.open_tab(context, address)

    def open_tab(self, context, address):
        """One more tab in a browser, which shares that browser's storage."""
        page = context.new_page()
        page.on("pageerror", self.faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.goto(address if "://" in address else self.url + address)
        return page

    def customer(self, customer_id="K1", **options):
        """The chat page, signed in. Returns it and its thread's id."""
        opened = self.http.post("/v1/threads", json={"customer_id": customer_id}).json()
        return self.open(f"/#thread={opened['thread_id']}&token={opened['token']}", **options), opened["thread_id"]

    def console(self, place="", name="ana", **options):
        """Signed in with the API key."""
        page = self.open(f"/console#/{place}", **options)
        page.get_by_label("Your key").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("navigation", name="Console")).to_be_visible()
        return page

    @staticmethod
    def write(page, text, label="Your message"):
        page.get_by_role("textbox", name=label).fill(text)
        page.keyboard.press("Enter")

    @staticmethod
    def check_access(page):
        """With axe-core, in light and dark; and nothing makes the page scroll sideways."""
        for scheme, only in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
            page.emulate_media(color_scheme=scheme)
            results = Axe().run(page, options={"resultTypes": ["violations"], **only})
            assert not results.violations_count, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def browser(chromium):
    # Not for the whole session: while Playwright runs, no other test can start an event loop in this thread.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def pages(browser, desk, model):
    with ExitStack() as stack:
        yield (pages := Pages(browser, stack))
    assert not pages.faults


@pytest.fixture
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.url, server.attributes, server.tags = f"http://127.0.0.1:{server.server_port}", "", 1
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def later(monkeypatch):
    """Move the server's clock by so many seconds. The browser's stays."""

    def move(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return move
