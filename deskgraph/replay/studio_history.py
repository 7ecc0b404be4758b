"""Makes a stored thread's step-by-step checkpoints again, for Studio. The service keeps only the last one."""

import uuid
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command

from deskgraph.core.steps import Step
from deskgraph.core.turns import StoredTurn, turns_of
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import APPROVAL, INTAKE
from deskgraph.graphs.fold import Fold
from deskgraph.graphs.turn import TurnContext, graph_input
from deskgraph.replay.rerun import Verifier, verify_turn
from deskgraph.replay.studio_graph import compile_for_studio
from deskgraph.runtime.rehearsal import Rehearsal
from deskgraph.service.service import Service

GRAPH_ID = "desk"


def studio_id(thread_id: str) -> str:
    """Return the id that a thread has in Studio, whose server takes only UUIDs."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"deskgraph:{thread_id}"))


async def rebuild(service: Service, saver: BaseCheckpointSaver[Any], thread_id: str) -> None:
    """Run a stored thread on its record, with `saver` keeping a checkpoint for every node.

    A turn that today's graph cannot follow to its end, such as one that was taken over, becomes one checkpoint.
    """
    graph = compile_for_studio(service.runtime.resources).copy({"checkpointer": saver})
    settings = service.desk.settings
    config: RunnableConfig = {"configurable": {"thread_id": studio_id(thread_id)}, "metadata": {"graph_id": GRAPH_ID}}
    rehearsal = Rehearsal(service.runtime, thread_id)
    news: list[Step] = []  # The steps that no checkpoint reflects yet.

    async def run_on_record(turn: StoredTurn) -> None:
        before = await graph.aget_state(config)
        given = graph_input(settings, before.values, news, turn.first.seq, is_paused=bool(before.interrupts))
        await graph.ainvoke(given, config, context=TurnContext(Verifier(turn.taken)), durability="sync")
        news.clear()

    async def jump_past_news() -> None:
        fold = Fold((await graph.aget_state(config)).values, news)
        waits_at = []
        if fold.state["active"] == HUMAN:
            waits_at = [HUMAN]
        elif rehearsal.thread.approval or rehearsal.thread.confirmation:
            waits_at = [APPROVAL]
        await graph.aupdate_state(config, Command(update=fold.as_update(settings), goto=waits_at), as_node=INTAKE)
        if waits_at:
            await graph.ainvoke(None, config)
        news.clear()

    for turn in turns_of(await service.steps(thread_id)):
        rehearsal.add([turn.first])
        news.append(turn.first)
        can_be_followed = turn.is_whole and not turn.is_foreign and not await verify_turn(rehearsal, turn)
        rehearsal.add(turn.rest)
        if can_be_followed:
            await run_on_record(turn)
        elif turn.ran:
            news += turn.rest
            await jump_past_news()
    if news:
        await jump_past_news()
