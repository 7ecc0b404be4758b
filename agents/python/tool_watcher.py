"""Keeps the results of the tools that a Python agent calls beside a handoff.

A handoff tool ends its graph at once. LangGraph then cancels the other calls of that reply and drops their results,
although a refund among them may well go through. So the handoff is held back until they have ended.
"""

import threading
import time
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from deskgraph.tools.outputs import messages_in, update_of

# The calls of one reply are started together, but on several threads, so one may be a moment behind the handoff.
START_SECONDS = 0.05


class ToolWatcher(BaseCallbackHandler):
    """Listens to the tools in one run. LangChain calls it on a worker thread, which it may block."""

    ignore_llm = ignore_chat_model = ignore_chain = True

    def __init__(self, seconds_to_wait: float) -> None:
        self.results: list[ToolMessage] = []
        self._seconds_to_wait = seconds_to_wait
        self._running: dict[UUID, str | None] = {}  # The ids of the calls, by LangChain's ids for their runs.
        self._changed = threading.Condition()

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **kwargs: Any) -> None:
        with self._changed:
            self._running[run_id] = kwargs.get("tool_call_id")

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._end(run_id, [])

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        is_command = isinstance(output, Command)
        self._end(run_id, messages_in(update_of(output)) if is_command else [output])
        if is_command and output.graph == Command.PARENT:
            time.sleep(START_SECONDS)
            with self._changed:
                self._changed.wait_for(lambda: not self._running, self._seconds_to_wait)

    def _end(self, run_id: UUID, outputs: list[Any]) -> None:
        with self._changed:
            call_id = self._running.pop(run_id, None)
            self.results += [each for each in outputs if isinstance(each, ToolMessage) and each.tool_call_id == call_id]
            self._changed.notify_all()
