"""The routes that a customer's client uses."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from starlette.responses import Response

from deskgraph.api import bodies, streams
from deskgraph.api.access import (
    Admin,
    Caller,
    Customer,
    Listener,
    OurService,
    ThreadId,
    admit_message,
    is_still_valid,
    limit_rate,
    refuse_context_from_others,
)
from deskgraph.service.answers import Answer, ChatStatus, Delta, Event, Handoff, Message, Reset
from deskgraph.service.customers import Accepted, ButtonPress, Incoming
from deskgraph.service.service import Service

router = APIRouter(prefix="/v1/threads", tags=["Chat"])
_EVENT_NAMES = {Delta: "delta", Reset: "reset", Handoff: "handoff", Message: "reply", Answer: "done"}
_UNFINISHED: dict[int | str, dict[str, Any]] = {
    202: {"model": bodies.Problem, "description": "Stored, not yet answered"}
}
After = Annotated[int, Query(ge=0, le=bodies.MAX_SEQ, description="Only what has a higher `seq`.")]


@router.post("/{thread_id}/chat", response_model=Answer, responses=streams.AS_EVENTS | _UNFINISHED)
async def chat(
    thread_id: ThreadId, body: bodies.Chat, request: Request, caller: Customer, service: OurService
) -> Response:
    """Send a message, and get the turn's replies. A thread that does not exist is created.

    With `Accept: text/event-stream`, the events are `delta`, `reset`, `handoff`, `reply`, and last `done`.
    """
    refuse_context_from_others(caller, body.context)
    sender = await admit_message(request, caller, thread_id, body.customer_id)
    stream = _wants_stream(request)
    incoming = Incoming(thread_id, **dict(body), stream=stream, create=caller.kind == "admin", sender=sender)
    return await _respond(service, caller, await service.accept(incoming), stream)


@router.post(
    "/{thread_id}/confirmations/{confirmation}", response_model=Answer, responses=streams.AS_EVENTS | _UNFINISHED
)
async def confirm(
    thread_id: ThreadId,
    confirmation: str,
    body: bodies.Consent,
    request: Request,
    caller: Customer,
    service: OurService,
) -> Response:
    """Say yes or no to a confirmation, once. The turn that follows is answered as `chat` does."""
    sender = await admit_message(request, caller, thread_id, None)
    press = ButtonPress(thread_id, confirmation, body.confirm, _wants_stream(request), sender)
    return await _respond(service, caller, await service.accept_press(press), press.stream)


def _wants_stream(request: Request) -> bool:
    return "text/event-stream" in request.headers.get("accept", "")


async def _respond(service: Service, caller: Caller, accepted: Accepted, stream: bool) -> Response:
    """Answer with a turn's end, or with its events as they happen."""
    if not stream:
        answer = _as_seen_by(caller, await service.answer(accepted))
        return Response(answer.model_dump_json(), media_type="application/json")

    async def lines() -> AsyncGenerator[str]:
        async with aclosing(service.follow(accepted)) as events:
            async for event in events:
                if event is None:
                    yield streams.KEEP_ALIVE
                else:
                    yield streams.event(_EVENT_NAMES[type(event)], _as_seen_by(caller, event))

    return streams.respond(lines())


def _as_seen_by(caller: Caller, event: Event) -> Event:
    """Hide from a customer the reasons for which agents passed them on."""
    if caller.is_staff:
        return event
    if isinstance(event, Handoff):
        return event.model_copy(update={"reason": ""})
    if isinstance(event, Answer):
        return event.model_copy(update={"handoffs": tuple(_as_seen_by(caller, move) for move in event.handoffs)})
    return event


@router.post("/{thread_id}/messages", status_code=201)
async def write_first(thread_id: ThreadId, body: bodies.FirstWords, _: Admin, service: OurService) -> Message:
    """Write to the customer as the thread's agent, with no model. A thread that does not exist is created."""
    return await service.send(thread_id, **dict(body))


@router.post("/{thread_id}/withdraw")
async def withdraw(thread_id: ThreadId, request: Request, caller: Customer, service: OurService) -> ChatStatus:
    """Take back the request for a person. The agent then answers what the customer wrote during the wait."""
    return await service.withdraw(thread_id, sender=await admit_message(request, caller, thread_id, None))


@router.post("/{thread_id}/restart")
async def restart(thread_id: ThreadId, request: Request, caller: Customer, service: OurService) -> ChatStatus:
    """Close the conversation, and add a notice that is a `divider` between it and the next one."""
    await admit_message(request, caller, thread_id, None)
    return await service.restart(thread_id)


@router.get("/{thread_id}/messages")
async def messages(
    thread_id: ThreadId, _: Customer, service: OurService, after: After = 0, limit: Annotated[int, Query(ge=1)] = 1000
) -> bodies.Messages:
    """Read what the customer wrote and saw, oldest first, up to 1,000 a page."""
    page = await service.messages(thread_id, after=after, limit=min(limit, 1000))
    return bodies.Messages(messages=page, **dict(await service.chat_status(thread_id)))


@router.get("/{thread_id}/events", response_class=Response, responses=streams.AS_EVENTS)
async def events(
    thread_id: ThreadId,
    caller: Listener,
    service: OurService,
    after: After = 0,
    status: Annotated[bool, Query(description="Also send a `status` event, at first and at each change.")] = False,
    last_event_id: Annotated[int, Header(ge=0, le=bodies.MAX_SEQ)] = 0,
) -> Response:
    """Stream the thread's messages, old and new, as `message` events. Each has its `seq` as the id."""
    arriving = await service.live_messages(thread_id, max(after, last_event_id))

    async def lines() -> AsyncGenerator[str]:
        async with aclosing(arriving):
            async for news in arriving:
                if not await is_still_valid(service, caller):
                    return
                if isinstance(news, Message):
                    yield streams.event("message", news, news.seq)
                elif news is None:
                    yield streams.KEEP_ALIVE
                elif status:
                    yield streams.event("status", news)

    return streams.respond(lines())


@router.post("/{thread_id}/ratings", status_code=204)
async def rate(
    thread_id: ThreadId, body: bodies.Rating, request: Request, caller: Customer, service: OurService
) -> None:
    """Rate a reply, or a notice that `asks_rating`, up or down. A later rating replaces an earlier one."""
    await limit_rate(request, caller)
    await service.rate(thread_id, body.seq, body.rating)
