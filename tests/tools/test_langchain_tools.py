"""Tools as people write them for LangChain and LangGraph."""

import textwrap

import pytest

from deskgraph.replay.rerun import verify

from support.model import calls

HEAD = """
import sqlite3
from typing import Annotated
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.types import Command
"""


def add_tool(desk, source):
    desk.edit("tools.py", "\nHERE", f"{HEAD}{textwrap.dedent(source)}\nHERE")
    desk.edit("agents/billing.md", "tools: [", "tools: [mine, ")


@pytest.mark.parametrize("decorator", ["", "@tool\n", "@tool\nasync "], ids=["function", "sync tool", "async tool"])
@pytest.mark.parametrize(
    ("parameters", "returned", "read"),
    [
        ("call: Annotated[str, InjectedToolCallId]", "len(call)", "9"),
        ("state: Annotated[dict, InjectedState]", "[m.type for m in state['messages']]", '["human", "ai"]'),
        ("who: Annotated[str, InjectedState('customer_id')]", "who", "K1"),
        ("config: RunnableConfig", "config['configurable']['thread_id']", "t"),
        ("runtime: ToolRuntime", "runtime.state['messages'][0].text", "Look it up"),
        ("region: Annotated[str, InjectedToolArg] = 'EU'", "region", "EU"),
        ("", "sqlite3.connect(':memory:').execute('select 1 as n')", '[{"n": 1}]'),
    ],
)
async def test_injected_parameters_are_hidden_and_filled(start, desk, model, decorator, parameters, returned, read):
    add_tool(desk, f'{decorator}def mine({parameters}):\n    """Mine."""\n    return {returned}')
    model.script(calls("mine"))
    await (await start()).chat("t", "Look it up", customer_id="K1")
    assert model.seen[0].tools["mine"]["properties"] == {} and model.seen[1].last == read


@pytest.mark.parametrize(
    "running", ["def mine(): return _inner.invoke", "async def mine(): return await _inner.ainvoke"]
)
async def test_a_graph_inside_a_tool_knows_nothing_of_the_desks(start, desk, model, running):
    source = f"""
        def _count(state): return {{"messages": [("ai", f"saw {{len(state['messages'])}}")]}}
        _inner = StateGraph(MessagesState).add_node(_count).add_edge(START, "_count").compile()
        {running}({{"messages": [("user", "Hi")]}})
        mine.__doc__ = "Mine."
    """
    add_tool(desk, source)
    service = await start()
    await service.chat("t", "Hello")
    model.script(calls("mine"))
    await service.chat("t", "Look it up")
    assert "saw 1" in model.seen[-1].last


async def test_a_command_gives_a_result_keeps_state_and_transfers(start, desk, model):
    source = '''
        @tool
        def mine(runtime: ToolRuntime) -> Command:
            """Mine."""
            count = runtime.state.get("count", 0) + 1
            said = ToolMessage(f"Call {count}", tool_call_id=runtime.tool_call_id)
            update = {"messages": [*runtime.state["messages"], said], "count": count}
            return Command(update=update, goto="tech" if count == 2 else (), graph=Command.PARENT)
    '''
    add_tool(desk, source)
    service = await start()
    for owner in ("billing", "tech"):
        model.script(calls("mine"))
        assert (await service.chat("t", "Go")).owner == owner
    assert model.seen[-1].results == ["Call 1", "Call 2"] and not (await verify(service, "t")).differences


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def mine(*order_ids: str): 'Mine.'", "mine takes *order_ids"),
        ("@tool\ndef mine(*order_ids: str): 'Mine.'", "mine takes *order_ids"),
        ("@tool\ndef mine(store: Annotated[object, InjectedStore()]): 'Mine.'", 'mine needs "store"'),
    ],
)
def test_check_names_what_cannot_work_and_the_desk_still_runs(desk, model, cli, source, said):
    add_tool(desk, source)
    checked = cli("check")
    assert checked.code == 2 and said in checked.err
    assert cli("chat", "Hello").code == 0
