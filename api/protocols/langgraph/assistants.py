"""The routes about the server and its assistants. The only assistant is the desk."""

from importlib.metadata import version

from fastapi import APIRouter

from deskgraph.api.access import OurService, as_staff
from deskgraph.api.protocols.langgraph.bodies import AssistantSearch
from deskgraph.api.protocols.langgraph.callers import Known
from deskgraph.api.protocols.langgraph.states import ASSISTANT_ID, GRAPH_ID, timestamp
from deskgraph.core.errors import NotFound
from deskgraph.core.vocabulary import Json
from deskgraph.service.service import Service

router = APIRouter()


def check_assistant(assistant_id: str) -> None:
    """Raise `NotFound` unless the id is the desk's. Clients may give the graph's name in its place."""
    if assistant_id not in (GRAPH_ID, ASSISTANT_ID):
        raise NotFound(f'There is no assistant {assistant_id[:60]!a}. The desk is "{GRAPH_ID}".')


@router.get("/ok")
async def ok(service: OurService) -> Json:
    """Check that the desk takes messages. This needs no key."""
    await service.check_health()
    return {"ok": True}


@router.get("/info")
async def info(_: Known) -> Json:
    """Get the server's version. Agent Chat UI tests its address and key with this."""
    return {"version": version("deskgraph"), "flags": {"assistants": False, "crons": False}}


@router.post("/assistants/search")
async def search_assistants(body: AssistantSearch, _: Known, service: OurService) -> list[Json]:
    """List the assistants."""
    is_found = body.graph_id in (None, GRAPH_ID) and not body.metadata and not body.offset
    return [_assistant(service)] if is_found else []


@router.get("/assistants/{assistant_id}")
async def read_assistant(assistant_id: str, _: Known, service: OurService) -> Json:
    """Get the assistant."""
    check_assistant(assistant_id)
    return _assistant(service)


@router.get("/assistants/{assistant_id}/graph")
async def read_graph(assistant_id: str, caller: Known, service: OurService) -> Json:
    """Get the graph's nodes and edges. This is for staff."""
    await as_staff(caller)
    check_assistant(assistant_id)
    graph = await service.reports.graph()
    return {
        "nodes": [{"id": node.name, "type": "runnable", "data": {"name": node.name}} for node in graph.nodes],
        "edges": [{"source": start, "target": end, "conditional": start != "__start__"} for start, end in graph.edges],
    }


def _assistant(service: Service) -> Json:
    return {
        "assistant_id": ASSISTANT_ID,
        "graph_id": GRAPH_ID,
        "name": service.desk.settings.name,
        "description": None,
        "config": {},
        "context": {},
        "metadata": {},
        "version": 1,
        "created_at": timestamp(0),
        "updated_at": timestamp(0),
    }
