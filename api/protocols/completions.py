"""OpenAI's chat protocol, so that its clients can talk to the desk as they would to a model."""

import hashlib
import json
import secrets
import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse, Response

from deskgraph.api import bodies, streams
from deskgraph.api.access import Anyone, Caller, OurService, admit_message, known
from deskgraph.core.errors import BadInput, DeskgraphError, Forbidden, Unfinished
from deskgraph.core.vocabulary import Json
from deskgraph.service.answers import Answer, Message
from deskgraph.service.customers import Accepted, Incoming
from deskgraph.service.inputs import checked_id
from deskgraph.service.service import Service
from deskgraph.service.usage import Usage

MODEL = "deskgraph"
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 503: "server_error"}


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Completion(BaseModel):
    """Other fields, such as `model`, `temperature` and `tools`, are ignored: those are the desk's to choose."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"user": "order-1042", "messages": [{"role": "user", "content": "Hello"}]}]}
    )
    messages: list[ChatMessage] = Field(description="Only the last is new. The desk keeps the history itself.")
    user: bodies.Id | None = Field(None, description="The thread's id, unless `X-Thread-Id` gives it.")
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    @property
    def conversation(self) -> list[ChatMessage]:
        return [message for message in self.messages if message.role not in ("system", "developer")]

    def new_text(self) -> str:
        if not self.conversation or (last := self.conversation[-1]).role != "user":
            raise BadInput('The last of "messages" must have the role "user".')
        if not isinstance(last.content, list):
            return last.content or ""
        if other := next((part for part in last.content if part.type != "text"), None):
            raise BadInput(f"The desk reads only text, and the last message has a part of type {other.type[:40]!a}.")
        return "\n".join(part.text for part in last.content)


class Naming(BaseModel):
    """The headers. A message's id is the same on every attempt to send it."""

    x_thread_id: str | None = None
    x_customer_id: str | None = Field(None, description="Who has signed in. Needs the API key.")
    idempotency_key: str | None = Field(None, description="The message's id. With it, sending again is safe.")
    x_stainless_retry_count: str = Field("0", description="Sent by OpenAI's own clients.")


class _Route(APIRoute):
    """Adds OpenAI's `error` object to the app's usual refusals."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        usual = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await usual(request)
            except (DeskgraphError, RequestValidationError) as error:
                kind = DeskgraphError if isinstance(error, DeskgraphError) else RequestValidationError
                refusal: Response = await request.app.exception_handlers[kind](request, error)
            # A client would take 202 for a completion, and would try a 409 again to no purpose.
            status = 503 if refusal.status_code == Unfinished.status else refusal.status_code
            headers = {name: value for name, value in refusal.headers.items() if not name.startswith("content-")}
            headers |= {} if status in (429, 503) else {"X-Should-Retry": "false"}
            return JSONResponse(_error(json.loads(bytes(refusal.body))["detail"], status), status, headers)

        return handle


def _error(detail: str, status: int) -> Json:
    kind = _ERROR_TYPES.get(status, "invalid_request_error")
    return {"error": {"message": detail, "type": kind, "param": None, "code": None}, "detail": detail}


router = APIRouter(prefix="/v1", tags=["Channels"], route_class=_Route)


@router.get("/models")
async def models(caller: Anyone, service: OurService) -> Json:
    """The desk, as the one model."""
    known(caller)
    model = {"id": MODEL, "object": "model", "created": 0, "owned_by": service.desk.settings.name}
    return {"object": "list", "data": [model]}


@router.post("/chat/completions", responses=streams.AS_EVENTS)
async def complete(
    body: Completion, naming: Annotated[Naming, Header()], request: Request, caller: Anyone, service: OurService
) -> Response:
    """One turn, in OpenAI's format. A stream holds only finished replies, as the protocol cannot take text back."""
    thread_id = _thread_id(body, naming, known(caller))
    await admit_message(request, caller, thread_id, naming.x_customer_id)
    text, message_id = body.new_text(), await _message_id(service, thread_id, body, naming)
    incoming = Incoming(thread_id, text, message_id, naming.x_customer_id, create=caller.kind == "admin")
    turn = _Reply(service, await service.accept(incoming), caller)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    response = streams.respond(turn.streamed(with_usage)) if body.stream else JSONResponse(await turn.whole())
    response.headers["X-Thread-Id"] = thread_id
    return response


