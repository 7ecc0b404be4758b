"""Runs cases on the real graph, in memory. Reads run; writes are simulated."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from deskgraph.checkpoints.threads import Thread
from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import (
    CallStep,
    CustomerStep,
    DecisionStep,
    EscalationStep,
    MessageStep,
    OpenStep,
    ReleaseStep,
    Step,
    ToolStep,
    customer_message,
)
from deskgraph.core.vocabulary import HUMAN, Json
from deskgraph.desk.definition import Desk
from deskgraph.evaluation.cases import Case, CaseTurn
from deskgraph.graphs.recorder import SIMULATED, Recorder, RunTool
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.rehearsal import Rehearsal
from deskgraph.service.confirmations import as_answer, button_message
from deskgraph.service.context import context_steps
from deskgraph.tools.teamwork import ask_name
from deskgraph.tools.tool import Tool

_OPERATOR = "eval"
_UNAVAILABLE = ToolResult.failure("the service is not available.")


@dataclass
class Run:
    """What happened when a case was run once."""

    case: Case
    failures: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # How long each turn took.
    routes: list[tuple[str, str]] = field(default_factory=list)  # Each is the expected owner, then the actual one.


class _WithFailingTools(Recorder):
    """A sandbox in which some tools fail, as a case's `failing_tools` asks."""

    def __init__(self, failing: Sequence[str]) -> None:
        super().__init__()
        self._failing = failing

    async def read(self, call_id: str, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        return _UNAVAILABLE if tool.name in self._failing else await run()

    async def run_write(self, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        return _UNAVAILABLE if tool.name in self._failing else SIMULATED


async def run_cases(
    runtime: DeskRuntime, cases: Sequence[Case], repeat: int, jobs: int, on_done: Callable[[], None]
) -> list[list[Run]]:
    """Run each case `repeat` times, with `jobs` runs going at once. Returns each case's runs."""
    places = asyncio.Semaphore(jobs)

    async def run_once(case: Case, thread_id: str) -> Run:
        async with places:
            run = await run_case(runtime, case, thread_id)
        on_done()
        return run

    async def run_repeatedly(number: int, case: Case) -> list[Run]:
        return await asyncio.gather(*(run_once(case, f"case-{number}-{attempt}") for attempt in range(repeat)))

    return await asyncio.gather(*(run_repeatedly(number, case) for number, case in enumerate(cases)))


async def run_case(runtime: DeskRuntime, case: Case, thread_id: str) -> Run:
    """Play a case's turns on a new thread in memory, and note each expectation that is not met."""
    desk = runtime.desk
    run = Run(case)
    rehearsal = Rehearsal(runtime, thread_id)
    rehearsal.add([OpenStep(owner=desk.first_agent)])
    if case.customer:
        rehearsal.add([CustomerStep(customer_id=case.customer)])
    for number, turn in enumerate(case.turns, 1):
        happening = _what_happens(turn, rehearsal.thread, desk)
        if not happening:
            missing = "approval to decide" if turn.confirm is None else "confirmation to give"
            run.failures.append(f"turn {number}: there is no {missing}")
            break
        rehearsal.add([*context_steps(rehearsal.thread, turn.context, None, desk.settings), *happening])
        steps: list[Step] = []
        is_answered_meanwhile = rehearsal.thread.status == "waiting" and desk.settings.answer_while_waiting
        if (rehearsal.thread.status == "open" or is_answered_meanwhile) and turn.operator is None:
            started = time.monotonic()
            steps = await rehearsal.run(_WithFailingTools(case.failing_tools))
            rehearsal.add(steps)
            run.seconds.append(time.monotonic() - started)
        run.steps += steps
        run.failures += [f"turn {number}: {miss}" for miss in _misses(turn, steps, rehearsal.thread, desk)]
        if turn.owner and turn.say is not None and desk.settings.topology == "handoff":
            run.routes.append((turn.owner, rehearsal.thread.owner))
    return run


def _what_happens(turn: CaseTurn, thread: Thread, desk: Desk) -> list[Step]:
    """Make the steps with which a case's turn begins. A yes or no has none if the thread does not wait for it."""
    asked = thread.confirmation
    notices = thread.addressee(desk).notices
    if turn.say is not None:
        message = customer_message(desk.settings.masking(turn.say))
        return [as_answer(message, asked, notices) if asked else message]
    if turn.confirm is not None:
        return [button_message(asked, turn.confirm, notices)] if asked else []
    if turn.approve is not None:
        if not thread.approval:
            return []
        return [DecisionStep(id=thread.approval["id"], approve=turn.approve, operator=_OPERATOR)]
    steps: list[Step] = [EscalationStep(reason="takeover", brief="")]
    if turn.operator:
        steps.append(MessageStep(role="operator", author=_OPERATOR, text=turn.operator))
    next_owner = turn.owner if turn.owner and turn.owner in desk.owners else desk.first_agent
    return [*steps, ReleaseStep(operator=_OPERATOR, to=next_owner)]


def _misses(turn: CaseTurn, steps: Sequence[Step], thread: Thread, desk: Desk) -> Iterator[str]:
    """Yield each of a turn's expectations that its steps do not meet, in words."""
    called = {step.tool for step in steps if isinstance(step, CallStep)}
    replies = [step for step in steps if isinstance(step, MessageStep)]
    written = " ".join(step.text for step in replies)
    said = " ".join(written.replace("\\", "").casefold().split())  # Markdown's escapes and spacing do not count.
    cited = [source["path"] for step in replies for source in step.sources]
    reason = next((step.reason for step in steps if isinstance(step, EscalationStep)), None)

    for step in steps:
        if isinstance(step, ToolStep) and step.ran_an_agent and step.simulated:
            yield f"{step.tool} was not run, because it does not say `writes = False`"
    if turn.owner and not _is_with(turn.owner, thread.owner, called, desk):
        yield f"the owner is {thread.owner}, not {turn.owner}"
    if turn.status and turn.status != thread.status:
        yield f"the status is {thread.status}, not {turn.status}"
    if turn.asks_to_confirm not in (None, bool(thread.confirmation)):
        yield "the customer is asked to confirm" if thread.confirmation else "the customer is not asked to confirm"
    if turn.escalation is not None and turn.escalation not in (reason, reason is not None):
        yield f"it was escalated ({reason})" if reason else "it was not escalated"
    if turn.sources and not set(turn.sources) & set(cited):
        yield f"it cites {', '.join(cited) or 'nothing'}, not {' or '.join(turn.sources)}"
    yield from (f"{tool} was not called" for tool in turn.tools if tool not in called)
    yield from (f"{tool} was called" for tool in turn.not_tools if tool in called)
    yield from (f'it does not say "{words}"' for words in turn.says if words.casefold() not in said)
    yield from (f'it says "{words}"' for words in turn.never_says if words.casefold() in said)


def _is_with(expected: str, owner: str, called: set[str], desk: Desk) -> bool:
    """Say whether a thread is with the expected agent.

    One file of cases serves every topology. So where a lead owns the thread, it must ask that agent, if it asks any.
    """
    if expected == owner or HUMAN in (expected, owner) or desk.settings.topology == "handoff":
        return expected == owner
    asked = {agent for agent in desk.agents if ask_name(agent) in called}
    return expected in asked or not asked
