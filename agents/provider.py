"""One attempt at an OpenAI-compatible endpoint.

`ChatOpenAI` supplies the client and the callbacks. Its own conversions are passed by: they drop providers' reasoning,
complete arguments that were cut off, count a broken stream as a reply, and cost more than the rest of a turn.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from deskgraph.agents.faults import Fault
from deskgraph.agents.replies import Received
from deskgraph.env import Endpoint
from deskgraph.steps import Json

MAX_REPLY_CHARS = 200_000


class Provider(ChatOpenAI):
    @classmethod
    def at(cls, endpoint: Endpoint) -> "Provider":
        return cls(
            model=endpoint.model,
            base_url=endpoint.base_url,
            api_key=SecretStr(endpoint.api_key or "none"),
            extra_body=endpoint.extra_body,
            max_retries=0,
            use_responses_api=False,
            disable_streaming=True,  # the stream is read here, and goes to `on_text` alone
            tags=["nostream"],
            http_async_client=openai.DefaultAsyncHttpxClient(timeout=None),
        )

    def origin(self, model: str) -> str:
        """Names the endpoint in the journal, without its address, which may hold a password."""
        return hashlib.sha256(f"{self.openai_api_base} {model}".encode()).hexdigest()[:8]

    async def complete(self, body: Json, on_text: Callable[[str], None] | None) -> Json:
        """The fields of a `model` step. Raises `Fault`."""
        reply = await self.ainvoke([], body=body, on_text=on_text)
        fields: Json = reply.response_metadata["step"]
        return fields

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        try:
            received = await self._receive(kwargs["body"] | dict(self.extra_body or {}), kwargs["on_text"])
            step = received.reply(self.origin(kwargs["body"]["model"]))
        except openai.APIStatusError as error:
            raise Fault.of(error.status_code, error.body, error.response.headers.get("retry-after")) from None
        except (openai.APIConnectionError, httpx2.HTTPError, OSError):
            raise Fault("connection failed") from None
        except openai.APIError as error:
            raise _inside_a_200(error.body) from None
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise Fault("not a chat completion") from None
        if received.finish in (None, "error"):
            raise Fault("the reply broke off")
        if received.finish == "content_filter":
            raise Fault("content filter", endpoints_fault=False)
        message = AIMessage(step.get("text", ""), response_metadata={"step": step})
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _receive(self, body: Json, on_text: Callable[[str], None] | None) -> Received:
        received, post = Received(), self.root_async_client.post
        if not on_text:
            _add(received, await post("/chat/completions", body=body | {"stream": False}, cast_to=object))
            return received
        body = {"stream_options": {"include_usage": True}} | body | {"stream": True}
        chunks = openai.AsyncStream[object]
        async with await post("/chat/completions", body=body, cast_to=object, stream=True, stream_cls=chunks) as stream:
            if "json" in stream.response.headers.get("content-type", ""):  # a server that cannot stream
                _add(received, json.loads(await stream.response.aread()))
                return received
            async for chunk in stream:
                _add(received, chunk)
                on_text(received.text)
        return received


def _add(received: Received, chunk: Any) -> None:
    if error := chunk.get("error") or (chunk.get("choices") or [{}])[0].get("error"):
        raise _inside_a_200(error)
    received.add(chunk)
    if len(received.text) > MAX_REPLY_CHARS:
        raise Fault("a reply without end", endpoints_fault=False)


def _inside_a_200(error: Any) -> Fault:
    """OpenRouter reports a failure this way once it has begun to answer: openrouter.ai/docs, "Errors"."""
    code = error.get("code") if isinstance(error, dict) else None
    return Fault.of(code if isinstance(code, int) and code >= 400 else 502, error)
