"""Runs cases on the real graph, in memory. Reads run; writes are simulated."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Json, Step, message
from deskgraph.core.text import mask
from deskgraph.desk.definition import HUMAN, Desk
from deskgraph.evaluation.cases import Case, CaseTurn
from deskgraph.graphs.recorder import Recorder, Work
from deskgraph.runtime.rehearsal import Rehearsal, Stage
from deskgraph.tools.running import failed
from deskgraph.tools.tool import Tool
from deskgraph.tools.transfers import ask_name


@dataclass
class Run:
    """One go at one case."""

    case: Case
    failures: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # of each turn that ran
    routes: list[tuple[str, str]] = field(default_factory=list)  # the owner expected, and the one that it had


class _WithFailingTools(Recorder):
    def __init__(self, failing: Sequence[str]) -> None:
        super().__init__()
        self.failing = failing

    async def read(self, call_id: str, tool: Tool, args: Json, work: Work) -> Json:
        return failed("the service is not available.") if tool.name in self.failing else await work()

    async def perform(self, tool: Tool, args: Json, work: Work) -> Json:
        return await self.read("", tool, args, lambda: Recorder.perform(self, tool, args, work))


async def run_cases(
    stage: Stage, cases: Sequence[Case], repeat: int, jobs: int, on_done: Callable[[], None]
) -> list[list[Run]]:
    """Each case's runs."""
    places = asyncio.Semaphore(jobs)

    async def run(case: Case, name: str) -> Run:
        async with places:
            result = await run_case(stage, case, name)
        on_done()
        return result

    tries = [asyncio.gather(*(run(case, f"case-{n}-{k}") for k in range(repeat))) for n, case in enumerate(cases)]
    return list(await asyncio.gather(*tries))


async def run_case(stage: Stage, case: Case, thread_id: str) -> Run:
    desk, run, rehearsal = stage.team.desk, Run(case), Rehearsal(stage, thread_id)
    rehearsal.add([Step("open", {"owner": desk.first_agent})])
    rehearsal.add([Step("customer", {"customer_id": case.customer})] if case.customer else [])
    for number, turn in enumerate(case.turns, 1):
        if turn.approve is not None and not rehearsal.thread.approval:
            run.failures.append(f"turn {number}: there is no approval to decide")
            break
        rehearsal.add(_what_happens(turn, rehearsal.thread, desk))
        steps = []
        if rehearsal.thread.status == "open" and turn.operator is None:
            started = time.monotonic()
            rehearsal.add(steps := await rehearsal.run(_WithFailingTools(case.failing_tools)))
            run.seconds.append(time.monotonic() - started)
        run.steps += steps
        run.failures += [f"turn {number}: {miss}" for miss in _misses(turn, steps, rehearsal.thread, desk)]
        if turn.owner and turn.say is not None and desk.settings.topology == "handoff":
            run.routes.append((turn.owner, rehearsal.thread.owner))
    return run


def _what_happens(turn: CaseTurn, thread: Thread, desk: Desk) -> list[Step]:
    if turn.say is not None:
        return [message("customer", "customer", mask(turn.say, desk.settings.mask))]
    if turn.operator is None:
        return [Step("decision", {"id": (thread.approval or {})["id"], "approve": turn.approve, "operator": "eval"})]
    return [
        Step("escalation", {"reason": "takeover", "brief": ""}),
        *([message("operator", "eval", turn.operator)] if turn.operator else []),
        Step("release", {"operator": "eval", "to": turn.owner if turn.owner in desk.owners else desk.first_agent}),
    ]


def _misses(turn: CaseTurn, steps: Sequence[Step], thread: Thread, desk: Desk) -> Iterator[str]:
    called = {step["tool"] for step in steps if "tool" in step.data}
    replies = [step for step in steps if step.kind == "message"]
    said = " ".join(" ".join(step["text"] for step in replies).replace("\\", "").casefold().split())
    cited = [source["path"] for step in replies for source in step.get("sources", [])]
    reason = next((step["reason"] for step in steps if step.kind == "escalation"), None)

    if turn.owner and not _is_with(turn.owner, thread.owner, called, desk):
        yield f"the owner is {thread.owner}, not {turn.owner}"
    if turn.status and turn.status != thread.status:
        yield f"the status is {thread.status}, not {turn.status}"
    if turn.escalation is not None and turn.escalation not in (reason, reason is not None):
        yield f"it was escalated ({reason})" if reason else "it was not escalated"
    if turn.sources and not set(turn.sources) & set(cited):
        yield f"it cites {', '.join(cited) or 'nothing'}, not {' or '.join(turn.sources)}"
    yield from (f"{tool} was not called" for tool in turn.tools if tool not in called)
    yield from (f"{tool} was called" for tool in turn.not_tools if tool in called)
    yield from (f'it does not say "{words}"' for words in turn.says if words.casefold() not in said)
    yield from (f'it says "{words}"' for words in turn.never_says if words.casefold() in said)


def _is_with(expected: str, owner: str, called: set[str], desk: Desk) -> bool:
    """So that one file of cases serves every topology: a lead must ask that agent, if it asks any."""
    if expected == owner or HUMAN in (expected, owner) or desk.settings.topology == "handoff":
        return expected == owner
    return ask_name(expected) in called or not called & set(map(ask_name, desk.agents))
