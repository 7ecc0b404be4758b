"""The recorder, through which every step passes. If a result is on record it stands, and if not, the work is done.

Finishing a turn after a crash, running a write only once, verifying a replay and filling Studio's history are all this
class, given different steps to start from.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol

from deskgraph.agents.models.request import Request
from deskgraph.core.prompt_marks import Instructions
from deskgraph.core.step_parts import ToolResult, Verdict
from deskgraph.core.steps import (
    ApprovalStep,
    CheckStep,
    ConfirmationStep,
    DecisionStep,
    DeskStep,
    EscalationStep,
    HandoffStep,
    HeldStep,
    MeanwhileStep,
    MessageStep,
    ModelStep,
    OutageStep,
    OvertakenStep,
    PauseStep,
    RejectionStep,
    RouteStep,
    Step,
    ToolStartStep,
    ToolStep,
    is_message_from,
)
from deskgraph.core.text import written_call
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.state import fingerprint
from deskgraph.tools.tool import Tool

RunTool = Callable[[], Awaitable[ToolResult]]
AskModel = Callable[[], Awaitable[ModelStep | OutageStep]]

SIMULATED = ToolResult(result="Done. (Simulated: this thread is a sandbox, so nothing was changed.)", simulated=True)
_CUT_BY_A_CRASH = ToolResult(result="The service stopped while this was running.", error=True, unknown=True)


class RunRules(Protocol):
    """Judges one call. With `checked`, that stands in for the tool's check."""

    def __call__(self, checked: ToolResult | None = None) -> Awaitable[Verdict]: ...


class TurnEnded(Exception):
    """The turn cannot go on. No agent may catch this."""


class Diverged(TurnEnded):
    """The graph did not do what is on record."""

    def __init__(self, recorded: Step | None, now: str) -> None:
        self.recorded = recorded
        self.now = now


