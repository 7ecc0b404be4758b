"""Builds the graph that a desk asks for, and the input with which a turn enters it."""

from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.types import Command

from deskgraph.core.steps import Step, in_turn_order
from deskgraph.desk.definition import Agent, Desk
from deskgraph.graphs import builder, single, supervisor
from deskgraph.graphs.state import Fold
from deskgraph.graphs.turn import Team, as_update


def owners(desk: Desk) -> dict[str, Agent]:
    """The agents that are nodes. Every topology is the handoff graph, with other agents in it."""
    match desk.settings.topology:
        case "supervisor":
            return {desk.first_agent: supervisor.lead(desk)}
        case "single":
            return {desk.first_agent: single.assistant(desk)}
    return dict(desk.agents)


def build(team: Team) -> builder.Graph:
    return builder.build(team, list(owners(team.desk).values()))


def entry(desk: Desk, state: Mapping[str, Any], news: Iterable[Step], turn: int, is_paused: bool) -> Any:
    """`news` is all that the journal has gained since `state`, up to the step that begins the turn."""
    update = as_update(Fold(state, in_turn_order(news)), desk) | {"cursor": turn}
    return Command(resume=update) if is_paused else update
