"""The routes about threads, their state and their history."""

import uuid
from contextlib import suppress

from fastapi import APIRouter

from deskgraph.api.access import Caller, OurService, ThreadId, as_admin
from deskgraph.api.protocols.langgraph import bodies, states
from deskgraph.api.protocols.langgraph.callers import Known, Reader
from deskgraph.core.errors import Conflict, NotFound, NotServed
from deskgraph.core.filters import Filter
from deskgraph.core.vocabulary import Json
from deskgraph.service.records import Summary
from deskgraph.service.service import Service

MAX_PAGE = 100  # This bounds both the threads of a search and the states of a history.
LISTED_MESSAGES = 10  # A search gives only the start of each thread, from which clients take a title.
router = APIRouter(prefix="/threads")


@router.post("")
async def create_thread(body: bodies.ThreadCreation, caller: Known, service: OurService) -> Json:
    """Start a thread. This needs the API key."""
    await as_admin(caller)
    bodies.refuse_fields(body, "supersteps", "ttl")
    thread_id = body.thread_id or str(uuid.uuid4())
    is_new = await service.create_thread(thread_id)
    if not is_new and body.if_exists != "do_nothing":
        raise Conflict("There is a thread with this id already.")
    return await read_thread(thread_id, caller, service)


@router.post("/search")
async def search_threads(body: bodies.ThreadSearch, caller: Known, service: OurService) -> list[Json]:
    """List threads, newest first, each with its first ten messages. A token finds only its own."""
    bodies.refuse_fields(body, "values", "status")
    wanted = body.metadata or {}
    if not wanted.keys() <= states.METADATA.keys():
        raise NotServed("The desk keeps no metadata of a thread, so it cannot search by it.")
    if any(value not in states.METADATA.values() for value in wanted.values()):
        return []
    end = body.offset + min(body.limit, MAX_PAGE)
    listed = []
    for thread in (await _visible_threads(service, caller, body.ids, end))[body.offset : end]:
        with suppress(NotFound):  # It has been deleted meanwhile.
            listed.append(states.as_thread(thread, await service.messages(thread.thread_id, limit=LISTED_MESSAGES)))
    return listed


async def _visible_threads(service: Service, caller: Caller, ids: list[str] | None, limit: int) -> list[Summary]:
    if not caller.is_staff:
        ids = [caller.name] if ids is None or caller.name in ids else []
    if ids is None:
        return await service.search(Filter(), limit)
    found = []
    for thread_id in ids:
        with suppress(NotFound):
            found.append(await service.summary(thread_id))
    return found


@router.get("/{thread_id}")
async def read_thread(thread_id: ThreadId, _: Reader, service: OurService) -> Json:
    """Get a thread, with all its messages."""
    return states.as_thread(await service.summary(thread_id), await states.read_conversation(service, thread_id))


@router.delete("/{thread_id}", status_code=204)
async def delete_thread(thread_id: ThreadId, caller: Known, service: OurService) -> None:
    """Delete a thread. This needs the API key."""
    await as_admin(caller)
    await service.delete(thread_id)


@router.get("/{thread_id}/state")
async def read_state(thread_id: ThreadId, _: Reader, service: OurService) -> Json:
    """Get the thread's latest state."""
    return await _state_at(service, thread_id, None)


@router.get("/{thread_id}/state/{checkpoint_id}")
async def read_earlier_state(thread_id: ThreadId, checkpoint_id: str, _: Reader, service: OurService) -> Json:
    """Get the state at a checkpoint."""
    return await _state_at(service, thread_id, checkpoint_id)


@router.post("/{thread_id}/state/checkpoint")
async def find_state(thread_id: ThreadId, body: bodies.StateRequest, _: Reader, service: OurService) -> Json:
    """Get the state at the checkpoint that the body names, or else the latest."""
    return await _state_at(service, thread_id, body.checkpoint.checkpoint_id)


async def _state_at(service: Service, thread_id: str, checkpoint_id: str | None) -> Json:
    messages = await states.read_conversation(service, thread_id)
    count = states.count_at(checkpoint_id, messages) if checkpoint_id else len(messages)
    return states.state(await service.summary(thread_id), messages, count)


@router.post("/{thread_id}/history")
async def read_history(thread_id: ThreadId, body: bodies.HistoryRequest, _: Reader, service: OurService) -> list[Json]:
    """List the thread's states, newest first. There is one after each message."""
    bodies.refuse_fields(body, "metadata")
    messages = await states.read_conversation(service, thread_id)
    thread = await service.summary(thread_id)
    counts = range(len(messages), 0, -1)
    before = body.before.checkpoint_id if isinstance(body.before, bodies.Checkpoint) else body.before
    if before:
        counts = range(states.count_at(before, messages) - 1, 0, -1)
    if body.checkpoint and body.checkpoint.checkpoint_id:
        only = states.count_at(body.checkpoint.checkpoint_id, messages)
        counts = range(only, only + 1)
    return [states.state(thread, messages, count) for count in counts[: min(body.limit, MAX_PAGE)]]
