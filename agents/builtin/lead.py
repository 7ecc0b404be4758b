"""Under the supervisor topology: puts a question to a specialist, and reads the report."""

from deskgraph.agents.builtin.answers import Ending, Response
from deskgraph.agents.builtin.conversation import Call, Conversation
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.desk.definition import Desk
from deskgraph.tools.teamwork import ask_name

# A specialist's report is text alone, so the fixed lines in it tell how it ended.
_ENDINGS = {
    "unsure": Ending.UNSURE,
    "is_it_about": Ending.UNSURE,
    "failed": Ending.STUCK,
    "cannot_act": Ending.PERSON,
}


def consult(specialist: str, question: Question, conversation: Conversation, phrases: Phrases) -> Response:
    """Raises `Needs`."""
    report = conversation.turn.result_of(Call(ask_name(specialist), {"task": question.as_task()})).value
    if not isinstance(report, dict) or report.get("status") != "done":
        return Response(phrases.say("failed"), Ending.STUCK)
    text = str(report.get("result"))
    return Response(text, next((end for key, end in _ENDINGS.items() if phrases.said(key, text)), Ending.ANSWERED))


def last_consulted(desk: Desk, conversation: Conversation) -> str:
    """Who gets a follow-up."""
    specialists = {ask_name(name): name for name in desk.agents}
    asked = [call.tool for turn in conversation.turns[:-1] for call in turn.called if call.tool in specialists]
    return specialists[asked[-1]] if asked else desk.settings.default_agent
