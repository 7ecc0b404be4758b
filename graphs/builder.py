"""The desk as a graph: a node for each agent, a counter on their handoffs, and a person behind them all."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from deskgraph.agents.history import is_customers, own_words
from deskgraph.agents.routing.wishes import Wish, wish_in
from deskgraph.core import telemetry
from deskgraph.core.steps import HandoffStep, RouteStep
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import APPROVAL, INTAKE, Agent
from deskgraph.graphs import topology
from deskgraph.graphs.loop.agent import run_agent
from deskgraph.graphs.loop.assignment import Assignment, Budget, Role
from deskgraph.graphs.loop.bursts import give_way
from deskgraph.graphs.outcomes import Escalate, Overtaken, Pause, Replied, Transfer
from deskgraph.graphs.pause import approval_node, pause, take_bare_yes
from deskgraph.graphs.people import answer_meanwhile, escalate, go_on_waiting, human_node
from deskgraph.graphs.resources import Resources
from deskgraph.graphs.state import NEW_TURN, State, waits_for_person
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import current_context

Node = Callable[[Track], Awaitable[Command[str]]]
# This makes LangGraph's node from a node's name and its function.
AsNode = Callable[[str, Node], Any]


def build(resources: Resources, as_node: AsNode | None = None, state: Any = State) -> StateGraph[Any, Any, Any, Any]:
    """Build the graph: the intake, a node for each agent, and the approval and human nodes.

    Nodes move on with `Command(goto=...)`. Their `destinations` are there so that Studio can draw the edges.
    Studio and `build_graph` give an `as_node` and a `state` of their own, to run the same nodes in another way.
    """
    graph = StateGraph(state)

    def add(name: str, node: Node, *destinations: str) -> None:
        action: Any = as_node(name, node) if as_node else as_plain_node(resources, node)
        graph.add_node(name, action, destinations=destinations)

    agents = topology.owners(resources.desk)
    graph.add_edge(START, INTAKE)
    add(INTAKE, intake_node, *agents, APPROVAL, HUMAN)
    for name, agent in agents.items():
        add(name, partial(agent_node, agent), *agent.handoffs, APPROVAL, HUMAN, END)
    add(APPROVAL, approval_node, *agents, HUMAN)
    add(HUMAN, human_node, INTAKE, END)
    return graph


def as_plain_node(resources: Resources, node: Node) -> Callable[[State], Awaitable[Command[str]]]:
    """Make LangGraph's node, which runs ours on a track that starts from the graph's state."""

    async def run(state: State) -> Command[str]:
        return await node(Track(resources, current_context(), state))

    return run


async def intake_node(track: Track) -> Command[str]:
    """Start the turn with the thread's owner, unless the router is sure that the message is for another team."""
    if waits_for_person(track.state):
        track.fold.set(NEW_TURN)
        return answer_meanwhile(track)
    desk = track.resources.desk
    owner = track.state["active"]
    if owner not in desk.owners:
        owner = desk.first_agent
    track.fold.set({"active": owner})
    take_bare_yes(track)
    if track.state["decision"] and track.state["pending"]:
        return track.goto(APPROVAL)

    track.fold.set({**NEW_TURN, "pending": [], "decision": None})
    if track.state["wants_person"]:
        return escalate(track, Escalate("requested"))
    route = await _sure_route(track, owner)
    if not route:
        return track.goto(owner)
    track.record(route)
    if route.to == HUMAN:
        return escalate(
            track, Escalate("requested", "past messages like it went to a person" if route.confidence else "")
        )
    return hand_off(track, owner, Transfer(route.to, "The message is about this team's subject."))


async def agent_node(agent: Agent, track: Track) -> Command[str]:
    """Let an agent work until it has replied, transfers the thread, or needs a person or a yes."""
    with telemetry.agent_span(agent.name):
        outcome = await run_agent(Assignment(agent, Role.OWNER, track, Budget.of_turn(track)))
    if waits_for_person(track.state):
        return go_on_waiting(track, agent.name, outcome)
    match outcome:
        case Replied():
            return track.goto(END)
        case Transfer():
            return hand_off(track, agent.name, outcome)
        case Escalate():
            return escalate(track, outcome)
        case Pause():
            return pause(track)
        case Overtaken():
            return give_way(track, outcome)


def hand_off(track: Track, owner: str, transfer: Transfer) -> Command[str]:
    """Pass the thread to another agent, or to a person if this turn has used up its handoffs."""
    if track.state["handoffs"] >= track.resources.settings.max_handoffs:
        ping_pong = Escalate("handoff_limit", f"{owner} would have passed it to {transfer.to}", transfer.call_id)
        return escalate(track, ping_pong)
    track.record(HandoffStep(from_=owner, to=transfer.to, reason=transfer.reason, id=transfer.call_id))
    if track.state["pending"]:  # A call that came with the transfer needs its yes first.
        return pause(track)
    return track.goto(transfer.to)


async def _sure_route(track: Track, owner: str) -> RouteStep | None:
    """Ask the router whether the message is surely for another team. If the turn is on record, the record answers."""
    recorded = track.context.recorder.upcoming(track.path)
    if recorded:
        return recorded if isinstance(recorded, RouteStep) else None

    resources = track.resources
    # After a hand-back the history ends with the desk's note, and the operator's choice of agent stands.
    texts = [own_words(entry) for entry in track.state["messages"][-1:] if is_customers(entry)]
    if not any(texts):
        return None
    # A partner cannot transfer a thread, so the router is the customer's only way back from one.
    is_with_partner = resources.settings.topology == "handoff" and resources.desk.agents[owner].partner is not None
    if is_with_partner and wish_in(texts[0]) is Wish.PERSON:
        return RouteStep(to=HUMAN)
    if not ((resources.routes_first or is_with_partner) and resources.settings.max_handoffs):
        return None
    route = await asyncio.to_thread(resources.router.sure_move, texts[0], owner)
    if route and route.team in (HUMAN, *resources.desk.agents[owner].handoffs):
        return RouteStep(to=route.team, confidence=round(route.confidence, 3))
    return None
