"""Drafts a reply for an operator to edit: what an agent would say now, if it had no tool that changes anything."""

from pydantic import BaseModel, Field

from deskgraph.agents import prompts
from deskgraph.agents.history import Entry, desk_note, is_customers
from deskgraph.agents.routing.wishes import only_asks_for_person
from deskgraph.agents.window import bound
from deskgraph.core.steps import HandoffStep, MessageStep, OutageStep, Step, ToolStep
from deskgraph.graphs import topology
from deskgraph.graphs.loop.agent import run_agent
from deskgraph.graphs.loop.assignment import Assignment, Budget, Role
from deskgraph.graphs.outcomes import Transfer
from deskgraph.graphs.state import NEW_TURN, State
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import ReadPictures, TurnContext
from deskgraph.runtime.desk_runtime import DeskRuntime


class Suggestion(BaseModel):
    """A reply for an operator to edit."""

    text: str = Field(description="It is empty when the agents have nothing to offer.")
    problem: str = Field(default="", description="How the chat model failed. Any text is then the built-in engine's.")


async def suggest_reply(runtime: DeskRuntime, thread_id: str, state: State, read_pictures: ReadPictures) -> Suggestion:
    """Draft the thread's next reply, and store nothing."""
    settings = runtime.desk.settings
    history = bound(state["messages"], settings.history_turns, settings.history_chars)
    if not any(map(is_customers, history)):
        return Suggestion(text="")
    request: Entry = {**desk_note(prompts.DRAFT_WANTED), "draft": True}

    async def draft(read: list[Entry], *, by_engine: bool) -> list[Step]:
        sandbox = TurnContext(thread_id=thread_id, for_staff=True, read_pictures=read_pictures)
        start: State = {**state, **NEW_TURN, "messages": [*read, request], "pending": [], "degraded": by_engine}
        await _run_drafters(runtime, sandbox, start)
        return sandbox.recorder.steps

    steps = await draft(history, by_engine=False) if runtime.chat_model else []
    problem = next((step.cause for step in steps if isinstance(step, OutageStep)), "")
    if problem and settings.on_model_failure == "human":
        return Suggestion(text="", problem=problem)
    if problem or not runtime.chat_model:
        steps = await draft(_up_to_last_question(history), by_engine=True)
    if any(isinstance(step, ToolStep) and step.simulated for step in steps):
        # A specialist's write was only simulated, and the draft would claim that it was done.
        return Suggestion(text="", problem=problem)
    return Suggestion(text="\n\n".join(step.text for step in steps if isinstance(step, MessageStep)), problem=problem)


async def _run_drafters(runtime: DeskRuntime, sandbox: TurnContext, state: State) -> None:
    """Let the agent who spoke last write the draft, or pass it on to another."""
    agents = topology.owners(runtime.desk)
    own = [name for name, agent in agents.items() if not agent.partner]
    speakers = [entry["name"] for entry in state["messages"] if entry.get("name") in own]
    name = speakers[-1] if speakers else runtime.desk.first_agent
    track = Track(runtime.resources, sandbox, {**state, "active": name})
    for _ in range(runtime.desk.settings.max_handoffs + 1):
        outcome = await run_agent(Assignment(agents[name], Role.DRAFTER, track, Budget.of_turn(track)))
        if not isinstance(outcome, Transfer):
            return
        track.record(HandoffStep(from_=name, to=outcome.to, reason=outcome.reason, id=outcome.call_id))
        name = outcome.to


def _up_to_last_question(history: list[Entry]) -> list[Entry]:
    """Cut the history for the built-in engine, which takes no instructions and answers only the last message."""
    written = [position for position, entry in enumerate(history) if is_customers(entry)]
    asked = [position for position in written if not only_asks_for_person(history[position]["content"])]
    return history[: (asked or written)[-1] + 1]
