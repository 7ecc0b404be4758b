"""The `human` node, at which the graph waits for as long as a person has the thread, and the way into it.

LangGraph runs a node again from its start when it is resumed. So all that must happen once, such as the brief and the
notice to the customer, happens on the way there. The service resumes a node with what the journal has gained meanwhile.
In Studio, or in a graph from `build_graph`, a person resumes it with plain text.
"""

from langgraph.constants import END
from langgraph.types import Command, interrupt

from deskgraph.core.steps import MessageStep, ReleaseStep, notice
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import INTAKE
from deskgraph.graphs.brief import escalation_step
from deskgraph.graphs.outcomes import Escalate
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import is_graph_input

OPERATOR = "operator"  # This names whoever resumes the graph with plain text.


def escalate(track: Track, why: Escalate) -> Command[str]:
    """Write the brief, tell the customer that a person has been called, and go to the `human` node."""
    track.record(escalation_step(track.state, why))
    track.record(notice(track.resources.settings.notices.escalated))
    return track.goto(HUMAN)


async def human_node(track: Track) -> Command[str]:
    """Wait for as long as a person has the thread."""
    resumed = interrupt(track.state["escalation"])
    if is_graph_input(resumed):
        return Command(goto=INTAKE, update=resumed)

    track.record(MessageStep(role="operator", author=OPERATOR, text=str(resumed)))
    track.record(ReleaseStep(operator=OPERATOR, to=track.resources.desk.first_agent))
    return track.goto(END)
