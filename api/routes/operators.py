"""The routes with which operators work through the inbox."""

from typing import Annotated

from fastapi import APIRouter, Query

from deskgraph.api import bodies
from deskgraph.api.access import OurService, Staff, ThreadId
from deskgraph.service.answers import Answer
from deskgraph.service.records import Summary

router = APIRouter(prefix="/v1", tags=["Operators"])
_NO_BODY = bodies.Action(operator=None)


@router.get("/inbox")
async def inbox(_: Staff, service: OurService, limit: Annotated[int, Query(ge=1, le=1000)] = 200) -> bodies.Threads:
    """List the threads that wait for a person or an approval, longest wait first."""
    return bodies.Threads(threads=await service.inbox(limit))


@router.post("/threads/{thread_id}/claim")
async def claim(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Action = _NO_BODY) -> Summary:
    """Take the thread. If an agent has it, this is a takeover, and a reply that is still being written is dropped."""
    return await service.claim(thread_id, caller.operator(body.operator))


@router.post("/threads/{thread_id}/reply")
async def reply(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Words) -> Summary:
    """Write to the customer, on a thread that you hold."""
    return await service.reply(thread_id, caller.operator(body.operator), body.text)


@router.post("/threads/{thread_id}/release")
async def release(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Release) -> Summary:
    """Hand the thread to an agent, who answers from the next message on, and knows what was said meanwhile."""
    return await service.release(thread_id, caller.operator(body.operator), body.to)


@router.post("/threads/{thread_id}/unclaim")
async def unclaim(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Action = _NO_BODY) -> Summary:
    """Put the thread back in the inbox."""
    return await service.unclaim(thread_id, caller.operator(body.operator))


@router.post("/threads/{thread_id}/close")
async def close(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Action = _NO_BODY) -> Summary:
    """Close the thread, declining its approvals. The customer's next message opens it again."""
    return await service.close(thread_id, caller.operator(body.operator))


@router.post("/threads/{thread_id}/approvals/{approval}")
async def decide(
    thread_id: ThreadId, approval: str, caller: Staff, service: OurService, body: bodies.Decision
) -> Answer:
    """Say yes or no to one call, once. The turn is finished, and answered as `chat` does."""
    operator = caller.operator(body.operator)
    return await service.decide(thread_id, approval, operator, body.approve, reason=body.reason or "", seen=body.seen)


@router.post("/threads/{thread_id}/comments")
async def comment(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Words) -> Summary:
    """Add a private comment, which only operators see."""
    return await service.comment(thread_id, caller.operator(body.operator), body.text)


@router.post("/threads/{thread_id}/notes")
async def write_note(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.CaseNote) -> Summary:
    """Write a case note, which agents read too. The answer is 409 if `version` is not the current one."""
    return await service.write_note(thread_id, caller.operator(body.operator), body.key, body.text, body.version)


@router.post("/threads/{thread_id}/corrections")
async def correct(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Correction) -> Summary:
    """Say which team a customer's message should have gone to. The router learns from it."""
    return await service.correct(thread_id, caller.operator(body.operator), body.seq, body.team)


@router.post("/threads/{thread_id}/suggestion")
async def suggest(thread_id: ThreadId, _: Staff, service: OurService) -> bodies.Suggestion:
    """Get a reply to edit, written by an agent that can only read. It is empty when the agents have none."""
    return bodies.Suggestion(text=await service.suggest(thread_id))
