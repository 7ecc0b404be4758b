"""The routes that find, read, fork and delete stored threads."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from starlette.responses import JSONResponse

from deskgraph.api import bodies
from deskgraph.api.access import Admin, OurService, Staff, ThreadId
from deskgraph.api.routes.chat import After
from deskgraph.core.filters import Filter
from deskgraph.core.vocabulary import Status, Variant
from deskgraph.evaluation.saving import case_of
from deskgraph.replay.prompts import Prompt, prompt_of
from deskgraph.service.records import Details

router = APIRouter(prefix="/v1/threads", tags=["Threads"])
SearchText = Annotated[bodies.CleanText | None, Query(max_length=500)]
StartTime = Annotated[
    float | None, Query(allow_inf_nan=False, description="Of the thread's start, in seconds since 1970.")
]


@router.get("")
async def search(
    _: Staff,
    service: OurService,
    text: SearchText = None,
    customer_id: SearchText = None,
    owner: Annotated[SearchText, Query(description="For a closed thread, the last that it had.")] = None,
    status: Status | None = None,
    reason: SearchText = None,
    rating: Annotated[Literal["up", "down"] | None, Query(description="A reply in it is rated so.")] = None,
    forks: bool = True,
    variant: Variant | None = None,
    since: StartTime = None,
    until: StartTime = None,
    before: Annotated[int | None, Query(ge=1, le=2**53, description="The last `number` of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> bodies.Threads:
    """Search the threads, newest first. `text` finds the threads that hold all of its words."""
    wanted = Filter(text, customer_id, owner, status, reason, since, until, rating, forks, variant)
    return bodies.Threads(threads=await service.search(wanted, limit, before))


@router.get("/{thread_id}")
async def thread(thread_id: ThreadId, _: Staff, service: OurService) -> Details:
    """Find out who has the thread, why, and what it has cost."""
    return await service.thread(thread_id)


@router.get("/{thread_id}/steps", response_model=bodies.Steps)
async def steps(thread_id: ThreadId, _: Staff, service: OurService, after: After = 0) -> Response:
    """Read the thread's journal. A field that has its default is left out."""
    return JSONResponse({"steps": [step.as_json() for step in await service.steps(thread_id, after)]})


@router.get("/{thread_id}/steps/{seq}/prompt")
async def prompt(thread_id: ThreadId, seq: int, _: Staff, service: OurService) -> Prompt:
    """Get what the model was sent in the call with this `seq`, whatever has changed in the desk since."""
    return await prompt_of(service, thread_id, seq)


@router.get("/{thread_id}/case", response_class=Response, responses={200: {"content": {"text/yaml": {}}}})
async def case(thread_id: ThreadId, _: Staff, service: OurService) -> Response:
    """Get the thread as a test case for `deskgraph eval`."""
    return Response(await case_of(service, thread_id), media_type="text/yaml")


@router.post("/{thread_id}/fork", status_code=201)
async def fork(thread_id: ThreadId, body: bodies.Fork, _: Staff, service: OurService) -> bodies.Created:
    """Make a sandbox copy, as things stood before a customer's message. Its writes are simulated."""
    return bodies.Created(thread_id=await service.fork(thread_id, body.before))


@router.delete("/{thread_id}", status_code=204)
async def delete(thread_id: ThreadId, _: Admin, service: OurService) -> None:
    """Remove the thread, with its steps, checkpoint, tokens and forks."""
    await service.delete(thread_id)
