"""Sends one request to an OpenAI-compatible endpoint, and reads its reply.

`ChatOpenAI` supplies the configuration, the headers and the callbacks. Its conversions and its SDK's request building
are not used: they drop providers' reasoning, complete arguments that were cut off, count a broken stream as a reply,
and cost as much as all the rest of a turn.
"""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import httpx2
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from langsmith.utils import tracing_is_enabled
from pydantic import SecretStr

from deskgraph.agents.models.connections import Connections
from deskgraph.agents.models.endpoints import Endpoint
from deskgraph.agents.models.faults import Fault
from deskgraph.agents.models.replies import Received
from deskgraph.core.step_parts import ModelReply
from deskgraph.core.vocabulary import Json

MAX_REPLY_CHARS = 200_000


class Provider(ChatOpenAI):
    """The client for one endpoint. It makes a single attempt, and leaves retries to its caller."""

    # Some templates open the <think> tag themselves. Once that is seen, nothing is streamed before its end.
    _omits_think_tag: bool = False

    @classmethod
    def at(cls, endpoint: Endpoint) -> "Provider":
        """Make the client for an endpoint."""
        return cls(
            model=endpoint.model,
            base_url=endpoint.base_url,
            api_key=SecretStr(endpoint.api_key or "none"),
            extra_body=endpoint.extra_body,
            use_responses_api=False,
            disable_streaming=True,  # The stream is read here, and goes to `on_text` alone.
            tags=["nostream"],
        )

    @cached_property
    def connections(self) -> Connections:
        """Make the HTTP clients on first use, with the SDK's headers except those that describe the SDK itself."""
        sdk_headers = self.root_async_client.default_headers | self.root_async_client.auth_headers
        headers = {
            name: value for name, value in sdk_headers.items() if isinstance(value, str) and "Stainless" not in name
        }
        return Connections(headers)

    @cached_property
    def _url(self) -> httpx2.URL:
        base = httpx2.URL(str(self.openai_api_base))
        # Only the path changes, so that a query stays. Azure's address has one.
        return base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")

    def origin(self, model: str) -> str:
        """Return a name for the endpoint and model in the journal. The address itself may hold a password."""
        return hashlib.sha256(f"{self.openai_api_base} {model}".encode()).hexdigest()[:8]

    async def complete(self, body: Json, on_text: Callable[[str], None] | None) -> ModelReply:
        """Send one request, and return the reply. Raises `Fault`."""
        if not tracing_is_enabled():  # LangChain's callbacks cost a tenth of a turn, and only LangSmith listens.
            return await self._complete(body, on_text)
        traced = await self.ainvoke([], body=body, on_text=on_text)
        return ModelReply.model_validate(traced.response_metadata["reply"])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        """Send the request inside LangChain's callbacks. `complete` comes here through `ainvoke` when tracing is on."""
        reply = await self._complete(kwargs["body"], kwargs["on_text"])
        message = AIMessage(reply.text, response_metadata={"reply": reply.model_dump(exclude_defaults=True)})
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _complete(self, body: Json, on_text: Callable[[str], None] | None) -> ModelReply:
        try:
            received = await self._receive(body | dict(self.extra_body or {}), on_text)
            reply = received.reply(body["model"], self.origin(body["model"]))
        except (httpx2.HTTPError, OSError):
            raise Fault("connection failed") from None
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise Fault("not a chat completion") from None
        if "</think>" in received.text and "<think>" not in received.text:
            self._omits_think_tag = True
        if received.finish in (None, "error"):
            raise Fault("the reply broke off")
        if received.finish == "content_filter":
            raise Fault("content filter", endpoints_fault=False)
        return reply

    async def _receive(self, body: Json, on_text: Callable[[str], None] | None) -> Received:
        """Post the request and gather its response. A stream is asked for only if there is an `on_text` to take it."""
        if on_text:
            body = {"stream_options": {"include_usage": True}} | body
        content = json.dumps(body | {"stream": bool(on_text)}, separators=(",", ":"))
        received = Received()
        with self.connections.client() as client:
            async with client.stream("POST", self._url, content=content) as response:
                if not response.is_success:
                    error_body = (await response.aread()).decode(errors="replace")
                    raise Fault.of(response.status_code, error_body, response.headers.get("retry-after"))
                if "event-stream" not in response.headers.get("content-type", ""):
                    _add_chunk(received, json.loads(await response.aread()))
                    return received
                async for event in httpx2.EventSource(response):
                    if event.data.strip() in ("", "[DONE]"):
                        continue
                    _add_chunk(received, json.loads(event.data))
                    may_be_thinking = self._omits_think_tag and "</think>" not in received.text
                    if on_text and not may_be_thinking:
                        on_text(received.text)
        return received


def _add_chunk(received: Received, chunk: Any) -> None:
    """Add a chunk to what has been received. Raises `Fault` if it reports an error, or makes the text too long."""
    _raise_reported_error(chunk)
    received.add(chunk)
    if len(received.text) > MAX_REPLY_CHARS:
        raise Fault("a reply without end", endpoints_fault=False)


def _raise_reported_error(chunk: Any) -> None:
    """Raise `Fault` for an error inside a response whose status is 200.

    OpenRouter reports a failure this way once it has begun to answer: openrouter.ai/docs/errors.
    """
    error = chunk.get("error")
    if not error and chunk.get("choices"):
        error = chunk["choices"][0].get("error")
    if not error:
        return
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and code >= 400 else 502
    raise Fault.of(status, error)
