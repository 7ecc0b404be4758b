"""The YAML format of test cases, and a stored thread written in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, RootModel, model_validator

from deskgraph.agents.grounding.figures import record_ids
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.files import read_text
from deskgraph.core.steps import Json, Reason, Step, present
from deskgraph.desk.definition import HUMAN, Desk
from deskgraph.desk.schema import Section, check, parse_yaml, place
from deskgraph.replay.rerun import turns

Words = Annotated[tuple[str, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])]


class CaseTurn(Section):
    """What happens, and then what is expected of the desk."""

    say: str | None = None
    approve: bool | None = None
    operator: str | None = None  # a person takes the thread, writes this, and hands it back to `owner`

    owner: str | None = None
    status: Literal["open", "waiting", "approval"] | None = None
    tools: Words = ()
    not_tools: Words = ()
    sources: Words = ()
    escalation: Reason | bool | None = None
    says: Words = ()
    never_says: Words = ()

    @model_validator(mode="after")
    def _one_thing_happens(self) -> Self:
        if [self.say, self.approve, self.operator].count(None) != 2:
            raise ValueError('a turn has one of "say", "approve" and "operator".')
        return self


class Case(Section):
    name: str
    customer: str | None = None
    tags: Words = ()
    failing_tools: Words = ()
    turns: Annotated[tuple[CaseTurn, ...], Field(min_length=1)]


def read_cases(path: Path, desk: Desk) -> list[Case]:
    text = read_text(path)
    given = parse_yaml(path, text)
    if not (isinstance(given, list) and given):
        raise BadInput(f'{path} must be a list of cases, each starting with "- name:".')
    cases = check(given, RootModel[list[Case]], path, text).root
    tools, owners = {tool for agent in desk.agents.values() for tool in agent.tools}, [*desk.speakers, HUMAN]
    for case in cases:
        # A misspelt name under not_tools would pass for ever.
        named = [(tool, "tool", tools) for turn in case.turns for tool in (*turn.tools, *turn.not_tools)]
        named += [(tool, "tool", tools) for tool in case.failing_tools]
        named += [(turn.owner, "agent", set(owners)) for turn in case.turns if turn.owner]
        for name, kind, known in named:
            if name not in known:
                raise BadInput(f'{place(path, text, name)}: the desk has no {kind} "{name}".{suggest(name, known)}')
    return cases


def case_of(thread_id: str, steps: Sequence[Step], desk: Desk) -> str:
    """Expects what happened. Edit it to say what should have."""
    thread, listed = Thread(thread_id), list[Json]()
    tools = {tool for agent in desk.agents.values() for tool in agent.tools}
    for turn in turns(steps):
        for step in (turn.first, *turn.rest):
            thread = thread.after(step)
        first = turn.first
        if first.from_customer or first.kind == "decision":
            happens = {"say": first["text"]} if first.from_customer else {"approve": first["approve"]}
            listed.append(happens | (_expectations(thread, turn.rest, tools) if turn.is_whole else {}))
        elif first.kind in ("release", "close"):
            listed.append({"operator": _last_words(steps, first), "owner": thread.owner})
    if not listed:
        raise BadInput(f'The thread "{thread_id}" has no message to make a case of.')
    case = {"name": thread.subject or thread_id, **present({"customer": thread.customer_id}), "turns": listed}
    return yaml.safe_dump([case], allow_unicode=True, sort_keys=False, default_flow_style=None, width=120)


def _expectations(thread: Thread, steps: Sequence[Step], tools: set[str]) -> Json:
    replies = [step for step in steps if step.kind == "message" and step["role"] == "agent"]
    expected: dict[str, Any] = {
        "tools": list(dict.fromkeys(step["tool"] for step in steps if step.get("tool") in tools)),
        "sources": list(dict.fromkeys(source["path"] for step in replies for source in step.get("sources", []))),
        "says": list(dict.fromkeys(record_ids(" ".join(step["text"] for step in replies))))[:5],
    }
    reason = next((step["reason"] for step in steps if step.kind == "escalation"), False)
    return {"owner": thread.owner, "status": thread.status, "escalation": reason} | present(expected)


def _last_words(steps: Sequence[Step], release: Step) -> str:
    earlier = [step for step in steps if step.kind in ("escalation", "release", "close") and step.seq < release.seq]
    claim = max((step.seq for step in earlier), default=0)
    return "\n\n".join(s["text"] for s in steps if claim < s.seq < release.seq and s.get("role") == "operator")
