"""The `human` node, at which the graph waits for as long as a person has the thread, and the way into it.

LangGraph runs a node again from its start when it is resumed. So all that must happen once, such as the brief and the
notice to the customer, happens on the way there. The service resumes a node with what the journal has gained meanwhile.
In Studio, or in a graph from `build_graph`, a person resumes it with plain text.
"""

import time

from langgraph.constants import END
from langgraph.types import Command, interrupt

from deskgraph.agents import prompts
from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import MeanwhileStep, MessageStep, ReleaseStep, notice
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import INTAKE
from deskgraph.graphs.brief import escalation_step
from deskgraph.graphs.loop.bursts import give_way
from deskgraph.graphs.loop.checked_call import result_step
from deskgraph.graphs.outcomes import Escalate, Outcome, Overtaken, Replied, Transfer
from deskgraph.graphs.state import CallFields
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import is_graph_input
from deskgraph.tools.teamwork import transfer_name

OPERATOR = "operator"  # This names whoever resumes the graph with plain text.


def escalate(track: Track, why: Escalate) -> Command[str]:
    """Write the brief, tell the customer that a person has been called, and go to the `human` node."""
    track.record(escalation_step(track.state, why, track.resources.settings))
    track.record(notice(track.addressee.person_is_called(time.time())))
    return track.goto(HUMAN)


def answer_meanwhile(track: Track) -> Command[str]:
    """Give the turn to the agent who called a person, for a customer who writes again while they wait."""
    desk = track.resources.desk
    last_agent = track.state["called_by"]
    agent = last_agent if last_agent in desk.owners else desk.first_agent
    track.record(MeanwhileStep(agent=agent))
    return track.goto(agent)


def go_on_waiting(track: Track, agent: str, outcome: Outcome) -> Command[str]:
    """End a turn that was answered meanwhile. If the agent could not help, the customer is told to wait on."""
    if isinstance(outcome, Overtaken):
        return give_way(track, outcome, then=HUMAN)
    if isinstance(outcome, Escalate | Transfer) and outcome.call_id:
        call = CallFields(id=outcome.call_id, agent=agent, tool=transfer_name(HUMAN), args={})
        track.record(result_step(call, ToolResult(result=prompts.PERSON_CALLED_ALREADY)))
    if not isinstance(outcome, Replied):
        track.record(notice(track.addressee.still_waiting(time.time())))
    return track.goto(HUMAN)


async def human_node(track: Track) -> Command[str]:
    """Wait for as long as a person has the thread."""
    resumed = interrupt(track.state["escalation"])
    if is_graph_input(resumed):
        return Command(goto=INTAKE, update=resumed)

    track.record(MessageStep(role="operator", author=OPERATOR, text=str(resumed)))
    track.record(ReleaseStep(operator=OPERATOR, to=track.resources.desk.first_agent))
    return track.goto(END)
