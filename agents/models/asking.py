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
from deskgraph.agents.history import Message, is_customers, size, to_langchain
from deskgraph.agents.models.faults import Breaker, Fault, Outage
from deskgraph.agents.models.replies import new_call_id
from deskgraph.agents.models.shaping import shape
from deskgraph.core import telemetry
from deskgraph.core.env import Endpoint
from deskgraph.core.steps import Json, present
from deskgraph.desk.settings import Settings
from deskgraph.tools.tool import Tool

if TYPE_CHECKING:
    from deskgraph.agents.models.provider import Provider

BUILTIN = "builtin"
ATTEMPTS = 3
log = logging.getLogger("deskgraph")


@dataclass(frozen=True)
class Request:
    thread_id: str
    agent: str
    system: str
    messages: list[Message]
    deadline: float  # by `time.monotonic`
    tools: Mapping[str, Tool] = field(default_factory=dict)
    customer_id: str | None = None
    model: str | None = None  # in place of the main endpoint's
    on_text: Callable[[str], None] | None = None  # given all the text so far; "" when an attempt has failed

    @property
    def specs(self) -> list[Json]:
        return [tool.spec(self.customer_id) for tool in self.tools.values()]


class Models:
    def __init__(self, settings: Settings, endpoints: Sequence[Endpoint], engine: BaseChatModel) -> None:
        self.settings, self.endpoints, self.engine = settings, endpoints, engine
        self._breakers: dict[tuple[int, str], Breaker] = defaultdict(Breaker)

    @cached_property
    def providers(self) -> list["Provider"]:
        if not self.endpoints:
            return []
        from deskgraph.agents.models.provider import Provider  # a slow import, which a desk with no model never needs

        return [Provider.at(endpoint) for endpoint in self.endpoints]

    async def close(self) -> None:
        for provider in vars(self).pop("providers", []):
            await provider.connections.close()

    async def ask(self, request: Request) -> Json:
        """The fields of a `model` step. Raises `Outage`."""
        if not self.endpoints:
            return await self.ask_builtin(request)
        started, failures = time.monotonic(), list[str]()
        prompt = next((message["content"] for message in reversed(request.messages) if is_customers(message)), "")
        for place, provider in enumerate(self.providers):
            model = (request.model if place == 0 else None) or provider.model_name
            breaker = self._breakers[place, model]
            if not breaker.allows(prompt):
                failures.append("resting after failures")
                continue
            # An endpoint that hangs must leave time for the next.
            deadline = time.monotonic() + (request.deadline - time.monotonic()) / (len(self.providers) - place)
            try:
                reply = await self._persist(provider, model, request, deadline, failures, breaker)
            except Fault as fault:
                if fault.endpoints_fault:
                    breaker.failed(request.thread_id, prompt)
                continue
            breaker.worked()
            return {"model": model, **reply, "ms": _since(started), **present({"failures": failures})}
        raise Outage(failures)

    async def _persist(
        self, provider: "Provider", model: str, request: Request, deadline: float, failures: list[str], breaker: Breaker
    ) -> Json:
        messages, attempts = window.fit(request.messages, self.settings.history_chars * 3 // 2), 0
        while True:
            try:
                return await self._attempt(provider, model, request, messages, deadline)
            except Fault as fault:
                failures.append(fault.cause)
                log.warning("The model failed.", extra={"model": model, "error": fault.cause})
                if request.on_text:
                    request.on_text("")
                if fault.remedy == "shorten":
                    before = sum(map(size, messages))
                    messages = window.fit(messages, before // 2)
                    if sum(map(size, messages)) < before * 0.9:
                        continue
                attempts += 1
                wait = fault.retry_after + random.uniform(0.5, 1) * 0.25 * 2**attempts
                spent = attempts >= ATTEMPTS or breaker.tripped or time.monotonic() + wait >= deadline
                if fault.remedy != "retry" or spent:
                    raise
            await asyncio.sleep(wait)

    async def _attempt(
        self, provider: "Provider", model: str, request: Request, messages: list[Message], deadline: float
    ) -> Json:
        if (seconds := min(self.settings.model_timeout, deadline - time.monotonic())) <= 0:
            raise Fault("the turn ran out of time", "none", endpoints_fault=False)
        # OpenAI's newer models refuse `max_tokens`, and some other servers know nothing else.
        cap = "max_completion_tokens" if "openai." in str(provider.openai_api_base) else "max_tokens"
        body: Json = {"model": model, "messages": shape(request.system, messages, provider.origin(model))}
        body |= present({"tools": request.specs, cap: self.settings.max_output_tokens})
        with telemetry.model_span(model, str(provider.openai_api_base)) as span:
            try:
                async with asyncio.timeout(seconds):
                    reply = await provider.complete(body, request.on_text)
            except (Fault, TimeoutError) as error:
                fault = error if isinstance(error, Fault) else Fault("time-out")
                span.failed(fault.cause)
                raise fault from None
            span.replied(body["messages"], reply)
        return reply

    async def ask_builtin(self, request: Request) -> Json:
        started = time.monotonic()
        reply = await self.engine.ainvoke(
            [to_langchain(message) for message in request.messages],
            {"tags": ["nostream"]},
            agent=request.agent,
            tools=request.specs,
            writes=[name for name, tool in request.tools.items() if tool.writes],
        )
        assert isinstance(reply, AIMessage)
        calls = [{"id": new_call_id(), "name": call["name"], "args": call["args"]} for call in reply.tool_calls]
        told = {name: reply.additional_kwargs.get(name) for name in ("sources", "escalation")}
        return {"model": BUILTIN, **present({"text": str(reply.text), "calls": calls, **told}), "ms": _since(started)}


def _since(started: float) -> int:
    return round(1000 * (time.monotonic() - started))
