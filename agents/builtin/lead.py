"""Does the part of a lead, or of any agent who consults: puts a question to a specialist, and reads the report."""

from deskgraph.agents.builtin.conversation import Conversation, EngineCall
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.agents.builtin.responses import Ending, Response
from deskgraph.desk.definition import Agent, Desk, ask_name

# The first of these lines that a report holds tells how the specialist's work ended.
_ENDINGS_BY_LINE = {
    "unsure": Ending.UNSURE,
    "is_it_about": Ending.UNSURE,
    "failed": Ending.STUCK,
    "cannot_act": Ending.PERSON,
}


def consult(specialist: Agent, question: Question, conversation: Conversation, phrases: Phrases) -> Response:
    """Return a specialist's response to a question. Raises `CallsNeeded` until the specialist has reported."""
    task = question.text if specialist.partner else question.as_task()  # Another company gets no earlier message.
    call = EngineCall(ask_name(specialist.name), {"task": task})
    report = conversation.current.result_of(call).value
    if not isinstance(report, dict) or report.get("status") != "done":
        return Response(phrases.say("failed"), Ending.STUCK)
    return _read_report(str(report.get("result")), phrases)


def _read_report(text: str, phrases: Phrases) -> Response:
    """Turn a report into a response. A stored report is text alone, so its fixed lines give the other fields."""
    endings = [ending for key, ending in _ENDINGS_BY_LINE.items() if phrases.said(key, text)]
    not_found = phrases.said("not_found", text)
    return Response(
        text,
        ending=endings[0] if endings else Ending.ANSWERED,
        not_found_line=not_found[0] if not_found else "",
    )


def last_consulted(desk: Desk, conversation: Conversation) -> str:
    """Return the specialist who gets a follow-up: the last one asked before this turn, or else the default agent."""
    specialists = {ask_name(name): name for name in desk.agents}
    for exchange in reversed(conversation.exchanges[:-1]):
        for call in reversed(exchange.calls):
            if call.tool in specialists:
                return specialists[call.tool]
    return desk.settings.default_agent
