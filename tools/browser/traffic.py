"""Decides what one thread's page may send: what only reads, and the one request that an operator approved."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import APIRequestContext, Error

from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.browser.requests import Paused
from deskgraph.tools.browser.submission import Submission
from deskgraph.tools.tool import OutcomeUnknown, ToolError

_NEVER_ARRIVED = ("ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH")


@dataclass
class Traffic:
    """What the page tried during one call."""

    hosts: Hosts
    client: APIRequestContext
    approved: Submission | None = None
    submitting: bool = False  # a form is on its way, so even a GET is a submission
    moved_on: bool = False  # to another page, whose own requests are not this call's doing
    refused: list[str] = field(default_factory=list)  # pages on other hosts
    stopped: list[Submission] = field(default_factory=list)
    sending: asyncio.Task[None] | None = None
    status: int | None = None  # of the answer to the approved request
    failure: str = ""

    async def judge(self, request: Paused) -> None:
        if not self.hosts.allow(request.url):
            self.refused += [request.url] if request.is_page else []
            return await request.stop()
        submission = Submission.of(request)
        if submission == self.approved and not self.sending:
            self.sending = asyncio.create_task(self._send(request))
            return None
        if request.is_page and request.only_reads and "?" in request.url:
            await asyncio.sleep(0.05)  # word that a script has submitted a form comes by another road
        if request.only_reads and not (request.is_page and self.submitting and not self.sending):
            return await request.let_go()
        self.submitting &= not request.is_page
        if request.is_deliberate and not self.moved_on and submission != self.approved:
            self.stopped.insert(0 if request.is_page else len(self.stopped), submission)
        return await request.stop()

    async def _send(self, request: Paused) -> None:
        """Not through Chromium, which quietly sends a request again when a reused connection drops."""
        try:
            response = await self.client.fetch(
                request.url,
                method=request.method,
                headers=request.headers,
                data=request.body or None,
                max_redirects=0,  # the page follows them, so each hop is judged
                timeout=0,
            )
            self.status = response.status
            await request.answer(response)
            await response.dispose()
        except Error as error:
            self.failure = error.message.splitlines()[0].partition(": ")[2]
            with suppress(Error):
                await request.stop()

    def check_outcome(self) -> None:
        """Raises unless the site took the approved request."""
        if not self.sending:
            raise ToolError("Nothing was sent: the page no longer sends what was approved. Read it, and start again.")
        if self.status is None and any(sign in self.failure for sign in _NEVER_ARRIVED):
            raise ToolError(f"Nothing was sent: the site cannot be reached ({self.failure}).")
        if self.status is None or self.status >= 500:
            raise OutcomeUnknown(f"The form was sent, and the site's answer was {self.status or 'lost'}.")
        if self.status in (307, 308):
            raise ToolError("The site wants the form sent on to another address, which was not approved.")
