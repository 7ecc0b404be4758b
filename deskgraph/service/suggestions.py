"""Drafts a reply for an operator to edit: what an agent would say now, if it had no tool that changes anything."""

from deskgraph.agents import prompts
from deskgraph.agents.history import desk_note, is_customers
from deskgraph.agents.window import bound
from deskgraph.core.steps import HandoffStep, MessageStep, ToolStep
from deskgraph.graphs import topology
from deskgraph.graphs.loop.agent import run_agent
from deskgraph.graphs.loop.assignment import Assignment, Budget, Role
from deskgraph.graphs.outcomes import Transfer
from deskgraph.graphs.state import NEW_TURN, State
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import TurnContext
from deskgraph.runtime.desk_runtime import DeskRuntime


async def suggest_reply(runtime: DeskRuntime, thread_id: str, state: State) -> str:
    """Draft the thread's next reply, and store nothing. It is empty when the agents have nothing to offer."""
    settings = runtime.desk.settings
    agents = topology.owners(runtime.desk)
    history = bound(state["messages"], settings.history_turns, settings.history_chars)
    questions = [position for position, entry in enumerate(history) if is_customers(entry)]
    if not questions:
        return ""
    speakers = [entry["name"] for entry in history if entry.get("name") in agents]
    name = speakers[-1] if speakers else runtime.desk.first_agent
    # The built-in engine takes no instructions, so it is given the history up to the customer's last message.
    history = [*history, desk_note(prompts.DRAFT_WANTED)] if runtime.chat_model else history[: questions[-1] + 1]

    sandbox = TurnContext(thread_id=thread_id, for_staff=True)
    track = Track(runtime.resources, sandbox, {**state, **NEW_TURN, "messages": history, "pending": []})
    for _ in range(settings.max_handoffs + 1):
        outcome = await run_agent(Assignment(agents[name], Role.DRAFTER, track, Budget.of_turn(track)))
        if not isinstance(outcome, Transfer):
            break
        track.record(HandoffStep(from_=name, to=outcome.to, reason=outcome.reason, id=outcome.call_id))
        name = outcome.to

    steps = sandbox.recorder.steps
    if any(isinstance(step, ToolStep) and step.simulated for step in steps):
        return ""  # A specialist's write was only simulated, and the draft would claim that it was done.
    return "\n\n".join(step.text for step in steps if isinstance(step, MessageStep))
