"""Runs the real graph on a thread that is held in memory. Replays and evaluations stand on it."""

from collections.abc import Iterable
from typing import Any

from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Json, Step
from deskgraph.graphs import topology
from deskgraph.graphs.recorder import Recorder
from deskgraph.graphs.state import Fold, add_messages
from deskgraph.graphs.turn import Team, Turn, as_update


class Stage:
    """A team, with its graph compiled once for any number of rehearsals."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.graph: Any = topology.build(team).compile()


class Rehearsal:
    def __init__(self, stage: Stage, thread_id: str) -> None:
        self.stage = stage
        self.thread = Thread(thread_id)
        self.state: Json = {"messages": []}

    def add(self, steps: Iterable[Step]) -> None:
        """Take these steps as having happened."""
        fold = Fold(self.state)
        for step in steps:
            fold.add(step)
            self.thread = self.thread.after(step)
        update = as_update(fold, self.stage.team.desk)
        self.state |= update | {"messages": add_messages(self.state["messages"], update.get("messages", []))}

    async def run(self, recorder: Recorder) -> list[Step]:
        """The steps of a turn from here. They have not happened until they are added."""
        turn = Turn(self.stage.team, recorder, f"sandbox:{self.thread.id}")
        try:
            await self.stage.graph.ainvoke(self.state | {"messages": {"window": self.state["messages"]}}, context=turn)
        finally:
            await self.stage.team.toolbox.forget(turn.thread_id)
        return recorder.steps
