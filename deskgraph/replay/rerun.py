"""Runs a stored thread again, turn by turn, each from the state that it really began in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from deskgraph.core.errors import Unavailable
from deskgraph.core.steps import Json, Step, in_turn_order, written_call
from deskgraph.graphs.recorder import SIMULATED, Diverged, Recorder, Work, outline
from deskgraph.graphs.state import fingerprint
from deskgraph.runtime.rehearsal import Rehearsal, Stage
from deskgraph.tools.running import failed
from deskgraph.tools.tool import Tool

FOREIGN = "imported"  # the `model` of a reply that another product wrote


@dataclass(frozen=True)
class StoredTurn:
    """The step that began it, and what the graph did about it. Also any step that stands alone, with nothing done."""

    first: Step
    rest: list[Step]

    @property
    def ran(self) -> bool:
        return any(step.kind not in ("desk", "held") for step in self.taken)

    @property
    def taken(self) -> list[Step]:
        """Up to where the service gave up on it, if it did."""
        end = next((place for place, step in enumerate(self.rest) if step.get("given_up")), None)
        return self.rest[:end]

    @property
    def is_whole(self) -> bool:
        """Not cut short by a takeover or a failure, and not still running."""
        if not self.rest or any(step.kind == "held" or step.get("given_up") for step in self.rest):
            return False
        last_reply = next((step for step in reversed(self.rest) if step.kind == "model"), None)
        answered = self.rest[-1].kind == "message" and not (last_reply and last_reply.get("calls"))
        return answered or any(step.kind in ("escalation", "pause") for step in self.rest)

    @property
    def is_foreign(self) -> bool:
        return any(step.get("model") == FOREIGN for step in self.rest)


def turns(steps: Sequence[Step]) -> Iterator[StoredTurn]:
    for _, group in groupby(in_turn_order(steps), lambda step: step.turn):
        first, *rest = group
        yield StoredTurn(first, rest)


@dataclass(frozen=True)
class Difference:
    turn: int
    asked: str
    what: str  # "step" in a verification; "route", "tools" or "reply" in a live replay
    before: list[str]
    now: list[str]


@dataclass
class Report:
    thread_id: str
    turns: int = 0
    skipped: int = 0
    differences: list[Difference] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        """A model rarely repeats its wording, so that alone does not count."""
        return any(difference.what != "reply" for difference in self.differences)


class Verifier(Recorder):
    """Has nothing but the record: it asks no model, and runs no tool."""

    def note(self, step: Step) -> None:
        raise Diverged(None, outline(step))

    async def ask(self, path: str, agent: str, work: object) -> Step:
        async def nothing() -> Step:
            raise Diverged(None, f"{agent} asks the model")

        return await super().ask(path, agent, nothing)

    async def read(self, call_id: str, tool: Tool, args: Json, work: Work) -> Json:
        return self.result_of(call_id) or {"result": ""}  # recording it shows the difference


class _Live(Recorder):
    """Asks the model, and answers its calls from the record."""

    def __init__(self, results: dict[str, Json], run_reads: bool) -> None:
        super().__init__()
        self.results, self.run_reads = results, run_reads

    async def read(self, call_id: str, tool: Tool, args: Json, work: Work) -> Json:
        if recorded := self.results.get(fingerprint(tool.name, args)):
            return recorded
        return await work() if self.run_reads else failed("this is a replay, and has no result for these arguments.")

    async def perform(self, tool: Tool, args: Json, work: Work) -> Json:
        return self.results.get(fingerprint(tool.name, args), SIMULATED)


async def verify(stage: Stage, thread_id: str, steps: Sequence[Step]) -> Report:
    report, rehearsal = Report(thread_id), Rehearsal(stage, thread_id)
    for turn in turns(steps):
        rehearsal.add([turn.first])
        if turn.is_foreign:
            report.skipped += 1
        elif turn.ran:
            report.turns += 1
            report.differences += await verify_turn(rehearsal, turn)
        rehearsal.add(turn.rest)
    return report


async def verify_turn(rehearsal: Rehearsal, turn: StoredTurn) -> list[Difference]:
    recorder = Verifier(turn.taken)
    try:
        await rehearsal.run(recorder)
        recorded, now = recorder.unused(), "the turn ends"
        same = recorded is None
    except Diverged as divergence:
        recorded, now = divergence.recorded, divergence.now
        same = recorded is None and not turn.is_whole  # the record of a turn that was cut short just stops
    before = outline(recorded) if recorded else "the turn ends"
    return [] if same else [Difference(turn.first.seq, _asked(turn), "step", [before], [now])]


async def ask_again(stage: Stage, thread_id: str, steps: Sequence[Step], run_reads: bool) -> Report:
    report, rehearsal = Report(thread_id), Rehearsal(stage, thread_id)
    results = _results(steps[::-1])
    for turn in turns(steps):
        rehearsal.add([turn.first])
        results |= _results(turn.rest[::-1])  # a call gets this turn's first result, else the latest before it
        if turn.is_whole:
            report.turns += 1
            now = await rehearsal.run(_Live(results, run_reads))
            if outage := next((step for step in now if step.kind == "outage"), None):
                raise Unavailable(
                    f"The model could not be asked ({', '.join(outage['failures'])}), so the replay stops."
                )
            for what, view in (("route", _route), ("tools", _calls), ("reply", _replies)):
                if view(turn.rest) != view(now):
                    report.differences.append(
                        Difference(turn.first.seq, _asked(turn), what, view(turn.rest), view(now))
                    )
        else:
            report.skipped += turn.ran
        rehearsal.add(turn.rest)
    return report


def _results(steps: Sequence[Step]) -> dict[str, Json]:
    ran = [step for step in steps if step.kind == "tool" and not (step.get("repeat") or step.get("declined"))]
    return {fingerprint(step["tool"], step["args"]): step.data for step in ran}


def _asked(turn: StoredTurn) -> str:
    return str(turn.first.get("text") or f"{turn.first.get('operator')} decides an approval")


def _route(steps: Sequence[Step]) -> list[str]:
    return [outline(step) for step in steps if step.kind in ("handoff", "escalation")]


def _calls(steps: Sequence[Step]) -> list[str]:
    """In any order. The wording of a task for a colleague is left out, as a reply's is."""
    calls = [step for step in steps if step.kind in ("tool", "approval")]
    return sorted(
        step["tool"] if "grounds" in step.data else written_call(step["tool"], step["args"]) for step in calls
    )


def _replies(steps: Sequence[Step]) -> list[str]:
    return [step["text"] for step in steps if step.kind == "message" and step["role"] == "agent"]
