"""The seam through which every step passes: if it is on record, the record stands; if not, it is done and noted.

Finishing a turn after a crash, running a write only once, verifying a replay and filling Studio are all this class,
given different steps to start from.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable

from deskgraph.core.steps import Json, Step, written_call
from deskgraph.graphs.state import fingerprint
from deskgraph.tools.tool import Tool

Work = Callable[[], Awaitable[Json]]
UNKNOWN: Json = {"result": "The service stopped while this was running.", "error": True, "unknown": True}
SIMULATED: Json = {"result": "Done. (Simulated: this thread is a sandbox, so nothing was changed.)", "simulated": True}
_NOT_THE_GRAPHS = ("desk", "held", "decision")


class TurnEnded(Exception):
    """The turn cannot go on, and no agent may catch this."""


class Diverged(TurnEnded):
    """The graph did not do what is on record."""

    def __init__(self, recorded: Step | None, now: str) -> None:
        self.recorded, self.now = recorded, now


class Recorder:
    """By itself it keeps steps in memory and simulates writes, as Studio needs."""

    def __init__(self, recorded: Iterable[Step] = ()) -> None:
        self.steps: list[Step] = []
        self.writing = asyncio.Lock()
        self._ahead: dict[str, deque[Step]] = defaultdict(deque)  # by path, since paths run side by side
        self._results: dict[str, Step] = {}
        self._started: set[str] = set()
        for step in recorded:
            if step.kind not in _NOT_THE_GRAPHS and not step.from_customer:
                self._ahead[step.path].append(step)
            if step.kind == "tool":
                self._results[step["id"]] = step
            elif step.kind == "tool_start":
                self._started.add(fingerprint(step["tool"], step["args"]))

    def upcoming(self, path: str) -> Step | None:
        return self._ahead[path][0] if self._ahead[path] else None

    def unused(self) -> Step | None:
        """A step on record that the graph has not taken."""
        return next((steps[0] for steps in self._ahead.values() if steps), None)

    def result_of(self, call_id: str) -> Json | None:
        return self._results[call_id].data if call_id in self._results else None

    def record(self, step: Step) -> Step:
        if recorded := self.upcoming(step.path):
            if outline(recorded) != outline(step):
                raise Diverged(recorded, outline(step))
            step = self._ahead[step.path].popleft()
        else:
            self.note(step)
        self.steps.append(step)
        return step

    async def ask(self, path: str, agent: str, work: Callable[[], Awaitable[Step]]) -> Step:
        """A `model` step or an `outage`, for the caller to record."""
        if not (recorded := self.upcoming(path)):
            await self.save()
            return await work()
        if recorded.kind not in ("model", "outage") or recorded["agent"] != agent:
            raise Diverged(recorded, f"{agent} asks the model")
        return recorded

    async def read(self, call_id: str, tool: Tool, args: Json, work: Work) -> Json:
        return self.result_of(call_id) or await work()

    async def write(self, call_id: str, tool: Tool, args: Json, work: Work) -> Json:
        """The caller holds `writing`, and has recorded the start."""
        if recorded := self.result_of(call_id):
            return recorded
        if fingerprint(tool.name, args) not in self._started:
            return await self.perform(tool, args, work)
        result = await self.perform(tool, args, work) if tool.repeatable else UNKNOWN
        return result | {"unknown": True} if result.get("error") else result

    def note(self, step: Step) -> None:
        """A step that is not on record."""

    async def save(self) -> None:
        """Make what was noted last."""

    async def perform(self, tool: Tool, args: Json, work: Work) -> Json:
        """Carry out a write."""
        return SIMULATED


def outline(step: Step) -> str:
    """A step in one line. Two steps with the same outline are the same move."""
    call = written_call(step["tool"], step["args"]) if "tool" in step.data else ""
    match step.kind:
        case "model" | "outage":
            return f"{step['agent']} asks the model"
        case "message" if step["role"] == "agent":
            return f"{step['author']} replies: {step['text']}"
        case "message":
            return f"a {step['role']}"
        case "tool_start":
            return f"{step['agent']} starts {call}"
        case "tool":
            return f"{step['agent']} calls {call}{', which fails' if step.get('error') else ''}"
        case "approval":
            return f"{step['agent']} asks approval for {call}"
        case "pause":
            return "the turn waits for an approval"
        case "route":
            return f"the router picks {step['to']}"
        case "handoff":
            return f"{step['from']} hands off to {step['to']}"
        case "escalation":
            return f"the thread goes to human ({step['reason']})"
        case "rejection":
            return f"the draft is refused ({step['why']})"
    return step.kind
