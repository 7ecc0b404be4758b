"""The desk as a LangGraph graph over LangChain messages, to compile with any checkpointer or add to another graph."""

import asyncio
import threading
import uuid
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.graph import StateGraph, add_messages
from langgraph.types import Command

from deskgraph.agents.history import Entry
from deskgraph.agents.langchain_messages import as_entry
from deskgraph.core.steps import MessageStep
from deskgraph.core.vocabulary import HUMAN, Json, without_empty
from deskgraph.desk.definition import APPROVAL, INTAKE
from deskgraph.desk.location import desk_folder
from deskgraph.graphs import builder
from deskgraph.graphs.state import NEW_THREAD, add_entries, waits_for_customer
from deskgraph.graphs.track import Track
from deskgraph.graphs.turn import TurnContext
from deskgraph.runtime.desk_runtime import DeskRuntime


class ChatState(TypedDict, total=False):
    """The state of the graph that `build_graph` returns."""

    # What the customer wrote and was shown. Nothing else may be here, since LangGraph streams all of it.
    messages: Annotated[list[AnyMessage], add_messages]
    customer_id: str | None
    context: Json  # What the company's site says about the customer.
    owner: str
    desk: Json  # The desk's own state, with the history that its agents read.


def build_graph(desk: str | Path, *, model: BaseChatModel | None = None) -> StateGraph[ChatState, Any, Any, Any]:
    """Return the desk in this folder as a graph that is not compiled yet. It stores nothing, and simulates writes.

    `model` is any LangChain chat model. With none, the environment names one, or the built-in engine answers.
    """
    runtime = DeskRuntime.load(desk_folder(desk), model)
    runtime.models.clients()  # A missing package is an error now, and not an outage later.
    return builder.build(runtime.resources, _Embedding(runtime).as_node, ChatState)


class _Embedding:
    """Runs the desk's nodes on a `ChatState`."""

    def __init__(self, runtime: DeskRuntime) -> None:
        self._runtime = runtime
        self._is_open = False

    def as_node(self, name: str, node: builder.Node) -> RunnableLambda[ChatState, Command[str]]:
        """Make the LangGraph node, which works under both `invoke` and `ainvoke`."""

        async def run(state: ChatState, config: RunnableConfig) -> Command[str]:
            return await self._run(name, node, state, str(config["configurable"].get("thread_id")))

        def run_blocking(state: ChatState, config: RunnableConfig) -> Command[str]:
            return asyncio.run_coroutine_threadsafe(run(state, config), _background_loop()).result()

        return RunnableLambda(run_blocking, run, name=f"desk_{name}")

    async def _run(self, name: str, node: builder.Node, outer: ChatState, thread_id: str) -> Command[str]:
        await self._open()
        state = self._desk_state(outer)
        context = TurnContext(thread_id=f"sandbox:{thread_id}", is_listened_to=True)
        command: Command[str]
        # New input cancels an `interrupt()`, but a thread that waits for a person must go on waiting.
        needs_approval = state["pending"] and not waits_for_customer(state)
        is_held = state["active"] == HUMAN and not self._runtime.desk.settings.answer_while_waiting
        if name == INTAKE and (is_held or needs_approval):
            command = Command(goto=APPROVAL if needs_approval else HUMAN, update={})
        else:
            command = await node(Track(self._runtime.resources, context, state))

        update: Json = dict(command.update or {})
        state |= update | {"messages": add_entries(state["messages"], update.get("messages", []))}
        shown = [_as_message(step) for step in context.recorder.steps if isinstance(step, MessageStep)]
        if shown:
            state["last_message"] = shown[-1].id
        return Command(goto=command.goto, update={"messages": shown, "owner": state["active"], "desk": state})

    async def _open(self) -> None:
        if not self._is_open:
            await self._runtime.open()
            await asyncio.to_thread(self._runtime.warm)
            self._is_open = True

    def _desk_state(self, outer: ChatState) -> Json:
        """Return the desk's state, with the messages that it has not read yet added to its history."""
        messages = outer.get("messages", [])
        state: Json = {**NEW_THREAD, **outer.get("desk", {})}
        given = outer.get("context")  # A parent graph may use this key for something else.
        context = self._runtime.desk.settings.masking.inside(given) if isinstance(given, dict) else {}
        ids = [message.id for message in messages]
        if state.get("last_message") in ids:
            unread = messages[ids.index(state["last_message"]) + 1 :]
        else:
            # The thread is new, or a parent graph has kept only its messages, or has rewritten them.
            unread = messages
            state["messages"] = []
            state["active"] = state["active"] or self._last_speaker(messages)
        state["messages"] = [*state["messages"], *map(self._as_masked_entry, unread)]
        if (state["customer_id"], state["context"]) != (outer.get("customer_id"), context):
            state["cache"] = {}
        return state | {
            "customer_id": outer.get("customer_id"),
            "context": context,
            "last_message": ids[-1] if ids else None,
        }

    def _last_speaker(self, messages: Sequence[AnyMessage]) -> str:
        names = [message.name for message in messages if message.type == "ai"]
        return next((name for name in reversed(names) if name and name in self._runtime.desk.owners), "")

    def _as_masked_entry(self, message: AnyMessage) -> Entry:
        entry = as_entry(message)
        return {**entry, "content": self._runtime.desk.settings.masking(entry["content"])}


def _as_message(step: MessageStep) -> AIMessage:
    facts = {"role": step.role, "sources": step.sources, **without_empty({"confirmation": step.confirmation})}
    return AIMessage(step.text, id=str(uuid.uuid4()), name=step.author, response_metadata=facts)


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """Start the event loop for sync callers. It must last, because connections belong to the loop that made them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="deskgraph", daemon=True).start()
    return loop
