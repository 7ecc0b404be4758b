"""Asks one model until it replies, or until asking again cannot help."""

import asyncio
import logging
import random
import time

from deskgraph.agents import window
from deskgraph.agents.history import size
from deskgraph.agents.models.client import Client
from deskgraph.agents.models.faults import Fault
from deskgraph.agents.models.pacing import WIDEST_GAP
from deskgraph.agents.models.request import Request
from deskgraph.core.step_parts import ModelReply
from deskgraph.desk.settings import Settings

ATTEMPTS = 3
# A request that is refused more often may itself be the cause. It then waits alone, and slows nobody else down.
REFUSALS_THAT_SLOW_ALL = 2
log = logging.getLogger("deskgraph")


class StillQueued(Fault):
    """The endpoint's rate limit did not let the request through in time."""

    def __init__(self, said: str) -> None:
        super().__init__("rate limit", "none", endpoints_fault=False, said=said)


class Attempts:
    """The attempts at one request to one model. The cause of each one that fails is added to `failures`."""

    def __init__(self, client: Client, request: Request, settings: Settings, failures: list[str]) -> None:
        self._client = client
        self._request = request
        self._settings = settings
        self._failures = failures
        self._history = request.history
        self._shrunk_to: list[int] = []
        self._shrink(settings.history_chars * 3 // 2)
        self._tries = 0
        self._refusals = 0
        self._last_said = ""

    async def until_reply(self, queue_until: float) -> ModelReply:
        """Get a reply by the request's deadline. Raises the last `Fault`.

        A rate limit uses up no attempt. The request waits for its turn, until `queue_until` at the latest.
        """
        pacer = self._client.pacer
        while await pacer.wait(queue_until):
            sent_at = time.monotonic()
            try:
                reply = await self._ask_once()
            except Fault as fault:
                self._report(fault)
                if fault.remedy == "tell":
                    return ModelReply(model=self._client.endpoint.model, fault="bad_call", said=fault.said)
                seconds = self._apply_remedy(fault, sent_at)
                if fault.remedy == "queue" and time.monotonic() + seconds >= queue_until:
                    break
                await asyncio.sleep(seconds)
            else:
                pacer.worked()
                return reply.model_copy(update={"shrunk_to": self._shrunk_to}) if self._shrunk_to else reply
        still_queued = StillQueued(self._last_said)
        self._failures.append(still_queued.cause)
        raise still_queued

    async def _ask_once(self) -> ModelReply:
        seconds = min(self._settings.model_timeout, self._request.deadline - time.monotonic())
        if seconds <= 0:
            raise Fault("the turn ran out of time", "none", endpoints_fault=False)
        return await self._client.ask(self._request, self._history, seconds)

    def _report(self, fault: Fault) -> None:
        """Note and log a failed attempt, and take back whatever it had shown the customer."""
        self._failures.append(fault.cause)
        self._last_said = fault.said
        facts = {"model": self._client.endpoint.model, "error": fault.cause, "said": fault.said}
        log.warning("The model failed.", extra=facts)
        if self._request.on_text:
            self._request.on_text("")

    def _apply_remedy(self, fault: Fault, sent_at: float) -> float:
        """Get ready for the next attempt, and return the seconds to wait before it. Raises the fault if none is due."""
        match fault.remedy:
            case "shorten":
                self._halve_history(fault)
                return 0
            case "queue":
                return self._after_rate_limit(fault, sent_at)
            case "retry":
                self._tries += 1
                seconds = fault.retry_after + _backoff(self._tries)
                is_in_time = time.monotonic() + seconds < self._request.deadline
                if self._tries < ATTEMPTS and is_in_time and not self._client.breaker.tripped:
                    return seconds
        raise fault

    def _halve_history(self, fault: Fault) -> None:
        """Cut the history to half of its size. Raises the fault if it can hardly be made any shorter."""
        before = sum(map(size, self._history))
        self._shrink(before // 2)
        if sum(map(size, self._history)) >= before * 0.9:
            raise fault

    def _shrink(self, chars: int) -> None:
        shorter = window.fit(self._history, chars)
        if shorter is not self._history:
            self._history = shorter
            self._shrunk_to.append(chars)

    def _after_rate_limit(self, fault: Fault, sent_at: float) -> float:
        pacer = self._client.pacer
        pacer.refused()
        # A wait that is longer than any turn must not hold up the turns that come after this one.
        if pacer.is_hopeless or fault.retry_after >= self._settings.turn_timeout:
            raise fault
        self._refusals += 1
        if self._refusals > REFUSALS_THAT_SLOW_ALL:
            return fault.retry_after + _backoff(self._refusals - REFUSALS_THAT_SLOW_ALL)
        pacer.slow_down(sent_at, fault.retry_after)
        return 0


def _backoff(times: int) -> float:
    """Return a wait that doubles each time, with jitter so that those who failed together do not return together."""
    return random.uniform(0.5, 1) * min(WIDEST_GAP, 0.25 * 2.0**times)
