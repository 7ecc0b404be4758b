"""Where a node's steps go: to the recorder, and into the state."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from langgraph.types import Command

from deskgraph.agents.history import Entry
from deskgraph.core.steps import Step
from deskgraph.desk.addressee import Addressee
from deskgraph.graphs.fold import Fold
from deskgraph.graphs.resources import Resources
from deskgraph.graphs.state import State
from deskgraph.graphs.turn import TurnContext

AnyStep = TypeVar("AnyStep", bound=Step)


class Track:
    """A sequence of steps, and the state that follows from them.

    A node has one. A colleague, such as a specialist or a reviewer, gets a branch of it, with a history of its own.
    """

    def __init__(
        self,
        resources: Resources,
        context: TurnContext,
        state: Mapping[str, Any],
        path: str = "",
        parent: "Track | None" = None,
    ) -> None:
        self.resources = resources
        self.context = context
        self.path = path
        self.parent = parent
        self.fold = Fold(state, path=path)

    @property
    def state(self) -> State:
        return self.fold.state

    @property
    def addressee(self) -> Addressee:
        """Return the customer, as the addressee of the desk's notices."""
        return Addressee(self.resources.settings, self.state["context"], self.state["browser"])

    @property
    def root(self) -> "Track":
        """Return the node's own track, whose state includes what every branch has written."""
        return self.parent.root if self.parent else self

    @property
    def steps(self) -> list[Step]:
        """Return the steps that this turn has taken on this track, without those of its branches."""
        return [step for step in self.context.recorder.steps if step.path == self.path]

    def record(self, step: AnyStep) -> AnyStep:
        """Take a step. If the journal has it already, the one on record is taken, and returned, in its place."""
        taken = self.context.recorder.record(step.placed(path=self.path) if self.path else step)
        track: Track | None = self
        while track:
            track.fold.add(taken)
            track = track.parent
        return cast(AnyStep, taken)

    def branch(self, name: str, history: list[Entry]) -> "Track":
        """Start a track for a colleague, who knows what is known of the case but has only this history."""
        state: State = {
            "messages": history,
            "customer_id": self.state["customer_id"],
            "notes": self.state["notes"],
            "custom": self.state["custom"],
            "context": self.state["context"],
            "browser": self.state["browser"],
            "memory": self.state["memory"],
            "skills": self.state["skills"],
            "degraded": self.state["degraded"],
        }
        path = f"{self.path}/{name}" if self.path else name
        return Track(self.resources, self.context, state, path, parent=self)

    def goto(self, node: str) -> Command[str]:
        """End the node: go on to another, with the changes that this track's steps have made to the state."""
        return Command(goto=node, update=self.fold.as_update(self.resources.settings))
