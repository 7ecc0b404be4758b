"""Makes a stored thread's step-by-step checkpoints again, for Studio. The service keeps only the last."""

import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command

from deskgraph.core.steps import Step
from deskgraph.desk.definition import HUMAN
from deskgraph.graphs import topology
from deskgraph.graphs.people import APPROVAL, INTAKE
from deskgraph.graphs.state import Fold
from deskgraph.graphs.turn import Turn, as_update
from deskgraph.replay.rerun import Verifier, turns, verify_turn
from deskgraph.runtime.rehearsal import Rehearsal, Stage

GRAPH_ID = "desk"


def studio_id(thread_id: str) -> str:
    """The dev server wants a UUID."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"deskgraph:{thread_id}"))


async def rebuild(stage: Stage, saver: BaseCheckpointSaver[Any], thread_id: str, steps: Sequence[Step]) -> None:
    """A turn that today's graph cannot follow to its end, such as one that was taken over, is one checkpoint."""
    graph, desk = stage.graph.copy({"checkpointer": saver}), stage.team.desk
    config: RunnableConfig = {"configurable": {"thread_id": studio_id(thread_id)}, "metadata": {"graph_id": GRAPH_ID}}
    rehearsal, news = Rehearsal(stage, thread_id), list[Step]()

    async def jump() -> None:
        fold = Fold((await graph.aget_state(config)).values, news)
        waits = [HUMAN] if fold.state["active"] == HUMAN else [APPROVAL] if rehearsal.thread.approval else []
        await graph.aupdate_state(config, Command(update=as_update(fold, desk), goto=waits), as_node=INTAKE)
        if waits:
            await graph.ainvoke(None, config)
        news.clear()

    for turn in turns(steps):
        rehearsal.add([turn.first])
        news.append(turn.first)
        follows = turn.is_whole and not turn.is_foreign and not await verify_turn(rehearsal, turn)
        rehearsal.add(turn.rest)
        if follows:
            before = await graph.aget_state(config)
            entry = topology.entry(desk, before.values, news, turn.first.seq, bool(before.interrupts))
            await graph.ainvoke(entry, config, context=Turn(stage.team, Verifier(turn.taken)), durability="sync")
            news.clear()
        elif turn.ran:
            news += turn.rest
            await jump()
    if news:
        await jump()
