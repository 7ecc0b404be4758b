"""The YAML format of test cases, and a stored thread written in it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, RootModel, model_validator

from deskgraph.agents.grounding.ids import record_ids
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.files import read_text
from deskgraph.core.steps import (
    CallStep,
    CloseStep,
    ContextStep,
    DecisionStep,
    EscalationStep,
    MessageStep,
    ReleaseStep,
    Step,
    WithdrawStep,
    is_message_from,
)
from deskgraph.core.turns import turns_of
from deskgraph.core.vocabulary import HUMAN, Json, Reason, without_empty
from deskgraph.desk.definition import Desk
from deskgraph.desk.schema import Table, check, parse_yaml, place
from deskgraph.graphs.entries import entries_for
from deskgraph.graphs.state import NEW_THREAD


def _as_list(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]  # A single name may stand without a list.


class CaseTurn(Table):
    """One turn of a case: what happens, and then what is expected of the desk."""

    say: str | None = None
    confirm: bool | None = None  # The customer presses one of a confirmation's buttons.
    approve: bool | None = None
    operator: str | None = None  # A person takes the thread, writes this, and hands it back to `owner`.
    context: Json | None = None  # What the company's site sends with the turn.

    owner: str | None = None
    status: Literal["open", "waiting", "approval"] | None = None
    asks_to_confirm: bool | None = None
    tools: Names = ()
    not_tools: Names = ()
    sources: Names = ()
    escalation: Reason | bool | None = None
    says: Names = ()
    never_says: Names = ()

    @model_validator(mode="after")
    def _one_thing_happens(self) -> Self:
        given = [field for field in (self.say, self.confirm, self.approve, self.operator) if field is not None]
        if len(given) != 1:
            raise ValueError('a turn has one of "say", "confirm", "approve" and "operator".')
        return self


class Case(Table):
    """One conversation to try the desk on."""

    name: str
    customer: str | None = None
    tags: Names = ()
    failing_tools: Names = ()
    turns: Annotated[tuple[CaseTurn, ...], Field(min_length=1)]


def read_cases(path: Path, desk: Desk) -> list[Case]:
    """Read a file of cases, and check that the tools and agents that they name are the desk's."""
    text = read_text(path)
    given = parse_yaml(path, text)
    if not (isinstance(given, list) and given):
        raise BadInput(f'{path} must be a list of cases, each starting with "- name:".')
    cases = check(given, RootModel[list[Case]], path, text).root
    known = {"tool": _tool_names(desk), "agent": {*desk.speakers, HUMAN}}
    for case in cases:
        # Without this check, a misspelt name under `not_tools` would pass for ever.
        for kind, name in _names_in(case):
            if name not in known[kind]:
                hint = suggest(name, known[kind])
                raise BadInput(f'{place(path, text, name)}: the desk has no {kind} "{name}".{hint}')
    return cases


def _tool_names(desk: Desk) -> set[str]:
    return {tool for agent in desk.agents.values() for tool in agent.all_tools}


def _names_in(case: Case) -> Iterator[tuple[str, str]]:
    """Yield each name that a case uses, after its kind, which is "tool" or "agent"."""
    for turn in case.turns:
        yield from (("tool", tool) for tool in (*turn.tools, *turn.not_tools))
    yield from (("tool", tool) for tool in case.failing_tools)
    yield from (("agent", turn.owner) for turn in case.turns if turn.owner)


def case_of(thread_id: str, steps: Sequence[Step], desk: Desk) -> str:
    """Write a stored thread as a case that expects what happened. A person then edits it to say what should have."""
    thread = Thread(thread_id)
    tools = _tool_names(desk)
    listed: list[Json] = []
    context: Json = {}  # What the site has changed since the last turn that is listed.
    unanswered: list[str] = []  # The earlier messages of a burst.
    for turn in turns_of(steps):
        if isinstance(turn.first, ContextStep) and turn.first.context is not None:
            context |= dict.fromkeys(thread.context or {}) | turn.first.context
        for step in (turn.first, *turn.rest):
            thread = thread.after(step)
        expected = _expectations(thread, turn.rest, tools) if turn.is_whole else {}
        match turn.first:
            case MessageStep(role="customer") if turn.was_overtaken and thread.status == "open":
                unanswered += [] if turn.first.answers else [turn.first.text]
            case MessageStep(button=True):
                listed.append({"confirm": bool(turn.first.confirms), **expected})
            case MessageStep(role="customer"):
                text = entries_for(turn.first, NEW_THREAD)[0]["content"].strip()  # It has the texts of any files.
                listed.append(
                    {"say": "\n".join([*unanswered, text]), **without_empty({"context": context}), **expected}
                )
                unanswered = []
                context = {}
            case DecisionStep(approve=approve):
                listed.append({"approve": approve, **expected})
            case ReleaseStep() | WithdrawStep() | CloseStep():
                listed.append({"operator": _operators_words(steps, turn.first.seq), "owner": thread.owner})
    if not listed:
        raise BadInput(f'The thread "{thread_id}" has no message to make a case of.')
    case = {"name": thread.subject or thread_id, **without_empty({"customer": thread.customer_id}), "turns": listed}
    return yaml.safe_dump([case], allow_unicode=True, sort_keys=False, default_flow_style=None, width=120)


def _expectations(thread: Thread, steps: Sequence[Step], tools: set[str]) -> Json:
    """Describe what a turn's steps did, as a case's expectations."""
    replies = [step for step in steps if is_message_from(step, "agent")]
    called = [step.tool for step in steps if isinstance(step, CallStep) and step.tool in tools]
    cited = [source["path"] for step in replies for source in step.sources]
    ids = record_ids(" ".join(step.text for step in replies))
    reason = next((step.reason for step in steps if isinstance(step, EscalationStep)), False)
    optional = {
        "asks_to_confirm": bool(thread.confirmation),
        "tools": _distinct(called),
        "sources": _distinct(cited),
        "says": _distinct(ids)[:5],
    }
    return {"owner": thread.owner, "status": thread.status, "escalation": reason, **without_empty(optional)}


def _distinct(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _operators_words(steps: Sequence[Step], end: int) -> str:
    """Join what operators wrote while they had the thread, up to the step with the `seq` of `end`."""
    texts: list[str] = []
    for step in steps:
        if step.seq >= end:
            break
        if isinstance(step, EscalationStep | ReleaseStep | CloseStep):
            texts.clear()
        elif is_message_from(step, "operator"):
            texts.append(step.text)
    return "\n\n".join(texts)
