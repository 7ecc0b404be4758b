"""Writes a stored thread as a case that expects what happened. A person then edits it to say what should have."""

import asyncio
from collections.abc import Mapping, Sequence

import yaml

from deskgraph.agents.grounding.ids import record_ids
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import (
    CallStep,
    CloseStep,
    ContextStep,
    CustomerStep,
    DecisionStep,
    EscalationStep,
    MessageStep,
    OpenStep,
    OutageStep,
    RecallStep,
    ReleaseStep,
    Step,
    WithdrawStep,
    is_message_from,
)
from deskgraph.core.turns import StoredTurn, in_turn_order, turns_of
from deskgraph.core.vocabulary import HUMAN, Json, without_empty
from deskgraph.desk.definition import Desk, ask_name
from deskgraph.evaluation.cases import CaseFile
from deskgraph.evaluation.corrections import corrections_that_counted
from deskgraph.evaluation.expectations import distinct_calls
from deskgraph.evaluation.recorded import companys_tools, recorded_checks, recorded_results, was_malformed
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.service.service import Service
from deskgraph.tools.tool import IDEMPOTENCY_KEY, Tool


async def case_of(service: Service, thread_id: str) -> str:
    """Return a stored thread as the YAML of one case."""
    steps = await service.steps(thread_id)
    async with service.runtime_of(thread_id) as runtime:
        corrected = await corrections_that_counted(service, runtime, steps)
        return await asyncio.to_thread(_write_case, thread_id, steps, runtime, corrected)


def _write_case(thread_id: str, steps: Sequence[Step], runtime: DeskRuntime, corrected: Mapping[int, str]) -> str:
    tools = companys_tools(runtime)
    script = _Script(thread_id, runtime.desk, tools, corrected)
    for turn in turns_of(steps):
        script.add(turn)
    if not script.turns:
        raise BadInput(f'The thread "{thread_id}" has no message to make a case of.')
    ordered = in_turn_order(steps)
    recalled = next((step.facts for step in ordered if isinstance(step, RecallStep)), [])
    case = {
        "name": script.thread.subject or thread_id,
        "customer": script.first_customer,
        "remembered": [fact["text"] for fact in recalled],
        "turns": script.turns,
        "results": recorded_results(ordered, tools),
        "checks": recorded_checks(ordered, tools),
    }
    return yaml.dump(
        [without_empty(case)], Dumper=_Dumper, allow_unicode=True, sort_keys=False, default_flow_style=None, width=120
    )


class _Dumper(yaml.SafeDumper):
    """Writes each value where it stands. Anchors would clash between cases that are put in one file."""

    def ignore_aliases(self, data: object) -> bool:
        return True


