"""The browser's tools in real Chromium. The host that is not allowed is a second local site."""

import pytest

from deskgraph import Service

from support.browsing import Browser
from support.site import Site


@pytest.fixture
def site():
    site = Site()
    yield site
    site.stop()


@pytest.fixture
def elsewhere():
    site = Site()
    yield site
    site.stop()


@pytest.fixture
def settings():
    return ""


@pytest.fixture
async def browser(chromium, desk, model, site, settings):
    desk.edit("agents/billing.md", "tools: [", "tools: [open_url, read_page, click, type_text, screenshot, delegate, ")
    desk.set(f'[browser]\nhosts = ["{site.host}"]\nsandbox = false\nchromium = "{chromium}"\n{settings}')
    async with Service() as service:
        yield Browser(service, site)
