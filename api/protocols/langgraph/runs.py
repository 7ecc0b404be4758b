"""The routes of runs. A run is a turn of the real desk."""

import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing

from fastapi import APIRouter, Request
from starlette.responses import Response

from deskgraph.api import streams
from deskgraph.api.access import Caller, OurService, ThreadId, admit_message, as_admin
from deskgraph.api.protocols.langgraph import bodies, states
from deskgraph.api.protocols.langgraph.assistants import check_assistant
from deskgraph.api.protocols.langgraph.callers import Known, Reader
from deskgraph.core.errors import BadInput, DeskgraphError, NotFound, NotServed, Unfinished
from deskgraph.core.vocabulary import Json
from deskgraph.service.answers import Answer, Message
from deskgraph.service.customers import Accepted, Incoming
from deskgraph.service.service import Service

router = APIRouter()


@router.post("/threads/{thread_id}/runs/wait")
async def wait(thread_id: ThreadId, body: bodies.NewRun, request: Request, caller: Reader, service: OurService) -> Json:
    """Take a turn, and get the thread's state after it."""
    accepted = await _accept(service, request, caller, thread_id, body)
    try:
        await service.answer(accepted)
    except Unfinished as error:  # A client would take its status, 202, for a finished run.
        return {"__error__": _as_error(error)}
    return await _current_values(service, caller, thread_id)


@router.post("/threads/{thread_id}/runs/stream", responses=streams.AS_EVENTS)
async def stream(
    thread_id: ThreadId, body: bodies.NewRun, request: Request, caller: Reader, service: OurService
) -> Response:
    """Take a turn, and stream each reply once it has been checked. This protocol cannot take text back."""
    accepted = await _accept(service, request, caller, thread_id, body)
    return streams.respond(_events(service, caller, accepted, body.modes))


@router.post("/runs/wait")
async def wait_on_new_thread(body: bodies.NewRun, request: Request, caller: Known, service: OurService) -> Json:
    """Take the first turn of a new thread. This needs the API key."""
    return await wait(await _new_thread(caller, body), body, request, caller, service)


@router.post("/runs/stream", responses=streams.AS_EVENTS)
async def stream_on_new_thread(body: bodies.NewRun, request: Request, caller: Known, service: OurService) -> Response:
    """Stream the first turn of a new thread. This needs the API key."""
    return await stream(await _new_thread(caller, body), body, request, caller, service)


@router.get("/threads/{thread_id}/runs/{run_id}")
async def read_run(thread_id: ThreadId, run_id: str, _: Reader, service: OurService) -> Json:
    """Find out whether a run has ended. LangGraph's JavaScript client asks this after every stream."""
    messages = await states.read_conversation(service, thread_id)
    asked = [message for message in messages if message.role == "customer"]
    message = next((message for message in asked if states.numbered_id(message.seq) == run_id), None)
    if not message:
        raise NotFound("This thread has no such run.")
    is_running = await service.exchanges.is_unfinished(thread_id, message.seq)
    return {
        "run_id": run_id,
        "thread_id": thread_id,
        "assistant_id": states.ASSISTANT_ID,
        "status": "running" if is_running else "success",
        "created_at": states.timestamp(message.at),
        "updated_at": states.timestamp(message.at),
        "metadata": {},
        "multitask_strategy": "enqueue",
    }


async def _new_thread(caller: Caller, body: bodies.NewRun) -> str:
    await as_admin(caller)
    given = body.served_input()
    if sum(message.is_customers for message in given.all_messages()) > len(given.unread(())):
        raise BadInput("To go on with a conversation, name its thread. A new one would know nothing of the rest.")
    body.if_not_exists = "create"
    return str(uuid.uuid4())


async def _accept(service: Service, request: Request, caller: Caller, thread_id: str, body: bodies.NewRun) -> Accepted:
    check_assistant(body.assistant_id)
    given = body.served_input()
    sender = await admit_message(request, caller, thread_id, given.customer_id)
    may_create = body.if_not_exists == "create" and caller.kind == "admin"
    try:
        stored = await states.read_conversation(service, thread_id)
    except NotFound:
        if not may_create:
            raise
        stored = []
    new = given.unread({message.message_id for message in stored})
    _refuse_rewinding(body, stored, new[-1].id)
    return await service.accept(
        Incoming(thread_id, bodies.joined_text(new), new[-1].id, given.customer_id, create=may_create, sender=sender)
    )


def _refuse_rewinding(body: bodies.NewRun, stored: list[Message], message_id: str | None) -> None:
    """Refuse a run from before one of the customer's messages. A client that has only missed a reply may go on."""
    checkpoint_id = body.checkpoint.checkpoint_id if body.checkpoint else body.checkpoint_id
    later = stored[states.count_at(checkpoint_id, stored) :] if checkpoint_id else []
    if any(message.role == "customer" and (not message_id or message.message_id != message_id) for message in later):
        raise NotServed("The thread has gone on since this checkpoint, and cannot be rewound. Load it again.")


async def _events(service: Service, caller: Caller, accepted: Accepted, modes: list[str]) -> AsyncGenerator[str]:
    thread_id = accepted.thread_id
    yield streams.event("metadata", {"run_id": states.numbered_id(accepted.turn), "thread_id": thread_id})
    try:
        if "values" in modes:
            yield streams.event("values", await _current_values(service, caller, thread_id))
        async with aclosing(service.follow(accepted)) as events:
            async for event in events:
                if event is None:
                    yield streams.KEEP_ALIVE
                elif isinstance(event, Message):
                    for line in _reply_events(accepted, event, modes):
                        yield line
                if "values" in modes and isinstance(event, Message | Answer):
                    yield streams.event("values", await _current_values(service, caller, thread_id))
    except DeskgraphError as error:
        yield streams.event("error", _as_error(error))


def _reply_events(accepted: Accepted, reply: Message, modes: list[str]) -> Iterator[str]:
    message = states.as_message(accepted.thread_id, reply)
    metadata = {**states.METADATA, "thread_id": accepted.thread_id, "langgraph_node": reply.author}
    if "messages-tuple" in modes:
        yield streams.event("messages", [message, metadata])
    if "messages" in modes:
        yield streams.event("messages/metadata", {message["id"]: {"metadata": metadata}})
        yield streams.event("messages/complete", [message])
    if "updates" in modes:
        yield streams.event("updates", {reply.author: {"messages": [message]}})


async def _current_values(service: Service, caller: Caller, thread_id: str) -> Json:
    messages = await states.read_conversation(service, thread_id)
    if caller.kind == "token":  # A customer may have signed in during the run, and then this raises `Unauthorized`.
        await service.access.holder_of(caller.secret)
    return states.values(thread_id, messages, await service.summary(thread_id))


def _as_error(error: DeskgraphError) -> Json:
    return {"error": type(error).__name__, "message": str(error)}
