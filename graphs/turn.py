"""What a node works with: the desk's team, the turn in hand, and one agent's context within it."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deskgraph.agents import prompts, window
from deskgraph.agents.builtin.engine import BuiltinEngine
from deskgraph.agents.grounding import figures
from deskgraph.agents.history import Message
from deskgraph.agents.models.asking import Models
from deskgraph.agents.routing.router import Router
from deskgraph.core.env import Endpoint
from deskgraph.core.steps import Json, Step
from deskgraph.desk.definition import Agent, Desk
from deskgraph.graphs.recorder import Recorder
from deskgraph.graphs.state import Fold, State
from deskgraph.search.centre import HelpCentre
from deskgraph.tools.toolbox import Toolbox


class Team:
    """A desk made ready to work. Making one reads no file and opens no connection."""

    def __init__(self, desk: Desk, endpoints: Sequence[Endpoint]) -> None:
        self.desk, self.settings = desk, desk.settings
        self.centre = HelpCentre(desk)
        self.router = Router(desk, self.centre)
        self.toolbox = Toolbox(desk, self.centre)
        self.models = Models(desk.settings, endpoints, BuiltinEngine(desk=desk, router=self.router, centre=self.centre))
        # The built-in engine routes for itself.
        self.routes_first = bool(endpoints and desk.examples and desk.settings.topology == "handoff")

    def warm(self) -> None:
        """Do now what the first turn would otherwise wait for."""
        self.centre.warm()
        if not self.models.providers or self.routes_first:
            self.router.warm()

    async def close(self) -> None:
        await self.toolbox.close()
        await self.models.close()


@dataclass(frozen=True)
class Draft:
    """The checked start of a reply that is still being written."""

    index: int  # how many replies of agents this turn had before it
    author: str
    text: str


@dataclass
class Turn:
    team: Team
    recorder: Recorder = field(default_factory=Recorder)
    thread_id: str = "sandbox"
    seed: str = ""  # of its writes' idempotency keys: the same on every attempt at this turn, and for no other
    on_draft: Callable[[Draft], None] | None = None
    save_note: Callable[[Json], Awaitable[object]] | None = None  # raises `Conflict` for a stale one
    started: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Replied:
    text: str


@dataclass(frozen=True)
class Transfer:
    to: str
    reason: str
    call_id: str | None = None  # None when the router made it


@dataclass(frozen=True)
class Escalate:
    reason: str
    detail: str = ""
    call_id: str | None = None


@dataclass(frozen=True)
class AwaitApproval:
    pass


Outcome = Replied | Transfer | Escalate | AwaitApproval


class Context:
    """What one agent sees, and where its steps go. A node has one; a specialist or a helper gets one of its own."""

    def __init__(self, turn: Turn, state: Mapping[str, Any], path: str = "", parent: "Context | None" = None) -> None:
        self.turn, self.team, self.path, self.parent = turn, turn.team, path, parent
        self.fold = Fold(state, path=path)
        self.max_calls = turn.team.settings.max_steps
        self.deadline = turn.started + turn.team.settings.turn_timeout
        self.role: Json = {}  # marks the model calls that are not the turn's own
        self.sources: list[Json] = []  # articles found since the last reply

    @property
    def state(self) -> State:
        return self.fold.state

    @property
    def root(self) -> "Context":
        return self.parent.root if self.parent else self

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def record(self, kind: str, data: Json) -> Step:
        return self.take(Step(kind, data))

    def take(self, step: Step) -> Step:
        step = self.turn.recorder.record(replace(step, path=self.path) if self.path else step)
        context: Context | None = self
        while context:
            context.fold.add(step)
            context = context.parent
        return step

    def branch(self, name: str, messages: list[Message], max_calls: int, role: str | None = None) -> "Context":
        shared = {key: self.state.get(key) for key in ("customer_id", "notes", "degraded")}
        branch = Context(self.turn, shared | {"messages": messages}, f"{self.path}/{name}".lstrip("/"), self)
        branch.max_calls = max_calls
        branch.deadline = self.deadline - self.seconds_left / 4  # one that hangs leaves its parent time to answer
        branch.role = {"role": role} if role else {}
        return branch

    def system(self, agent: Agent) -> str:
        audience: prompts.Audience = "colleague" if self.parent else "customer"
        return prompts.system(self.team.desk, agent, audience, self.state["customer_id"])

    def history(self) -> list[Message]:
        """The messages, after the case notes."""
        notes = self.state["notes"].items()
        lines = [f"{key} (version {note['version']}, by {note['author']}): {note['text']}" for key, note in notes]
        text = "\n- ".join(["Case notes:", *lines])
        operators = " ; ".join(note["text"] for _, note in notes if note["author"] not in self.team.desk.speakers)
        header: list[Message] = [{"type": "human", "origin": "notes", "content": text, "grounds": operators}]
        return [*(header if lines else []), *self.state["messages"]]

    def grounds(self, agent: Agent) -> figures.Grounds:
        history, tools = self.history(), self.team.toolbox.tools
        prompt = [agent.prompt, agent.policy or "", self.team.settings.name, self.state["customer_id"] or ""]
        prompt += [tools[name].description for name in agent.tools if name in tools]
        return figures.Grounds(lambda: [*prompt, *figures.sources(history)])

    def update(self) -> Json:
        """For the graph: what this node's steps changed."""
        return as_update(self.fold, self.team.desk)


def as_update(fold: Fold, desk: Desk) -> Json:
    def without_image(message: Message) -> Message:
        if "image" in message:
            (message := message.copy()).pop("image")
        return message

    if not fold.added:
        return fold.changes
    messages = fold.state["messages"]
    kept = window.bound(messages, desk.settings.history_turns, desk.settings.history_chars)
    added = [without_image(message) for message in (fold.added if kept is messages else kept)]
    return fold.changes | {"messages": added if kept is messages else {"window": added}}
