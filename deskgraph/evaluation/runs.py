"""Runs cases on the real graph, in memory. Reads run unless the case has their results, and writes never do."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from deskgraph.core.step_parts import Fact
from deskgraph.core.steps import CustomerStep, ModelStep, OpenStep, RecallStep, Step
from deskgraph.desk.definition import Example
from deskgraph.evaluation import expectations, happenings
from deskgraph.evaluation.cases import Case, CaseTurn
from deskgraph.evaluation.examiner import Examiner, ExaminerFailed
from deskgraph.evaluation.happenings import CannotHappen
from deskgraph.evaluation.stand_ins import CaseRecorder, StandIns
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.rehearsal import Rehearsal

_MOST_APPROVALS = 20  # A desk that asks for more in a row would never give the customer their turn.


@dataclass
class Run:
    """What happened when a case was run once."""

    case: Case
    failures: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)  # What the desk did.
    conversation: list[Step] = field(default_factory=list)  # The same, with what the customer and operators did.
    examiners_calls: list[ModelStep] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # How long each turn took.
    routes: list[tuple[str, str]] = field(default_factory=list)  # Each is the expected owner, then the actual one.


async def run_cases(
    runtime: DeskRuntime,
    cases: Sequence[Case],
    repeat: int,
    jobs: int,
    on_done: Callable[[], None],
    judge: DeskRuntime | None = None,
) -> list[list[Run]]:
    """Run each case `repeat` times, with `jobs` runs going at once. Returns each case's runs.

    The models of `judge` play and judge the customers of the cases that need that.
    """
    runs: dict[tuple[int, int], Run] = {}

    async def run_once(number: int, attempt: int, places: asyncio.Semaphore) -> None:
        async with places:
            runs[number, attempt] = await run_case(runtime, cases[number], f"case-{number}-{attempt}", judge)
        on_done()

    # A correction changes the router that all runs share, so the cases that have one run last, and alone.
    for has_correction, at_once in ((False, jobs), (True, 1)):
        places = asyncio.Semaphore(at_once)
        numbers = [number for number, case in enumerate(cases) if _has_correction(case) == has_correction]
        await asyncio.gather(*(run_once(number, attempt, places) for number in numbers for attempt in range(repeat)))
    return [[runs[number, attempt] for attempt in range(repeat)] for number in range(len(cases))]


async def run_case(runtime: DeskRuntime, case: Case, thread_id: str, judge: DeskRuntime | None = None) -> Run:
    """Play a case on a new thread in memory, and note each expectation that is not met."""
    play = _Play(runtime, case, thread_id)
    run = play.run
    examiner = Examiner(judge or runtime, case, thread_id)
    try:
        for turn in case.turns:
            await play.take(turn)
        if case.goal:
            await play.simulate_customer(examiner)
        run.failures += expectations.step_misses(case, run.steps, runtime.toolbox.tools)
        for criterion in case.criteria:
            if objection := await examiner.objection(criterion, run.conversation):
                run.failures.append(f'"{criterion}" is not met: {objection}')
    except CannotHappen as problem:
        run.failures.append(f"turn {play.turns_begun}: {problem}")
    except ExaminerFailed as problem:
        run.failures.append(str(problem))
    run.examiners_calls = examiner.calls
    return run


def _has_correction(case: Case) -> bool:
    return any(turn.corrected_to for turn in case.turns)


class _Play:
    """One run of a case, as it goes on."""

    def __init__(self, runtime: DeskRuntime, case: Case, thread_id: str) -> None:
        self.run = Run(case)
        self.turns_begun = 0
        self._runtime = runtime
        self._case = case
        self._results = StandIns(case.results)
        self._checks = StandIns(case.checks)
        self._rehearsal = Rehearsal(runtime, thread_id)
        self._add([OpenStep(owner=runtime.desk.first_agent)])
        if case.customer:
            self._add([CustomerStep(customer_id=case.customer)])
        if case.remembered:
            self._add([RecallStep(facts=[Fact(text=text, at=time.time()) for text in case.remembered])])

    async def take(self, turn: CaseTurn) -> None:
        """Play one turn, and note what it misses. Raises `CannotHappen`."""
        self.turns_begun += 1
        desk = self._runtime.desk
        rehearsal = self._rehearsal
        self._add(happenings.steps_for(turn, rehearsal.thread, desk, rehearsal.state.get("called_by", "")))
        steps = await self._run_graph(turn) if happenings.is_answered(turn, rehearsal.thread, desk) else []
        self._add(steps)
        self.run.steps += steps
        misses = [
            *expectations.agents_not_run(steps),
            *expectations.standing_misses(turn, steps, rehearsal.thread, desk),
            *expectations.step_misses(turn, steps, self._runtime.toolbox.tools),
        ]
        self.run.failures += [f"turn {self.turns_begun}: {miss}" for miss in misses]
        if turn.owner and turn.say is not None and desk.settings.topology == "handoff":
            self.run.routes.append((turn.owner, rehearsal.thread.owner))

    async def simulate_customer(self, examiner: Examiner) -> None:
        """Let a model write the customer's turns, until it is done or a person has been called."""
        for turns_left in range(self._case.max_turns, -1, -1):
            for _ in range(_MOST_APPROVALS):
                if self._rehearsal.thread.approval:
                    await self.take(CaseTurn(approve=self._case.approve))
            thread = self._rehearsal.thread
            if thread.status in ("waiting", "claimed"):
                return
            turn = await examiner.next_turn(self.run.conversation, can_confirm=bool(thread.confirmation))
            if not turn:
                if not self.turns_begun:  # Otherwise a case that only forbids things would pass.
                    raise ExaminerFailed("the simulated customer left without writing")
                return
            if turns_left:
                await self.take(turn)
        self.run.failures.append(f"the customer was still not done when max_turns ({self._case.max_turns}) ran out")

    async def _run_graph(self, turn: CaseTurn) -> list[Step]:
        router = self._runtime.router
        if turn.corrected_to:
            await asyncio.to_thread(router.learn, [Example(turn.say or "", turn.corrected_to)])
        started = time.monotonic()
        steps = await self._rehearsal.run(CaseRecorder(self._case, self._results, self._checks))
        self.run.seconds.append(time.monotonic() - started)
        if turn.corrected_to:
            await asyncio.to_thread(router.learn, [])
        return steps

    def _add(self, steps: Sequence[Step]) -> None:
        self._rehearsal.add(steps)
        self.run.conversation += steps
