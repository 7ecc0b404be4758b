"""What an agent is shown, and which of that its reply may take figures from."""

from copy import deepcopy

from deskgraph.agents import prompts
from deskgraph.agents.grounding.figures import Grounds
from deskgraph.agents.grounding.sources import sources
from deskgraph.agents.history import Entry
from deskgraph.agents.langchain_messages import as_messages
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.loop.assignment import Assignment, Role
from deskgraph.graphs.track import Track
from deskgraph.tools.tool import CallContext


def system_prompt(assignment: Assignment) -> str:
    """Write the system prompt for an agent in its role."""
    desk = assignment.track.resources.desk
    if assignment.role is Role.REVIEWER:
        return prompts.reviewer(desk, assignment.agent.policy or "")
    audience: prompts.Audience = "customer" if assignment.role.faces_customer else "colleague"
    return prompts.system(desk, assignment.agent, audience, assignment.track.state["customer_id"])


def history_with_notes(track: Track) -> list[Entry]:
    """Return the track's history, after an entry that lists the case notes if there are any."""
    notes = track.state["notes"]
    if not notes:
        return list(track.state["messages"])
    lines = [f"{key} (version {note['version']}, by {note['author']}): {note['text']}" for key, note in notes.items()]
    # What an agent has noted is a model's own words, so only operators' notes are a source for figures.
    agents = track.resources.desk.speakers
    by_operators = [note["text"] for note in notes.values() if note["author"] not in agents]
    listed: Entry = {
        "type": "human",
        "origin": "notes",
        "content": "\n- ".join(["Case notes:", *lines]),
        "grounds": " ; ".join(by_operators),
    }
    return [listed, *track.state["messages"]]


def call_context(track: Track, call_id: str) -> CallContext:
    """Gather what a tool or a Python agent may know. Its state is a copy, so changing it changes nothing here."""
    state = track.state

    def as_langgraph_state() -> Json:
        supplied = {"customer_id": state["customer_id"], "active_agent": track.root.state["active"]}
        return deepcopy(state["custom"]) | supplied | {"messages": as_messages(deepcopy(history_with_notes(track)))}

    context = track.context
    return CallContext(context.thread_id, call_id, state["customer_id"], as_langgraph_state, context.for_staff)


def grounds_of(assignment: Assignment) -> Grounds:
    """Gather the texts that the agent's next reply may take amounts and record ids from."""
    agent = assignment.agent
    track = assignment.track
    history = history_with_notes(track)
    tools = track.resources.toolbox.tools
    listed = [tools[name] for name in agent.tools if name in tools]
    instructions = [
        agent.prompt,
        agent.policy or "",
        track.resources.settings.name,
        track.state["customer_id"] or "",
        *(tool.description for tool in listed if assignment.role.allows(tool)),
    ]
    return Grounds(lambda: [*instructions, *sources(history)], track.resources.settings.exempt_figures)