class _Script:
    """A thread's turns, as a case lists them."""

    def __init__(self, thread_id: str, desk: Desk, tools: Mapping[str, Tool], corrected: Mapping[int, str]) -> None:
        self.thread = Thread(thread_id)
        self.turns: list[Json] = []
        self.first_customer: str | None = None
        self._desk = desk
        self._tools = tools
        self._corrected = corrected
        self._listed_status = "open"  # The status that the turns so far lead to.
        # These wait for the next turn that is listed.
        self._sent_along: Json = {}
        self._burst: list[MessageStep] = []
        self._operators_words: list[str] = []

    def add(self, turn: StoredTurn) -> None:
        """Follow one of the thread's turns, and list it unless it is only a part of a later one."""
        first = turn.first
        if isinstance(first, WithdrawStep | CloseStep) or is_message_from(first, "customer", "agent"):
            self._list_operators_turn()
        self._note(first)
        for step in (first, *turn.rest):
            self.thread = self.thread.after(step)
        # What a model did while it was down, or before it was stopped, is nothing to expect of it.
        is_typical = turn.is_whole and not any(isinstance(step, OutageStep) for step in turn.rest)
        expected = self._expectations(turn.rest) if is_typical else {}
        match first:
            case MessageStep(role="customer") if turn.was_overtaken and self.thread.status == "open":
                self._burst += [] if first.answers else [first]
            case MessageStep(button=True):
                self._list({"confirm": bool(first.confirms), **expected})
            case MessageStep(role="customer"):
                self._list({**self._saying([*self._burst, first]), **expected})
                self._burst = []
            case MessageStep(outbound=True):
                self._list({"send": first.text})
            case DecisionStep():
                self._list({"approve": first.approve, **expected})
            case ReleaseStep():
                hand_back = {"to": first.to, "answer": True} if first.answer else {"owner": first.to}
                self._list({"operator": self._take_operators_words(), **hand_back, **expected})
            case WithdrawStep():
                self._list({"withdraw": True, **without_empty({"answer": first.answer}), **expected})
            case CloseStep():
                self._list({"close": True})
            case OpenStep() if first.seq > 1 and first.owner != self._desk.first_agent:  # A close was undone.
                self._list({"operator": "", "owner": first.owner})

    def _saying(self, messages: Sequence[MessageStep]) -> Json:
        """Describe messages that were answered together as one."""
        attached = (file for message in messages for file in message.attachments)
        files = [{key: value for key, value in file.items() if key in CaseFile.model_fields} for file in attached]
        how = {"files": files, "human": messages[-1].human, "corrected_to": self._corrected.get(messages[-1].seq)}
        return {"say": "\n".join(message.text for message in messages), **without_empty(how)}

    def _note(self, step: Step) -> None:
        if isinstance(step, ContextStep) and step.context is not None:
            changed = dict.fromkeys(self.thread.context or {}) | step.context
            self._sent_along["context"] = self._sent_along.get("context", {}) | changed
        elif isinstance(step, CustomerStep) and self.turns:
            self._sent_along["customer"] = step.customer_id
        elif isinstance(step, CustomerStep):
            self.first_customer = step.customer_id
        elif is_message_from(step, "operator"):
            self._operators_words.append(step.text)

    def _list(self, turn: Json) -> None:
        self.turns.append(turn | self._sent_along)
        self._sent_along = {}
        self._listed_status = self.thread.status

    def _list_operators_turn(self) -> None:
        """List what people have done since the last turn, on a thread that they still have."""
        has_moved = self.thread.status != self._listed_status
        if self.thread.owner == HUMAN and (self._operators_words or has_moved):
            self._list({"operator": self._take_operators_words(), "owner": HUMAN, "status": self.thread.status})

    def _take_operators_words(self) -> str:
        words = "\n\n".join(self._operators_words)
        self._operators_words = []
        return words

    def _expectations(self, steps: Sequence[Step]) -> Json:
        """Describe what a turn's steps did."""
        replies = [step for step in steps if is_message_from(step, "agent")]
        calls = [call for call in distinct_calls(steps) if not was_malformed(call)]
        # Who consults whom depends on the topology, and one case serves them all.
        expectable = self._desk.tool_names - set(map(ask_name, self._desk.agents))
        optional = {
            "asks_to_confirm": bool(self.thread.confirmation),
            "tools": _distinct([call.tool for call in calls if call.tool in expectable]),
            "calls": [self._expected_call(call) for call in calls if call.tool in self._tools],
            "sources": _distinct([source["path"] for step in replies for source in step.sources]),
            "says": _distinct(record_ids(" ".join(step.text for step in replies)))[:5],
        }
        return {
            "owner": self.thread.owner,
            "status": self.thread.status,
            "escalation": next((step.reason for step in steps if isinstance(step, EscalationStep)), False),
            **without_empty(optional),
            **({"other_writes": False} if any(tool.writes for tool in self._tools.values()) else {}),
        }

    def _expected_call(self, call: CallStep) -> Json:
        """Describe a call. A write's defaults are written out, or a later call could give them any value."""
        tool = self._tools[call.tool]
        defaults = {name: value for name, value in tool.defaults.items() if name != IDEMPOTENCY_KEY}
        return {"tool": call.tool, "args": defaults | call.args if tool.writes else call.args}


def _distinct(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))
