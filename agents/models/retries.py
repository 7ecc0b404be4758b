"""Asks one model until it replies, or until asking again cannot help."""

import asyncio
import logging
import random
import time

from deskgraph.agents import window
from deskgraph.agents.history import Entry, size
from deskgraph.agents.models.client import Client
from deskgraph.agents.models.faults import Fault
from deskgraph.agents.models.request import Request
from deskgraph.core.step_parts import ModelReply
from deskgraph.desk.settings import Settings

ATTEMPTS = 3
log = logging.getLogger("deskgraph")


class StillQueued(Fault):
    """The endpoint's rate limit did not let the request through in time."""

    def __init__(self, said: str) -> None:
        super().__init__("rate limit", "none", endpoints_fault=False, said=said)


async def ask_with_retries(
    client: Client, request: Request, settings: Settings, failures: list[str], queue_until: float
) -> ModelReply:
    """Get a reply by the request's deadline, adding the cause of each failure to `failures`. Raises the last `Fault`.

    A rate limit uses up no attempt. The request waits for its turn, until `queue_until` at the latest.
    """
    history = window.fit(request.history, settings.history_chars * 3 // 2)
    attempts = 0
    said = ""
    while await client.pacer.wait(queue_until):
        sent_at = time.monotonic()
        try:
            reply = await _ask_once(client, request, history, settings)
        except Fault as fault:
            said = fault.said
            _report(client, request, fault, failures)
            if fault.remedy == "tell":
                return ModelReply(model=client.endpoint.model, fault="bad_call", said=said)
            if fault.remedy == "shorten" and (shorter := _halved(history)):
                history = shorter
                continue
            # A wait that is longer than any turn must not hold up the turns that come after this one.
            if fault.remedy == "queue" and fault.retry_after < settings.turn_timeout:
                client.pacer.refused(sent_at, fault.retry_after)
                if not client.pacer.is_hopeless:
                    continue
            attempts += 1
            wait = fault.retry_after + random.uniform(0.5, 1) * 0.25 * 2**attempts
            is_too_late = time.monotonic() + wait >= request.deadline
            if fault.remedy != "retry" or attempts >= ATTEMPTS or client.breaker.tripped or is_too_late:
                raise
            await asyncio.sleep(wait)
        else:
            client.pacer.worked()
            return reply
    still_queued = StillQueued(said)
    failures.append(still_queued.cause)
    raise still_queued


async def _ask_once(client: Client, request: Request, history: list[Entry], settings: Settings) -> ModelReply:
    seconds = min(settings.model_timeout, request.deadline - time.monotonic())
    if seconds <= 0:
        raise Fault("the turn ran out of time", "none", endpoints_fault=False)
    return await client.ask(request, history, seconds)


def _report(client: Client, request: Request, fault: Fault, failures: list[str]) -> None:
    """Note and log a failed attempt, and take back whatever it had shown the customer."""
    failures.append(fault.cause)
    log.warning("The model failed.", extra={"model": client.endpoint.model, "error": fault.cause, "said": fault.said})
    if request.on_text:
        request.on_text("")


def _halved(history: list[Entry]) -> list[Entry] | None:
    """Cut a history to half of its size. Returns None if it can hardly be made any shorter."""
    before = sum(map(size, history))
    shorter = window.fit(history, before // 2)
    return shorter if sum(map(size, shorter)) < before * 0.9 else None
