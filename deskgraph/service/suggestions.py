"""A reply for an operator to edit: what an agent would say now, had it no tool that changes anything."""

from dataclasses import replace

from deskgraph.agents.history import Message, is_customers
from deskgraph.agents.window import bound
from deskgraph.graphs import topology
from deskgraph.graphs.loop.agent import run_agent
from deskgraph.graphs.state import NEW_TURN, State
from deskgraph.graphs.turn import Context, Team, Transfer, Turn

_ASKED = "An operator has this thread and wants a draft of the next reply. Write it. Do not transfer to human."


async def suggest_reply(team: Team, thread_id: str, state: State) -> str:
    """Empty when the agents have nothing to offer. Nothing is stored."""
    agents, settings = topology.owners(team.desk), team.settings
    messages = bound(state["messages"], settings.history_turns, settings.history_chars)
    last_agent = next((message["name"] for message in reversed(messages) if message.get("name") in agents), None)
    asked = [position for position, message in enumerate(messages) if is_customers(message)]
    if not asked:
        return ""
    note: Message = {"type": "human", "origin": "desk", "content": _ASKED}
    # The built-in engine takes no instructions: it answers the customer's last message.
    messages = [*messages, note] if team.models.endpoints else messages[: asked[-1] + 1]
    context = Context(Turn(team, thread_id=thread_id), {**state, **NEW_TURN, "messages": messages, "pending": []})
    name = last_agent or team.desk.first_agent
    for _ in range(settings.max_handoffs + 1):
        tools = team.toolbox.offered(agents[name], state["customer_id"]).values()
        reads = tuple(tool.name for tool in tools if not tool.writes)
        outcome = await run_agent(context, replace(agents[name], tools=reads))
        if not isinstance(outcome, Transfer):
            break
        context.record("handoff", {"from": name, "to": outcome.to, "reason": outcome.reason, "id": outcome.call_id})
        name = outcome.to
    steps = context.turn.recorder.steps
    simulated = any(step.get("simulated") for step in steps)  # by a specialist; the draft would claim it was done
    return "" if simulated else "\n\n".join(step["text"] for step in steps if step.kind == "message")
