"""Gets a reply from some model: the chat model, with retries; then its fallback; or the built-in engine."""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from deskgraph.agents import window
from deskgraph.agents.history import Entry, is_customers, size, to_langchain
from deskgraph.agents.models.endpoints import Endpoint
from deskgraph.agents.models.faults import Breaker, Fault, Outage
from deskgraph.agents.models.replies import new_call_id
from deskgraph.agents.models.shaping import shape
from deskgraph.core import telemetry
from deskgraph.core.step_parts import ModelReply, ToolCall
from deskgraph.core.tasks import milliseconds_since
from deskgraph.core.vocabulary import Json, without_empty
from deskgraph.desk.settings import Settings
from deskgraph.tools.tool import Tool

if TYPE_CHECKING:
    from deskgraph.agents.models.provider import Provider

BUILTIN = "builtin"
ATTEMPTS = 3
log = logging.getLogger("deskgraph")


@dataclass(frozen=True)
class Request:
    """What an agent asks a model."""

    thread_id: str
    agent: str
    system: str
    history: list[Entry]
    deadline: float  # By `time.monotonic`.
    tools: Mapping[str, Tool] = field(default_factory=dict)
    customer_id: str | None = None
    model: str | None = None  # The agent's own model, in place of the main endpoint's.
    # This is called with all the text so far while a reply streams in, and with "" when an attempt has failed.
    on_text: Callable[[str], None] | None = None

    @property
    def specs(self) -> list[Json]:
        """Describe the tools as the model is shown them."""
        return [tool.spec(self.customer_id) for tool in self.tools.values()]

    @property
    def last_question(self) -> str:
        """Return what the customer wrote last."""
        return next((entry["content"] for entry in reversed(self.history) if is_customers(entry)), "")


@dataclass(frozen=True)
class _Candidate:
    """A model to try for one request."""

    provider: "Provider"
    model: str
    breaker: Breaker
    deadline: float


class Models:
    """A desk's chat model, its fallback, and the built-in engine."""

    def __init__(self, settings: Settings, endpoints: Sequence[Endpoint], engine: BaseChatModel) -> None:
        self.settings = settings
        self.endpoints = endpoints
        self.engine = engine
        self._breakers: dict[tuple[int, str], Breaker] = defaultdict(Breaker)

    @cached_property
    def providers(self) -> list["Provider"]:
        """Make a client for each endpoint, on first use."""
        if not self.endpoints:
            return []
        # This import is slow, and a desk with no chat model never needs it.
        from deskgraph.agents.models.provider import Provider

        return [Provider.at(endpoint) for endpoint in self.endpoints]

    async def close(self) -> None:
        """Close the clients' connections. They are made again if a model is asked afterwards."""
        for provider in vars(self).pop("providers", []):
            await provider.connections.close()

    async def ask(self, request: Request) -> ModelReply:
        """Get a reply from the chat model or its fallback, or from the built-in engine if the desk has neither.

        Raises `Outage` if every model fails.
        """
        if not self.endpoints:
            return await self.ask_builtin(request)
        started = time.monotonic()
        failures: list[str] = []
        for place in range(len(self.providers)):
            candidate = self._candidate(place, request)
            if not candidate.breaker.allows(request.last_question):
                failures.append("resting after failures")
                continue
            try:
                reply = await self._ask_with_retries(candidate, request, failures)
            except Fault as fault:
                if fault.endpoints_fault:
                    candidate.breaker.failed(request.thread_id, request.last_question)
                continue
            candidate.breaker.worked()
            return reply.model_copy(update={"ms": milliseconds_since(started), "failures": failures})
        raise Outage(failures)

    async def ask_builtin(self, request: Request) -> ModelReply:
        """Get a reply from the built-in engine, which never fails."""
        started = time.monotonic()
        reply = await self.engine.ainvoke(
            [to_langchain(entry) for entry in request.history],
            {"tags": ["nostream"]},
            agent=request.agent,
            tools=request.specs,
            writes=[name for name, tool in request.tools.items() if tool.writes],
        )
        assert isinstance(reply, AIMessage)
        return ModelReply(
            model=BUILTIN,
            text=str(reply.text),
            calls=[ToolCall(id=new_call_id(), name=call["name"], args=call["args"]) for call in reply.tool_calls],
            sources=reply.additional_kwargs.get("sources", []),
            escalation=reply.additional_kwargs.get("escalation", ""),
            ms=milliseconds_since(started),
        )

    def _candidate(self, place: int, request: Request) -> _Candidate:
        provider = self.providers[place]
        model = request.model if request.model and place == 0 else provider.model_name
        # The time is shared among the endpoints that are left, so that one which hangs leaves some for the next.
        now = time.monotonic()
        seconds = (request.deadline - now) / (len(self.providers) - place)
        return _Candidate(provider, model, self._breakers[place, model], now + seconds)

    async def _ask_with_retries(self, candidate: _Candidate, request: Request, failures: list[str]) -> ModelReply:
        """Ask one model, adding the cause of each failed attempt to `failures`. Raises the last `Fault`."""
        history = window.fit(request.history, self.settings.history_chars * 3 // 2)
        attempts = 0
        while True:
            try:
                return await self._ask_once(candidate, request, history)
            except Fault as fault:
                failures.append(fault.cause)
                log.warning("The model failed.", extra={"model": candidate.model, "error": fault.cause})
                if request.on_text:
                    request.on_text("")
                if fault.remedy == "shorten" and (shorter := _halved(history)):
                    history = shorter
                    continue
                attempts += 1
                wait = fault.retry_after + random.uniform(0.5, 1) * 0.25 * 2**attempts
                is_too_late = time.monotonic() + wait >= candidate.deadline
                if fault.remedy != "retry" or attempts >= ATTEMPTS or candidate.breaker.tripped or is_too_late:
                    raise
            await asyncio.sleep(wait)

    async def _ask_once(self, candidate: _Candidate, request: Request, history: list[Entry]) -> ModelReply:
        seconds = min(self.settings.model_timeout, candidate.deadline - time.monotonic())
        if seconds <= 0:
            raise Fault("the turn ran out of time", "none", endpoints_fault=False)
        provider = candidate.provider
        base_url = str(provider.openai_api_base)
        messages = shape(request.system, history, provider.origin(candidate.model))
        # OpenAI's newer models refuse `max_tokens`, and some other servers know nothing else.
        output_cap = "max_completion_tokens" if "openai." in base_url else "max_tokens"
        optional = without_empty({"tools": request.specs, output_cap: self.settings.max_output_tokens})
        body = {"model": candidate.model, "messages": messages, **optional}
        with telemetry.model_span(candidate.model, base_url) as span:
            try:
                async with asyncio.timeout(seconds):
                    reply = await provider.complete(body, request.on_text)
            except (Fault, TimeoutError) as error:
                fault = error if isinstance(error, Fault) else Fault("time-out")
                span.failed(fault.cause)
                raise fault from None
            span.replied(messages, reply)
        return reply


def _halved(history: list[Entry]) -> list[Entry] | None:
    """Cut a history to half of its size. Returns None if it can hardly be made any shorter."""
    before = sum(map(size, history))
    shorter = window.fit(history, before // 2)
    return shorter if sum(map(size, shorter)) < before * 0.9 else None