class Recorder:
    """Follows the steps that are on record for a turn, and then takes new ones.

    By itself it keeps new steps in memory and simulates writes, as a sandbox needs. A subclass stores steps and runs
    writes by overriding the methods from `on_new_step` on.
    """

    def __init__(self, recorded: Iterable[Step] = ()) -> None:
        self.steps: list[Step] = []  # All that the turn has taken so far.
        self.writing = asyncio.Lock()  # It is held from a write's check to its result, so that they go one at a time.
        self.seconds_saving = 0.0  # How long the turn has waited for the database.
        # The recorded steps that the graph has not reached, by path, since colleagues work side by side.
        self._ahead: dict[str, deque[Step]] = defaultdict(deque)
        self._results: dict[str, ToolStep] = {}
        self._started_writes: set[str] = set()
        for step in recorded:
            if _is_taken_by_the_graph(step):
                self._ahead[step.path].append(step)
            if isinstance(step, ToolStep):
                self._results[step.id] = step
            elif isinstance(step, ToolStartStep):
                self._started_writes.add(fingerprint(step.tool, step.args))

    def upcoming(self, path: str) -> Step | None:
        """Return the next step on record for this path."""
        return self._ahead[path][0] if self._ahead[path] else None

    def ahead(self) -> list[Step]:
        """Return the steps on record that the graph has not taken."""
        return [step for steps in self._ahead.values() for step in steps]

    def result_of(self, call_id: str) -> ToolStep | None:
        """Return the result on record for a call."""
        return self._results.get(call_id)

    def record(self, step: Step) -> Step:
        """Take a step, or the one on record in its place. Raises `Diverged` if the two are not the same move."""
        recorded = self.upcoming(step.path)
        if recorded is None:
            self.on_new_step(step)
        elif outline(recorded) == outline(step):
            step = self._ahead[step.path].popleft()
        else:
            raise Diverged(recorded, outline(step))
        self.steps.append(step)
        return step

    async def ask(self, path: str, request: Request, ask_model: AskModel) -> ModelStep | OutageStep:
        """Return the model's reply from the record, or else ask for it. The caller then records it."""
        recorded = self.upcoming(path)
        if recorded is None:
            await self.save()
            return await ask_model()
        if not isinstance(recorded, ModelStep | OutageStep) or recorded.agent != request.agent:
            raise Diverged(recorded, f"{request.agent} asks the model")
        return recorded

    async def read(self, call_id: str, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        """Return a read's result from the record, or else run it."""
        return self.result_of(call_id) or await run()

    async def judge(self, call_id: str, tool: Tool, args: Json, run: RunRules) -> Verdict:
        """Run a tool's rules on a call that has no verdict on record. The caller then records it."""
        return await run()

    async def is_overtaken(self, path: str) -> bool:
        """Say whether the write in hand must give way to a newer message. If its fate is on record, that stands."""
        recorded = self.upcoming(path)
        if recorded:
            return isinstance(recorded, ToolStep) and recorded.overtaken
        return await self.has_unread_message()

    async def may_start(self, start: ToolStartStep, tool: Tool, *, despite_news: bool) -> bool:
        """Say whether a write may start. It may not while the customer has an unread message, unless `despite_news`.

        The caller holds `writing`, and records the start if the answer is yes.
        """
        if self.upcoming(start.path):
            return not await self.is_overtaken(start.path)
        has_started_before = fingerprint(start.tool, start.args) in self._started_writes
        return await self.store_start(start, tool, despite_news=despite_news or has_started_before)

    async def write(self, call_id: str, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        """Return a write's result from the record, or else run it.

        The caller holds `writing`, and has recorded the start. A write with a start on record and no result was cut by
        a crash. It is run again only if it takes an idempotency key.
        """
        if recorded := self.result_of(call_id):
            return recorded
        if fingerprint(tool.name, args) not in self._started_writes:
            return await self.run_write(tool, args, run)
        if not tool.repeatable:
            return _CUT_BY_A_CRASH
        await self.save(check_lease=True)
        result = await self.run_write(tool, args, run)
        # An error now says nothing about whether the first attempt took effect.
        return result.model_copy(update={"unknown": True}) if result.error else result

    def on_new_step(self, step: Step) -> None:
        """Handle a step that is not on record. Here it is only kept in `steps`."""

    async def save(self, *, check_lease: bool = False) -> None:
        """Write the new steps so far to the journal. Here there is none."""

    async def keep_instructions(self, given: Instructions) -> None:
        """Store the desk's part of a prompt, so that a replay can show it. Here nobody will."""

    async def has_unread_message(self) -> bool:
        """Say whether the customer has written since this turn began. Here nobody can."""
        return False

    async def store_start(self, start: ToolStartStep, tool: Tool, *, despite_news: bool) -> bool:
        """Put a write's start on disk, unless the customer has written again. Returns whether the write may run."""
        return True

    async def run_write(self, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        """Carry out a write. Here it is simulated."""
        return SIMULATED


def _is_taken_by_the_graph(step: Step) -> bool:
    """Say whether a node takes this step. The others in a turn are stored by the service."""
    return not (isinstance(step, DeskStep | HeldStep | DecisionStep) or is_message_from(step, "customer"))


def outline(step: Step) -> str:
    """Describe a step in one line. Two steps with the same outline are the same move."""
    match step:
        case ModelStep() | OutageStep():
            return f"{step.agent} asks the model"
        case MessageStep(role="agent"):
            return f"{step.author} replies: {step.text}"
        case MessageStep():
            return f"a {step.role}"
        case ToolStartStep():
            return f"{step.agent} starts {written_call(step.tool, step.args)}"
        case ToolStep():
            ending = ", which fails" if step.error else ""
            return f"{step.agent} calls {written_call(step.tool, step.args)}{ending}"
        case ApprovalStep():
            return f"{step.agent} asks approval for {written_call(step.tool, step.args)}"
        case CheckStep():
            return f"the rules judge {written_call(step.tool, step.args)}"
        case ConfirmationStep():
            return f"{step.agent} asks the customer to confirm {written_call(step.tool, step.args)}"
        case OvertakenStep():
            return "the turn gives way to a newer message"
        case PauseStep(waits_for="customer"):
            return "the turn waits for the customer's yes"
        case PauseStep():
            return "the turn waits for an approval"
        case MeanwhileStep():
            return f"{step.agent} answers meanwhile"
        case RouteStep():
            return f"the router picks {step.to}"
        case HandoffStep():
            return f"{step.from_} hands off to {step.to}"
        case EscalationStep():
            return f"the thread goes to human ({step.reason})"
        case RejectionStep():
            return f"the draft is refused ({step.why})"
    return step.kind
