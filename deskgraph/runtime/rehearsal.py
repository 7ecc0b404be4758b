"""Runs the real graph on a thread that is held in memory. Replays and evaluations stand on it."""

from collections.abc import Iterable
from typing import Any

from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Step
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.fold import Fold
from deskgraph.graphs.recorder import Recorder
from deskgraph.graphs.state import add_entries
from deskgraph.graphs.turn import ReadPictures, TurnContext
from deskgraph.runtime.desk_runtime import DeskRuntime


class Rehearsal:
    """A thread in memory: its row and its state, with no database behind them."""

    def __init__(self, runtime: DeskRuntime, thread_id: str, read_pictures: ReadPictures | None = None) -> None:
        self._read_pictures = read_pictures
        self.runtime = runtime
        self.thread = Thread(thread_id)
        self.state: Json = {"messages": []}

    def add(self, steps: Iterable[Step]) -> None:
        """Take these steps as having happened."""
        fold = Fold(self.state)
        for step in steps:
            fold.add(step)
            self.thread = self.thread.after(step)
        update = fold.as_update(self.runtime.desk.settings)
        history = add_entries(self.state["messages"], update.get("messages", []))
        self.state |= update | {"messages": history}

    async def run(self, recorder: Recorder) -> list[Step]:
        """Run a turn from here, and return its steps. They have not happened until they are added."""
        context = TurnContext(recorder, thread_id=f"sandbox:{self.thread.id}", read_pictures=self._read_pictures)
        given: Any = self.state | {"messages": {"window": self.state["messages"]}}
        try:
            await self.runtime.graph.ainvoke(given, context=context)
        finally:
            await self.runtime.toolbox.forget(context.thread_id)
        return recorder.steps
