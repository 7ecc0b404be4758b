"""The routes that a customer's client uses."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from starlette.responses import Response

from deskgraph.api import bodies, streams
from deskgraph.api.access import (
    Anyone,
    Caller,
    Customer,
    Listener,
    OurService,
    ThreadId,
    admit_message,
    is_still_valid,
    limit_rate,
    require_key,
)
from deskgraph.api.guards import is_allowed_origin, is_own_origin_behind_proxy
from deskgraph.core.errors import Forbidden
from deskgraph.core.vocabulary import Json
from deskgraph.service.answers import Answer, Delta, Event, Handoff, Message, Reset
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
    _refuse_context_from_others(caller, body.context)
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


def _refuse_context_from_others(caller: Caller, context: Json | None) -> None:
    if context is not None and caller.kind != "admin":
        raise Forbidden('Only the API key may send "context". A browser can send "browser", which counts as a claim.')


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


@router.post("", status_code=201)
async def open_thread(
    request: Request, caller: Anyone, service: OurService, body: bodies.NewThread | None = None
) -> bodies.Token:
    """Start a thread, and get a token for its customer's browser. On a public desk, a visitor needs no key."""
    customer_id = body.customer_id if body else None
    context = body.context if body else None
    widget = service.desk.settings.widget
    if caller.kind == "visitor" and widget.public:
        if not (is_allowed_origin(request.headers, widget.origins) or is_own_origin_behind_proxy(request.headers)):
            raise Forbidden("This site is not among the origins under [widget] in desk.toml.")
        if customer_id is not None:
            raise Forbidden("Only the API key may say who the customer is.")
    elif caller.kind != "admin":
        require_key(caller)
        raise Forbidden("Only the API key may start a thread.")
    _refuse_context_from_others(caller, context)
    await limit_rate(request, caller)
    thread_id, token = await service.open_thread(customer_id, context=context)
    return bodies.Token(thread_id=thread_id, token=token)


@router.post("/{thread_id}/token")
async def new_token(thread_id: ThreadId, request: Request, caller: Customer, service: OurService) -> bodies.Token:
    """Get a new token. This needs the API key or, on an anonymous thread, a token that is still valid."""
    if caller.kind == "operator":
        raise Forbidden("An operator's key cannot make tokens.")
    await limit_rate(request, caller)
    token = await service.new_token(thread_id, only_if_anonymous=caller.kind == "token")
    return bodies.Token(thread_id=thread_id, token=token)


@router.get("/{thread_id}/messages")
async def messages(
    thread_id: ThreadId, _: Customer, service: OurService, after: After = 0, limit: Annotated[int, Query(ge=1)] = 1000
) -> bodies.Messages:
    """Read what the customer wrote and saw, oldest first, up to 1,000 a page."""
    page = await service.messages(thread_id, after=after, limit=min(limit, 1000))
    thread = await service.summary(thread_id)
    return bodies.Messages(messages=page, owner=thread.owner, status=thread.status, confirmation=thread.confirmation)


@router.get("/{thread_id}/events", response_class=Response, responses=streams.AS_EVENTS)
async def events(
    thread_id: ThreadId,
    caller: Listener,
    service: OurService,
    after: After = 0,
    last_event_id: Annotated[int, Header(ge=0, le=bodies.MAX_SEQ)] = 0,
) -> Response:
    """Stream the thread's messages, old and new, as `message` events. Each has its `seq` as the id."""
    arriving = await service.live_messages(thread_id, max(after, last_event_id))

    async def lines() -> AsyncGenerator[str]:
        async with aclosing(arriving):
            async for message in arriving:
                if not await is_still_valid(service, caller):
                    return
                yield streams.event("message", message, message.seq) if message else streams.KEEP_ALIVE

    return streams.respond(lines())


@router.post("/{thread_id}/ratings", status_code=204)
async def rate(
    thread_id: ThreadId, body: bodies.Rating, request: Request, caller: Customer, service: OurService
) -> None:
    """Give a reply a thumbs up or down. A later rating replaces an earlier one."""
    await limit_rate(request, caller)
    await service.rate(thread_id, body.seq, body.rating)
