"""Runs a user's graph or node once, apart from the desk's own graph."""

import inspect
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.errors import ParentCommand
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime
from langgraph.types import Command

from deskgraph.agents.python.tool_watcher import ToolWatcher
from deskgraph.core.vocabulary import Json
from deskgraph.tools.outputs import destination_of, messages_in, update_of
from deskgraph.tools.tool import CallContext, ToolError
from deskgraph.tools.users_code import apart_from_the_graph, call_function, config_for


@dataclass
class AgentRun:
    """One run of an agent. What it has added is kept up to date, so that it is known even if the agent then fails."""

    context: CallContext
    max_replies: int
    tool_timeout: float
    added: list[BaseMessage] = field(default_factory=list)
    values: Json = field(default_factory=dict)  # The other keys that it has set in its state.
    goto: str = ""
    _history: list[BaseMessage] = field(default_factory=list)

    async def of(self, agent: Any) -> None:
        """Run the agent to its end, or to its `Command`. Raises whatever the agent raises."""
        state = self.context.state()
        self._history = list(state["messages"])
        watcher = ToolWatcher(self.tool_timeout)
        config: RunnableConfig = {**config_for(self.context), "callbacks": [watcher]}
        with apart_from_the_graph(config):
            try:
                if isinstance(agent, Pregel):
                    await self._follow_graph(agent, state, config)
                elif isinstance(agent, Runnable):
                    self._take(await agent.ainvoke(state, config))
                else:
                    self._take(await call_function(partial(agent, state, **_node_options(agent, config))))
            except ParentCommand as command:  # This is how `graph=Command.PARENT` leaves a graph.
                self._take(command.args[0])
            finally:
                self._take_dropped_results(watcher.results)

    async def _follow_graph(self, graph: Pregel[Any, Any, Any, Any], state: Json, config: RunnableConfig) -> None:
        # The desk keeps the history. A checkpointer of the graph's own would add a second copy of it to each turn.
        states = graph.copy({"checkpointer": None}).astream(state, config, stream_mode="values")
        async with aclosing(cast(AsyncGenerator[Json], states)) as stream:
            async for values in stream:
                if "__interrupt__" in values:
                    raise ToolError("It called interrupt(), and the desk cannot resume it.")
                self.added = []  # A later step may have rewritten or removed a message, as a guardrail does.
                self._take(values)
                if sum(message.type == "ai" for message in self.added) > self.max_replies:
                    raise ToolError("It has used up the turn's model calls.")

    def _take_dropped_results(self, results: list[ToolMessage]) -> None:
        """Add the results of the last reply's calls that ended, but never reached the graph's state."""
        open_ids: set[str | None] = set()
        for message in self.added:
            if isinstance(message, AIMessage):
                open_ids = {call["id"] for call in message.tool_calls}
            elif isinstance(message, ToolMessage):
                open_ids.discard(message.tool_call_id)
        latest = {result.tool_call_id: result for result in results}
        self.added += [result for call_id, result in latest.items() if call_id in open_ids]

    def _take(self, returned: Any) -> None:
        """Note what is new in a state, an update or a `Command`. Any of them may repeat the whole history."""
        if isinstance(returned, list) and all(isinstance(item, Command) for item in returned):
            for command in returned:
                self._take(command)
            return
        if isinstance(returned, Command):
            self.goto = self.goto or destination_of(returned)
        update = update_of(returned)
        for message in messages_in(update):
            if not any(_is_same_message(message, known) for known in [*self._history, *self.added]):
                self.added.append(message)
        self.values |= {key: value for key, value in update.items() if key != "messages"}


def _node_options(function: Any, config: RunnableConfig) -> Json:
    """Return the arguments that LangGraph gives to a node which names them."""
    offered = {"config": config, "runtime": Runtime(), "writer": lambda _: None, "store": None}
    return {name: value for name, value in offered.items() if name in inspect.signature(function).parameters}


def _is_same_message(one: BaseMessage, other: BaseMessage) -> bool:
    return one is other or (one.id is not None and one.id == other.id)
