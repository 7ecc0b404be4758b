"""The graph that Studio shows, which has a step for each call."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from deskgraph.replay.studio_graph import compile_for_studio
from deskgraph.replay.studio_history import rebuild, studio_id

from support.model import Line, calls, says
from support.teams import add_agent, give, votes

THREAD = {"configurable": {"thread_id": studio_id("t")}}
ASKED = {"messages": [("user", "Prices, and my kettle?")]}


def studio_graph(service, saver=None):
    return compile_for_studio(service.runtime.resources).copy({"checkpointer": saver or InMemorySaver()})


async def inner_steps(graph):
    updates = graph.astream(ASKED, THREAD, stream_mode="updates", subgraphs=True)
    return [(node, update["done"][0]) async for inside, step in updates if inside for node, update in step.items()]


@pytest.fixture
async def supervised(start, desk, model):
    desk.set('topology = "supervisor"')
    first = {
        "lead": Line(calls=(("ask_billing_agent", {"task": "Prices?"}), ("ask_tech_agent", {"task": "Kettle 7?"}))),
        "billing": calls("list_prices"),
        "tech": calls("diagnose", {"serial": "7"}),
    }
    model.then = lambda request: says(f"{request.agent} is done.") if request.results else first[request.agent]
    return await start()


async def test_each_call_of_a_lead_and_its_specialists_is_one_step_and_is_made_once(supervised, desk, model):
    steps = await inner_steps(studio_graph(supervised))
    specialists = [f"{name}_{work}" for name in ("billing", "tech") for work in ("model", "tools", "model")]
    assert [node for node, _ in steps] == ["model", *specialists, "model"]
    assert [call["prompt"] for _, call in steps if "prompt" in call][1] == model.seen[1]["messages"]
    assert steps[5][1]["result"]["result"] == "7 is fine."
    assert len(model.seen) == 6 and len(desk.ran("diagnose")) == 1


async def test_a_stored_thread_shows_its_calls_and_forks_from_one_of_them(supervised, desk, model):
    await supervised.chat("t", "Prices, and my kettle?")
    saver = InMemorySaver()
    await rebuild(supervised, saver, "t")
    graph = studio_graph(supervised, saver)
    state = await graph.aget_state(THREAD)
    assert [call.get("tool") for call in state.values["work"]].count(None) == len(model.seen) == 6

    at_lead = await anext(past async for past in graph.aget_state_history(THREAD) if past.next == ("lead",))
    inside = [past async for past in graph.aget_state_history(at_lead.tasks[0].state)]
    before_last_call = next(past for past in inside if past.next == ("model",))
    model.script(says("Another ending."))
    forked = await graph.ainvoke(None, before_last_call.config)
    assert forked["messages"][-1]["content"] == "Another ending."
    assert len(model.seen) == 7 and len(desk.ran("diagnose")) == 1


async def test_a_reviewer_and_a_python_agent_have_steps_too(start, desk, model):
    desk.write("reviewers/tone.md", "Be kind.")
    desk.edit("agents/billing.md", "tools:", "reviewer: tone\ntools:")
    source = 'description = "Parcels."\nwrites = False\nagent = lambda state: {"messages": [("ai", "Leeds.")]}'
    desk.write("agents/parcels.py", source)
    model.script(calls("transfer_to_parcels", text="One moment."), says("ACCEPT"))
    steps = await inner_steps(studio_graph(await start()))
    assert [node for node, _ in steps] == ["model", "reviewer_model", "code"]
    assert "Leeds." in str(steps[-1][1]["result"])


async def test_each_level_of_a_hierarchy_and_each_speaker_has_steps_of_its_own(start, desk, model):
    give(desk, "billing", consults="tech")
    give(desk, "tech", consults="stores", tool="huddle")
    add_agent(desk, "stores")
    add_agent(desk, "risk")
    huddle = calls("huddle", {"question": "Well?", "agents": ["risk", "billing"], "choices": ["yes", "no"]})
    model.script(calls("ask_tech_agent", {"task": "A"}), calls("ask_stores_agent", {"task": "B"}), says("Fine."))
    model.script(huddle, votes("yes", 1), votes("no", 1), says("A tie."), says("Sorry."))
    nodes = [node for node, _ in await inner_steps(studio_graph(await start()))]
    assert nodes == ["model", "tech_model", "stores_model", "tech_model", "risk_model", "model", "tech_model", "model"]
    assert len(model.seen) == 8
