"""Calls a desk's own code, apart from the desk's graph and off the event loop."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from deskgraph.core.tasks import in_own_thread
from deskgraph.tools.tool import CallContext, ToolError


def config_for(context: CallContext) -> RunnableConfig:
    """Make the LangChain config that a desk's own code sees."""
    return {"configurable": {"thread_id": context.thread_id, "customer_id": context.customer_id}}


@contextmanager
def apart_from_the_graph(config: RunnableConfig) -> Iterator[None]:
    """Hide the desk's graph from the code inside, which sees this config in its place.

    A graph that is run inside a node otherwise inherits the node's checkpointer, and so reads and writes its state.
    """
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


async def call_function(call: Callable[[], Any], finish: Callable[[Any], Any] = lambda value: value) -> Any:
    """Call a function, sync or async, and return what `finish` makes of its value.

    For a sync function, `finish` runs in the same thread, since a database's cursor can be read nowhere else.
    """

    def blocking() -> Any:
        try:
            value = call()
            return value if inspect.isawaitable(value) else finish(value)
        except (StopIteration, SystemExit) as error:  # Neither can pass through a future as an ordinary error.
            raise ToolError(repr(error)) from None

    result = call() if inspect.iscoroutinefunction(call) else await in_own_thread(blocking)
    return finish(await result) if inspect.isawaitable(result) else result
