"""A LangChain chat model for any endpoint that speaks OpenAI's chat completions.

`ChatOpenAI` is for OpenAI itself. With other servers it drops their reasoning, completes arguments that were cut off,
and joins calls that share an index. This model does none of that, and it leaves retries to its caller.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from functools import cached_property
from typing import Any

import httpx2
from langchain_core.exceptions import IncompleteStreamError, ModelError
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SecretStr

from deskgraph.agents.models.compatible.connections import Connections
from deskgraph.agents.models.compatible.habits import Habit, habits_named_in, likely_habits
from deskgraph.agents.models.compatible.received import Received
from deskgraph.agents.models.compatible.request_body import request_body
from deskgraph.core.env import variable
from deskgraph.core.vocabulary import Json, without_empty


class EndpointError(ModelError):
    """The endpoint answered with an error. The attributes have the names that providers' own SDKs use."""

    def __init__(self, status_code: int, body: Any, response: httpx2.Response) -> None:
        super().__init__(body)
        self.status_code = status_code
        self.body = body
        self.response = response


class CompatibleModel(BaseChatModel):
    """One model at an OpenAI-compatible endpoint."""

    model: str
    base_url: str = Field(repr=False)
    api_key: SecretStr
    max_tokens: int | None = None
    extra_body: Json = Field(default_factory=dict)
    _habits: frozenset[Habit] | None = None  # Those of the last request that the endpoint accepted.

    @property
    def _llm_type(self) -> str:
        return "deskgraph-compatible"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[LanguageModelInput, AIMessage]:
        """Offer these tools in each request."""
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    async def close(self) -> None:
        """Close the connections."""
        await self._connections.close()

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return asyncio.run(self._agenerate(messages, stop, **kwargs))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        received = Received()
        async for _ in self._ask(messages, kwargs | {"stop": stop, "stream": False}, received):
            pass
        return ChatResult(generations=[ChatGeneration(message=received.as_message())])

    async def _astream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        """Yield the text as it arrives, and then one chunk with all else, since half a call must never be seen."""
        received = Received()
        async with aclosing(self._ask(messages, kwargs | {"stop": stop, "stream": True}, received)) as texts:
            async for text in texts:
                yield ChatGenerationChunk(message=AIMessageChunk(content=text))
        yield ChatGenerationChunk(message=received.as_last_chunk())

    async def _ask(self, messages: list[BaseMessage], fields: Json, received: Received) -> AsyncGenerator[str]:
        """Gather the reply in `received`, and yield its text. A refusal that names a habit is met by changing that."""
        fields = {"model": self.model, "max_tokens": self.max_tokens, **fields}
        habits = likely_habits(self.base_url, self.model) if self._habits is None else self._habits
        changed: frozenset[Habit] = frozenset()
        body = request_body(messages, fields, self.extra_body, habits)
        while True:
            try:
                async with aclosing(self._post(body, received)) as texts:
                    async for text in texts:
                        yield text
            except EndpointError as error:
                if error.response.status_code not in (400, 422):
                    raise
                to_change = habits_named_in(str(error)) - changed
                habits ^= to_change
                changed |= to_change
                refused_body = body
                body = request_body(messages, fields, self.extra_body, habits)
                if body == refused_body:
                    raise
            else:
                self._habits = habits
                return

    async def _post(self, body: Json, received: Received) -> AsyncGenerator[str]:
        """Send one request. A server may answer with a stream or with a whole completion, whichever was asked for."""
        with self._connections.client() as client:
            async with client.stream("POST", self._url, content=json.dumps(body, separators=(",", ":"))) as response:
                if not response.is_success:
                    await response.aread()
                    raise EndpointError(response.status_code, response.text, response)
                if "event-stream" not in response.headers.get("content-type", ""):
                    yield received.add(_checked(json.loads(await response.aread()), response))
                else:
                    async for event in httpx2.EventSource(response):
                        data = event.data.strip()
                        if data == "[DONE]":
                            received.end()
                        elif data and (text := received.add(_checked(json.loads(data), response))):
                            yield text
        if not received.finish:
            raise IncompleteStreamError

    @cached_property
    def _connections(self) -> Connections:
        headers = {
            "Authorization": f"Bearer {self.api_key.get_secret_value()}",
            "Content-Type": "application/json",
            "User-Agent": "deskgraph",
            "OpenAI-Organization": variable("OPENAI_ORG_ID") or variable("OPENAI_ORGANIZATION"),
            "OpenAI-Project": variable("OPENAI_PROJECT_ID"),
        }
        return Connections(without_empty(headers))

    @cached_property
    def _url(self) -> httpx2.URL:
        base = httpx2.URL(self.base_url)
        # Only the path changes, so that a query stays. Azure's address has one.
        return base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")


def _checked(chunk: Json, response: httpx2.Response) -> Json:
    """Return the chunk, or raise `EndpointError` if it reports an error although the response's status is 200.

    OpenRouter (openrouter.ai/docs/errors) and Groq report a failure this way once they have begun to answer.
    """
    error = chunk.get("error")
    if not error and chunk.get("choices"):
        error = chunk["choices"][0].get("error")
    if not error:
        return chunk
    codes = [error.get("code"), error.get("status_code")] if isinstance(error, dict) else []
    status = next((code for code in codes if isinstance(code, int) and code >= 400), 502)
    raise EndpointError(status, error, response)
