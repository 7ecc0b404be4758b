"""The routes with which operators work through the inbox."""

from typing import Annotated

from fastapi import APIRouter, Query

from deskgraph.api import bodies
from deskgraph.api.access import OurService, Staff, ThreadId
from deskgraph.service.answers import Answer
from deskgraph.service.records import Summary
from deskgraph.service.suggestions import Suggestion

router = APIRouter(prefix="/v1", tags=["Operators"])
_NO_BODY = bodies.Action(operator=None)
_SILENTLY = bodies.Closing(operator=None, tell=False)


@router.get("/inbox")
async def inbox(
    _: Staff,
    service: OurService,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    queue: Annotated[tuple[str, ...], Query(max_length=100, description="Only these queues' threads.")] = (),
) -> bodies.Waiting:
    """List the threads that wait for a person or an approval, longest wait first."""
    return bodies.Waiting(threads=await service.inbox(limit, queues=queue))


@router.post("/threads/{thread_id}/claim")
async def claim(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Action = _NO_BODY) -> Summary:
    """Take the thread. If an agent has it, this is a takeover, and a reply that is still being written is dropped."""
    return await service.claim(thread_id, caller.operator(body.operator))


@router.post("/threads/{thread_id}/assign")
async def assign(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Move) -> Summary:
    """Move the thread to another queue, or give it to a colleague. It keeps the time that it has waited."""
    return await service.assign(thread_id, caller.operator(body.operator), queue=body.queue, to=body.to)


@router.post("/threads/{thread_id}/reply")
async def reply(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Reply) -> Summary:
    """Write to the customer, on a thread that you hold."""
    operator = caller.operator(body.operator)
    return await service.reply(thread_id, operator, body.text, message_id=body.message_id, attachments=body.attachments)


@router.post("/threads/{thread_id}/release")
async def release(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Release) -> Summary:
    """Hand the thread to an agent, who knows what was said meanwhile. With `answer`, it replies to that at once."""
    return await service.release(thread_id, caller.operator(body.operator), body.to, answer=body.answer)


@router.post("/threads/{thread_id}/unclaim")
async def unclaim(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Action = _NO_BODY) -> Summary:
    """Put the thread back in the inbox, in the place that it had."""
    return await service.unclaim(thread_id, caller.operator(body.operator))


@router.post("/threads/{thread_id}/close")
async def close(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Closing = _SILENTLY) -> Summary:
    """Close the thread, declining its approvals. The customer's next message opens it again."""
    return await service.close(thread_id, caller.operator(body.operator), tell=body.tell)


@router.post("/threads/{thread_id}/reopen")
async def reopen(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Action = _NO_BODY) -> Summary:
    """Undo a close. A customer who was waiting gets their place back."""
    return await service.reopen(thread_id, caller.operator(body.operator))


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
    return await service.comment(thread_id, caller.operator(body.operator), body.text, message_id=body.message_id)


@router.post("/threads/{thread_id}/notes")
async def write_note(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.CaseNote) -> Summary:
    """Write a case note, which agents read too. The answer is 409 if `version` is not the current one."""
    return await service.write_note(thread_id, caller.operator(body.operator), body.key, body.text, body.version)


@router.post("/threads/{thread_id}/corrections")
async def correct(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Correction) -> Summary:
    """Say which team a customer's message should have gone to. The router learns from it."""
    return await service.correct(thread_id, caller.operator(body.operator), body.seq, body.team)


@router.post("/threads/{thread_id}/suggestion")
async def suggest(thread_id: ThreadId, _: Staff, service: OurService) -> Suggestion:
    """Get a reply to edit, written by an agent that can only read. It is empty when the agents have none."""
    return await service.suggest(thread_id)
