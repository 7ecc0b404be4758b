"""The desk's graph as Studio shows it. Each agent is a subgraph, with a step for each model call and tool call."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import HUDDLE, Agent, Desk
from deskgraph.desk.hierarchy import reached_through
from deskgraph.graphs import builder, topology
from deskgraph.graphs.loop.review import REVIEWER
from deskgraph.graphs.resources import Resources
from deskgraph.graphs.state import State
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import current_context
from deskgraph.replay.stepping import CODE, MODEL, TOOLS, NextNode, Stepper, node_name

OUTCOME = "outcome"


class StudioState(State, total=False):
    """The desk's state, and the last agent's calls with their prompts and results."""

    work: list[Json]


class AgentState(State, total=False):
    """The state inside an agent's subgraph: the desk's as the agent found it, and the calls that are done."""

    done: Annotated[list[Json], operator.add]


def compile_for_studio(resources: Resources) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Compile the graph, with no checkpointer. It takes the same steps as the service's."""
    owners = topology.owners(resources.desk)

    def as_node(name: str, node: builder.Node) -> Any:
        return _subgraph(resources, owners[name], node) if name in owners else builder.as_plain_node(resources, node)

    return builder.build(resources, as_node, StudioState).compile(name="deskgraph")


def _subgraph(resources: Resources, owner: Agent, node: builder.Node) -> CompiledStateGraph[Any, Any, Any, Any]:
    edges = _edges(resources.desk, owner)
    graph = StateGraph(AgentState)
    graph.add_edge(START, next(iter(edges)))
    for name, destinations in edges.items():
        graph.add_node(name, partial(_step, resources, owner.name, node, name), destinations=tuple(destinations))
    return graph.compile(name=owner.name)


def _edges(desk: Desk, owner: Agent) -> dict[str, list[str]]:
    """List the nodes of an owner's subgraph, the first one first, each with those that it usually leads to."""
    if not owner.runs_in_loop:
        return {CODE: [OUTCOME], OUTCOME: []}
    edges = {MODEL: [TOOLS, OUTCOME], TOOLS: [MODEL], OUTCOME: []}
    if owner.policy:
        reviewer = node_name(owner.name, REVIEWER, MODEL)
        edges[MODEL].append(reviewer)
        edges[reviewer] = [MODEL, OUTCOME]
    for asker, colleague in _colleagues(desk, owner):
        asking = node_name(owner.name, asker.name, MODEL)
        code, model, tools = (node_name(owner.name, colleague.name, work) for work in (CODE, MODEL, TOOLS))
        if colleague.runs_in_loop:
            pairs = [(asking, model), (model, tools), (tools, model), (model, asking)]
        else:
            pairs = [(asking, code), (code, asking)]
        for source, target in pairs:
            if source != target and target not in edges.setdefault(source, []):
                edges[source].append(target)
    return edges


def _colleagues(desk: Desk, owner: Agent) -> Iterator[tuple[Agent, Agent]]:
    """Yield each agent who may work inside an owner's node, after the one who would ask it."""
    below = [desk.agents[name] for name in reached_through(owner.consults, desk.agents)]
    for asker in [owner, *below]:
        yield from ((asker, desk.agents[name]) for name in asker.consults)
        if HUDDLE in asker.all_tools and HUDDLE not in desk.functions:
            yield from ((asker, speaker) for speaker in desk.agents.values() if speaker.runs_in_loop)


async def _step(resources: Resources, owner: str, node: builder.Node, name: str, state: AgentState) -> Command[str]:
    """Run the agent's node up to its next call. At the `outcome` node no call is left, and the subgraph ends."""
    context = current_context()
    done = state.get("done", [])
    stepper = Stepper(context.recorder.ahead(), done, owner, name)
    try:
        ending = await node(Track(resources, replace(context, recorder=stepper), state))
    except NextNode as stop:
        return Command(goto=stop.node, update={"done": stepper.made})
    if name != OUTCOME:
        return Command(goto=OUTCOME, update={"done": stepper.made})
    for step in stepper.steps:  # A stored thread's record must move on, for the nodes that follow.
        context.recorder.record(step)
    return Command(graph=Command.PARENT, goto=ending.goto, update={**(ending.update or {}), "work": done})
