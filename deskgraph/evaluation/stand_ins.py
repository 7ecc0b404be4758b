"""The sandbox in which a case runs: its tools fail, or answer, as the case says."""

import json
from collections.abc import Sequence

from deskgraph.core.step_parts import ToolResult, Verdict
from deskgraph.core.vocabulary import Json
from deskgraph.evaluation.cases import Case, StandIn
from deskgraph.evaluation.expectations import has_values
from deskgraph.graphs.recorder import SIMULATED, Recorder, RunRules, RunTool
from deskgraph.tools.tool import Tool

_UNAVAILABLE = ToolResult.failure("the service is not available.")


class StandIns:
    """The answers that a case gives in place of tools or checks, for one run of it."""

    def __init__(self, listed: Sequence[StandIn]) -> None:
        self._unused = list(listed)

    def answer(self, tool: Tool, args: Json) -> ToolResult | None:
        """Return the result for a call, if there is one. Several for one call are used in turn, and the last stays."""
        for_tool = [each for each in self._unused if each.tool == tool.name]
        exact = [each for each in for_tool if each.args is not None and _is_for(each.args, tool, args)]
        fitting = exact or [each for each in for_tool if each.args is None]
        if not fitting:
            return None
        first, *later = fitting
        if any(each.args == first.args for each in later):
            self._unused.remove(first)
        text = first.result if isinstance(first.result, str) else json.dumps(first.result, ensure_ascii=False)
        is_error = first.error or first.unknown
        return ToolResult(result=text, error=is_error, unknown=first.unknown, goto=first.goto, custom=first.update)


class CaseRecorder(Recorder):
    """The recorder of one of a case's turns. A read with no stand-in really runs, and a write never does."""

    def __init__(self, case: Case, results: StandIns, checks: StandIns) -> None:
        super().__init__()
        self._failing = case.failing_tools
        self._stand_ins = results
        self._checks = checks

    async def read(self, call_id: str, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        return self._given_result(tool, args) or await run()

    async def judge(self, call_id: str, tool: Tool, args: Json, run: RunRules) -> Verdict:
        return await run(self._checks.answer(tool, args))

    async def run_write(self, tool: Tool, args: Json, run: RunTool) -> ToolResult:
        return self._given_result(tool, args) or SIMULATED

    def _given_result(self, tool: Tool, args: Json) -> ToolResult | None:
        return _UNAVAILABLE if tool.name in self._failing else self._stand_ins.answer(tool, args)


def _is_for(listed: Json, tool: Tool, args: Json) -> bool:
    """Say whether listed arguments are this call's. An optional one that is not listed must have its default."""
    return has_values(tool.defaults | args, tool.defaults | listed)
