"""The desk as a graph: a node for each agent, a counter on their handoffs, and a person behind them all."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from deskgraph.agents.history import is_customers
from deskgraph.core import telemetry
from deskgraph.core.steps import Json, present
from deskgraph.desk.definition import HUMAN, Agent
from deskgraph.graphs.loop.agent import run_agent
from deskgraph.graphs.people import APPROVAL, INTAKE, approval, await_approval, context_of, escalate, human
from deskgraph.graphs.state import NEW_TURN, State
from deskgraph.graphs.turn import Context, Escalate, Replied, Team, Transfer

Graph = StateGraph[State, Any, State, State]


def build(team: Team, agents: Sequence[Agent] = ()) -> Graph:
    """With the desk's own agents, unless another topology brings others."""
    agents = agents or list(team.desk.agents.values())
    names = [agent.name for agent in agents]
    graph: Graph = StateGraph(State)
    graph.add_edge(START, INTAKE)
    graph.add_node(INTAKE, partial(intake, team), destinations=(*names, APPROVAL, HUMAN))
    for agent in agents:
        graph.add_node(agent.name, partial(answer, team, agent), destinations=(*agent.handoffs, APPROVAL, HUMAN, END))
    graph.add_node(APPROVAL, partial(approval, team), destinations=(*names, HUMAN))
    graph.add_node(HUMAN, partial(human, team), destinations=(INTAKE, END))
    return graph


async def intake(team: Team, state: State) -> Command[str]:
    """A turn starts with the thread's owner, unless the router is sure that it is another's."""
    context = context_of(team, state)
    owner = state.get("active", "") if state.get("active") in team.desk.owners else team.desk.first_agent
    context.fold.set({"active": owner})
    if state.get("decision"):
        return Command(goto=APPROVAL, update=context.update())
    context.fold.set({**NEW_TURN, "pending": []})
    if state.get("wants_person"):
        return escalate(context, Escalate("requested"))
    if not (route := await _route(context, owner)):
        return Command(goto=owner, update=context.update())
    if context.record("route", route)["to"] == HUMAN:
        return escalate(context, Escalate("requested", "past messages like it went to a person"))
    return hand_off(context, owner, Transfer(route["to"], "The message is about this team's subject."))


async def answer(team: Team, agent: Agent, state: State) -> Command[str]:
    """An agent's node. It works until it has replied, transfers the thread, or needs a person."""
    context = context_of(team, state)
    with telemetry.agent_span(agent.name):
        outcome = await run_agent(context, agent)
    match outcome:
        case Replied():
            return Command(goto=END, update=context.update())
        case Transfer():
            return hand_off(context, agent.name, outcome)
        case Escalate():
            return escalate(context, outcome)
        case _:
            return await_approval(context)


def hand_off(context: Context, owner: str, transfer: Transfer) -> Command[str]:
    if context.state["handoffs"] >= context.team.settings.max_handoffs:
        ping_pong = Escalate("handoff_limit", f"{owner} would have passed it to {transfer.to}", transfer.call_id)
        return escalate(context, ping_pong)
    move = {"from": owner, "to": transfer.to, "reason": transfer.reason}
    context.record("handoff", move | present({"id": transfer.call_id}))
    if context.state["pending"]:  # a call beside the transfer needs approval first
        return await_approval(context)
    return Command(goto=transfer.to, update=context.update())


async def _route(context: Context, owner: str) -> Json | None:
    team = context.team
    if recorded := context.turn.recorder.upcoming(""):
        return recorded.data if recorded.kind == "route" else None
    texts = [message["content"] for message in context.state["messages"] if is_customers(message)]
    if not (team.routes_first and team.settings.max_handoffs and texts):
        return None
    route = await asyncio.to_thread(team.router.sure_move, texts[-1], owner)
    if route and route.team in (HUMAN, *team.desk.agents[owner].handoffs):
        return {"to": route.team, "confidence": round(route.confidence, 3)}
    return None
