"""How a turn enters the graph: its input, and the context that LangGraph gives to every node of the run."""

import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langgraph.runtime import get_runtime
from langgraph.types import Command

from deskgraph.core.step_parts import WrittenNote
from deskgraph.core.steps import Step
from deskgraph.core.turns import in_turn_order
from deskgraph.desk.settings import Settings
from deskgraph.graphs.fold import Fold
from deskgraph.graphs.recorder import Recorder

# It reads the previews of a thread's pictures, as JPEG, by their ids.
ReadPictures = Callable[[Sequence[str]], Awaitable[Mapping[str, bytes]]]


@dataclass(frozen=True)
class Draft:
    """The checked start of a reply that is still being written."""

    index: int  # How many replies of agents this turn had before it.
    author: str
    text: str


@dataclass(frozen=True)
class TurnContext:
    """What belongs to the turn in hand. With the defaults, it is a sandbox that stores nothing and runs no write."""

    recorder: Recorder = field(default_factory=Recorder)
    thread_id: str = "sandbox"
    # Its writes' idempotency keys are made from this. It is the same on every attempt at this turn, and on no other.
    seed: str = ""
    on_draft: Callable[[Draft], None] | None = None
    # It stores a case note at once, and raises `Conflict` if someone has written a newer version.
    save_note: Callable[[WrittenNote], Awaitable[object]] | None = None
    read_pictures: ReadPictures | None = None
    started: float = field(default_factory=time.monotonic)
    is_listened_to: bool = False  # Someone else runs the graph, and may be streaming it.
    for_staff: bool = False  # It drafts a reply for an operator, so it may read internal articles.


def current_context() -> TurnContext:
    """Return the context of the run that this node is in. A run that was given none, as in Studio, is a sandbox."""
    context = get_runtime().context
    return context if isinstance(context, TurnContext) else TurnContext(is_listened_to=True)


def graph_input(settings: Settings, state: Mapping[str, Any], news: Iterable[Step], turn: int, is_paused: bool) -> Any:
    """Make the input that starts a turn, or that resumes a graph which is waiting for a person.

    `news` is all that the journal has gained since `state`, up to the step that begins the turn.
    """
    update = Fold(state, in_turn_order(news)).as_update(settings) | {"cursor": turn}
    return Command(resume=update) if is_paused else update


def is_graph_input(resumed: Any) -> bool:
    """Say whether a node was resumed with `graph_input`, and not with something that a person typed in Studio."""
    return isinstance(resumed, dict) and "cursor" in resumed