def _thread_id(body: Completion, naming: Naming, caller: Caller) -> str:
    named = naming.x_thread_id or body.user
    if caller.kind == "token":
        if named and named != caller.name:
            raise Forbidden("This token is for another thread.")
        return caller.name
    if named:
        return checked_id(named)
    # A new thread would know nothing of the earlier messages, and nobody would be told.
    if sum(message.role == "user" for message in body.messages) > 1:
        raise BadInput('To go on with a conversation, name its thread in "user" or in the header X-Thread-Id.')
    return f"t-{_digest(naming.idempotency_key) if naming.idempotency_key else secrets.token_hex(8)}"


async def _message_id(service: Service, thread_id: str, body: Completion, naming: Naming) -> str:
    """OpenAI's clients retry by themselves and send no key, but they do say that a request is a retry."""
    if naming.idempotency_key:
        return naming.idempotency_key
    prefix = f"openai-{_digest(json.dumps([message.model_dump() for message in body.messages]))}-"
    if naming.x_stainless_retry_count != "0":
        last = await service.exchanges.last_message_id(thread_id)
        if last.startswith(prefix):
            return last
    return prefix + secrets.token_hex(4)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class _Reply:
    """An accepted turn, told as a completion."""

    def __init__(self, service: Service, accepted: Accepted, caller: Caller) -> None:
        self.service, self.accepted, self.caller = service, accepted, caller
        name = _digest(f"{accepted.thread_id} {accepted.turn}")
        self.head = {"id": f"chatcmpl-{name}", "created": int(time.time()), "model": MODEL}
        self.desk: Json = {}  # where the thread stands, once the turn has ended

    async def whole(self) -> Json:
        content = "".join([text async for text in self._texts() if text])
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        return self.head | {"object": "chat.completion", "choices": [choice], "usage": await self._usage(), **self.desk}

    async def streamed(self, with_usage: bool) -> AsyncGenerator[str]:
        def chunk(delta: Json | None, finish: str | None = None, **more: Any) -> str:
            choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
            return f"data: {json.dumps(self.head | {'object': 'chat.completion.chunk', 'choices': choices} | more)}\n\n"

        try:
            yield chunk({"role": "assistant", "content": ""})
            async with aclosing(self._texts()) as texts:
                async for text in texts:
                    yield chunk({"content": text}) if text else streams.KEEP_ALIVE
            yield chunk({}, "stop", **self.desk)
            if with_usage:
                yield chunk(None, usage=await self._usage())
            yield "data: [DONE]\n\n"
        except DeskgraphError as error:
            yield streams.event("error", _error(str(error), 503 if isinstance(error, Unfinished) else error.status))

    async def _texts(self) -> AsyncGenerator[str | None]:
        """The answer's paragraphs, and None after each quiet spell."""
        gap = ""
        for text in await self.service.exchanges.unheard(self.accepted):
            yield gap + text
            gap = "\n\n"
        async with aclosing(self.service.follow(self.accepted)) as events:
            async for event in events:
                if event is None:
                    yield None
                elif isinstance(event, Message):
                    yield gap + event.text
                    gap = "\n\n"
                elif isinstance(event, Answer):
                    self.desk = {"deskgraph": event.model_dump(include={"thread_id", "owner", "status"})}
                    if not gap:  # the thread is a person's, and clients take an empty answer for a fault
                        notices = self.service.desk.settings.notices
                        yield notices.approval if event.status == "approval" else notices.escalated

    async def _usage(self) -> Json:
        """Count the turn's tokens. A customer is not told what it cost."""
        used = await self.service.exchanges.usage(self.accepted) if self.caller.is_staff else Usage()
        total = used.input_tokens + used.output_tokens
        return {"prompt_tokens": used.input_tokens, "completion_tokens": used.output_tokens, "total_tokens": total}
