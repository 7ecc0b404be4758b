"""`build_graph`: the desk as a graph like any other."""

import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from deskgraph import build_graph

from support.model import calls, says

THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def graph(desk, model):
    return build_graph(desk.path).compile(checkpointer=InMemorySaver())


def asks(text):
    return {"messages": [("user", text)], "customer_id": "K1"}


def test_only_checked_replies_are_streamed_and_kept(graph, model):
    model.script(calls("list_prices"), says("It is $11.11."), calls("transfer_to_tech", text="It is $49.90."))
    streamed = [message for message, _ in graph.stream(asks("Price?"), THREAD, stream_mode="messages")]
    assert [(message.name, message.text) for message in streamed] == [
        ("billing", "It is $49.90."),
        ("tech", "Is there more?"),
    ]
    state = graph.invoke(asks("Thanks"), THREAD)
    assert [message.type for message in state["messages"]] == ["human", "ai", "ai", "human", "ai"]
    assert state["messages"][1:3] == streamed and state["owner"] == model.seen[-1].agent == "tech"
    assert model.seen[-1].text.count("Price?") == 1 and "79.0" in model.seen[-1].text


def test_it_works_on_one_event_loop_after_another(graph, model):
    for _ in range(2):
        assert asyncio.run(graph.ainvoke(asks("Hello"), THREAD))["messages"][-1].text == "Is there more?"
    assert len(model.seen) == 2


async def test_system_and_tool_messages_are_not_the_customers(graph, model):
    called = AIMessage("", tool_calls=[{"id": "call_" + "x" * 50, "name": "crm", "args": {}}])
    result = ToolMessage("Gold tier", tool_call_id=called.tool_calls[0]["id"])
    given = [SystemMessage("Delivery is $5.50."), HumanMessage("Card 4111 1111 1111 1111"), called, result]
    model.script(says("Delivery is $5.50."))
    assert (await graph.ainvoke({"messages": given}, THREAD))["messages"][-1].text == "Delivery is $5.50."
    assert model.seen[0]["messages"][1]["content"] == "[Desk] Delivery is $5.50.\n\nCard [card ending 1111]"
    assert model.seen[0].results == ["Gold tier"]


@pytest.mark.parametrize("checkpointer", [None, True])
async def test_as_a_node_of_another_graph_it_remembers_the_owner(desk, model, checkpointer):
    inner = build_graph(desk.path).compile(checkpointer=checkpointer)
    outer = StateGraph(MessagesState).add_node("support", inner).add_edge(START, "support").compile(InMemorySaver())
    model.script(calls("list_prices"), calls("transfer_to_tech"))
    await outer.ainvoke(asks("It leaks"), THREAD)
    state = await outer.ainvoke(asks("Still"), THREAD)
    assert len(state["messages"]) == 4 and model.seen[-1].agent == "tech"
    assert model.seen[-1].text.count("It leaks") == 1 and ("79.0" in model.seen[-1].text) == bool(checkpointer)


def test_it_waits_for_people_whatever_the_customer_writes_and_simulates_writes(graph, desk, model):
    model.script(calls("refund", {"order_id": "ORD-1001"}), calls("transfer_to_human"))
    assert graph.invoke(asks("Refund it"), THREAD)["__interrupt__"][0].value["tool"] == "refund"
    assert graph.invoke(asks("Hello?"), THREAD)["__interrupt__"] and len(model.seen) == 1
    assert graph.invoke(Command(resume="yes"), THREAD)["owner"] == "human"
    assert graph.invoke(asks("Anyone?"), THREAD)["__interrupt__"] and len(model.seen) == 2
    state = graph.invoke(Command(resume="I am here."), THREAD)
    assert (state["messages"][-1].text, state["owner"]) == ("I am here.", "billing")
    assert "Simulated" in model.seen[-1].text and not desk.ran("refund")


async def test_a_listener_does_not_make_langchain_complete_a_broken_call(desk, model):
    theirs = ChatOpenAI(model="m", base_url=model.url, api_key="k")
    model.script(calls("transfer_to_tech"), calls("diagnose", '{"serial": "12'))
    async for _ in build_graph(desk.path, model=theirs).compile().astream(asks("It leaks"), stream_mode="messages"):
        pass
    assert "not a whole JSON object" in model.seen[-1].last and not desk.ran("diagnose")
