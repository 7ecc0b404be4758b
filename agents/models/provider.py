"""One attempt at an OpenAI-compatible endpoint.

`ChatOpenAI` supplies the configuration, the headers and the callbacks. Its conversions and its SDK's request building
are passed by: they drop providers' reasoning, complete arguments that were cut off, count a broken stream as a reply,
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
    # Some templates open the <think> tag themselves. Once that is seen, nothing is streamed before its end.
    _thinks_unmarked: bool = False

    @classmethod
    def at(cls, endpoint: Endpoint) -> "Provider":
        return cls(
            model=endpoint.model,
            base_url=endpoint.base_url,
            api_key=SecretStr(endpoint.api_key or "none"),
            extra_body=endpoint.extra_body,
            use_responses_api=False,
            disable_streaming=True,  # the stream is read here, and goes to `on_text` alone
            tags=["nostream"],
        )

    @cached_property
    def connections(self) -> Connections:
        headers = self.root_async_client.default_headers | self.root_async_client.auth_headers
        ours = {name: value for name, value in headers.items() if isinstance(value, str) and "Stainless" not in name}
        return Connections(ours)

    @cached_property
    def _url(self) -> httpx2.URL:
        base = httpx2.URL(str(self.openai_api_base))
        return base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")  # a query, as Azure's has, stays

    def origin(self, model: str) -> str:
        """Names the endpoint in the journal, without its address, which may hold a password."""
        return hashlib.sha256(f"{self.openai_api_base} {model}".encode()).hexdigest()[:8]

    async def complete(self, body: Json, on_text: Callable[[str], None] | None) -> ModelReply:
        """Send one request, and return the reply. Raises `Fault`."""
        if not tracing_is_enabled():  # LangChain's callbacks are a tenth of a turn, and only LangSmith listens
            return await self._complete(body, on_text)
        traced = await self.ainvoke([], body=body, on_text=on_text)
        return ModelReply.model_validate(traced.response_metadata["reply"])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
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
        self._thinks_unmarked |= "</think>" in received.text and "<think>" not in received.text
        if received.finish in (None, "error"):
            raise Fault("the reply broke off")
        if received.finish == "content_filter":
            raise Fault("content filter", endpoints_fault=False)
        return reply

    async def _receive(self, body: Json, on_text: Callable[[str], None] | None) -> Received:
        if on_text:
            body = {"stream_options": {"include_usage": True}} | body
        content, received = json.dumps(body | {"stream": bool(on_text)}, separators=(",", ":")), Received()
        with self.connections.client() as client:
            async with client.stream("POST", self._url, content=content) as response:
                if not response.is_success:
                    said = (await response.aread()).decode(errors="replace")
                    raise Fault.of(response.status_code, said, response.headers.get("retry-after"))
                if "event-stream" not in response.headers.get("content-type", ""):
                    _add(received, json.loads(await response.aread()))
                    return received
                async for event in httpx2.EventSource(response):
                    if event.data.strip() not in ("", "[DONE]"):
                        _add(received, json.loads(event.data))
                        if on_text and (not self._thinks_unmarked or "</think>" in received.text):
                            on_text(received.text)
        return received


def _add(received: Received, chunk: Any) -> None:
    if error := chunk.get("error") or (chunk.get("choices") or [{}])[0].get("error"):
        raise _inside_a_200(error)
    received.add(chunk)
    if len(received.text) > MAX_REPLY_CHARS:
        raise Fault("a reply without end", endpoints_fault=False)


def _inside_a_200(error: Any) -> Fault:
    """OpenRouter reports a failure this way once it has begun to answer: openrouter.ai/docs/errors."""
    code = error.get("code") if isinstance(error, dict) else None
    return Fault.of(code if isinstance(code, int) and code >= 400 else 502, error)
