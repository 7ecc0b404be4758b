"""Decides what one thread's page may send: what only reads, and the one request that an operator approved."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import APIRequestContext, Error

from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.browser.requests import PausedRequest
from deskgraph.tools.browser.submission import Submission
from deskgraph.tools.tool import OutcomeUnknown, ToolError

# These error codes mean that no connection was made, so the site cannot have seen the request.
_NEVER_ARRIVED = ("ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH")


@dataclass
class Traffic:
    """Judges the requests that a page makes during one call, and keeps a record of what became of them."""

    hosts: Hosts
    client: APIRequestContext
    approved: Submission | None = None
    submitting: bool = False  # A form is on its way, so even a GET is a submission.
    left_page: bool = False  # The tab has gone to another page, whose own requests are not this call's doing.
    refused: list[str] = field(default_factory=list)  # The addresses of pages on hosts that are not allowed.
    stopped: list[Submission] = field(default_factory=list)  # Those that would have loaded a page come first.

    # What became of the approved request:
    sending: asyncio.Task[None] | None = None
    status: int | None = None
    failure: str = ""

    async def judge(self, request: PausedRequest) -> None:
        """Send a request if it is the approved one, let it go if it only reads, and otherwise stop it."""
        if not self.hosts.allow(request.url):
            if request.is_page:
                self.refused.append(request.url)
            await request.stop()
            return

        submission = Submission.of(request)
        if submission == self.approved and not self.sending:
            self.sending = asyncio.create_task(self._send(request))
            return

        if request.is_page and request.only_reads and "?" in request.url:
            # A script may have submitted a form. The event that says so comes separately, and may be a moment late.
            await asyncio.sleep(0.05)
        is_form = request.is_page and self.submitting and not self.sending
        if request.only_reads and not is_form:
            await request.let_go()
            return

        if request.is_page:
            self.submitting = False
        if request.is_deliberate and not self.left_page and submission != self.approved:
            position = 0 if request.is_page else len(self.stopped)
            self.stopped.insert(position, submission)
        await request.stop()

    async def _send(self, request: PausedRequest) -> None:
        """Send the approved request, and give its answer to the page.

        It does not go through Chromium, which quietly sends a request again when a reused connection drops.
        """
        try:
            response = await self.client.fetch(
                request.url,
                method=request.method,
                headers=request.headers,
                data=request.body or None,
                max_redirects=0,  # The page follows them, so that each hop is judged.
                timeout=0,
            )
            self.status = response.status
            await request.answer(response)
            await response.dispose()
        except Error as error:
            first_line = error.message.splitlines()[0]
            self.failure = first_line.partition(": ")[2]
            with suppress(Error):
                await request.stop()

    def check_outcome(self) -> None:
        """Check that the approved request was sent and answered.

        Raises `OutcomeUnknown` if it is not known whether the site acted on it, and `ToolError` if it did not.
        """
        if not self.sending:
            raise ToolError("Nothing was sent: the page no longer sends what was approved. Read it, and start again.")
        if self.status is None and any(code in self.failure for code in _NEVER_ARRIVED):
            raise ToolError(f"Nothing was sent: the site cannot be reached ({self.failure}).")
        if self.status is None or self.status >= 500:
            raise OutcomeUnknown(f"The form was sent, and the site's answer was {self.status or 'lost'}.")
        if self.status in (307, 308):
            raise ToolError("The site wants the form sent on to another address, which was not approved.")
