"""Agents who consult others, who consult others in turn."""

import asyncio
import json

import pytest

from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk
from deskgraph.evaluation.saving import case_of

from support.model import Line, calls, says
from support.prompts import as_sent, stored_prompts
from support.rules import verifies
from support.teams import add_agent, give, play

ASK_BILLING = calls("ask_billing_agent", {"task": "Look into it."})
ASK_TECH = calls("ask_tech_agent", {"task": "Is it faulty?"})
ASK_STORES = calls("ask_stores_agent", {"task": "What does it cost?"})


@pytest.fixture
def three_deep(desk):
    give(desk, "billing", consults="tech")
    give(desk, "tech", consults="Stores")
    add_agent(desk, "stores", "tools: [list_orders, list_prices, refund]")


@pytest.mark.both_databases
async def test_a_figure_keeps_its_source_on_the_way_up_and_the_thread_keeps_its_owner(three_deep, start, model):
    cost = says("It cost $49.90.")
    play(model, billing=[ASK_TECH, cost], tech=[ASK_STORES, cost], stores=[calls("list_orders"), says("DEEP 49.90")])
    service = await start()
    answer = await service.chat("t", "SECRET question", customer_id="K1")
    assert (answer.owner, answer.text, answer.handoffs) == ("billing", "It cost $49.90.", ())
    assert "DEEP" not in model.seen[-1].text
    assert not any("SECRET" in request.text for request in model.seen if request.agent != "billing")
    assert {agent: used.calls for agent, used in (await service.thread("t")).usage.items()} == dict.fromkeys(
        ["billing", "tech", "stores"], 2
    )
    assert await stored_prompts(service, "t") == [as_sent(request) for request in model.seen]
    assert await verifies(service)


async def test_every_level_spends_from_the_turns_one_budget(three_deep, start, desk, model):
    desk.set("max_steps = 7")
    play(model, billing=[ASK_TECH], tech=[ASK_STORES], stores=[calls("list_prices")])
    service = await start()
    await service.chat("t", "Hello")
    assert (await service.thread("t")).escalation.reason == "step_limit" and len(model.seen) == 7


async def test_one_who_hangs_at_the_bottom_leaves_those_above_time_to_answer(three_deep, start, desk, model):
    desk.set("turn_timeout = 4")
    play(
        model, billing=[ASK_TECH, says("I do not know.")], tech=[ASK_STORES, says("Nor I.")], stores=[says("x", wait=9)]
    )
    assert (await (await start()).chat("t", "Hello")).text == "I do not know."


async def test_a_refund_two_levels_down_waits_for_approval_and_runs_once(three_deep, start, desk, model):
    refund = calls("refund", {"order_id": "ORD-1001"})
    play(model, billing=[ASK_TECH, says("Done.")], tech=[ASK_STORES], stores=[refund])
    service = await start()
    assert (await service.chat("t", "Refund it", customer_id="K1")).status == "approval" and not desk.ran("refund")
    answer = await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert (answer.owner, answer.text) == ("billing", "Done.")
    assert [call["customer_id"] for call in desk.ran("refund")] == ["K1"] and await verifies(service)


async def test_nobody_is_consulted_behind_a_write_that_waits_for_approval(three_deep, start, desk, model):
    both = Line(calls=(("refund", {"order_id": "ORD-1001"}), ("ask_tech_agent", {"task": "File that it is refunded."})))
    play(model, billing=[both], tech=[calls("file_bug", {"title": "Refunded"})])
    service = await start()
    assert (await service.chat("t", "Refund it", customer_id="K1")).status == "approval"
    assert not desk.ran("file_bug") and len(model.seen) == 1 and await verifies(service)


async def test_an_owner_is_held_to_the_reviewers_of_all_below_it(three_deep, start, desk, model):
    desk.write("reviewers/safety.md", "Never name a dose.")
    add_agent(desk, "stores", "reviewer: safety")
    await (await start()).chat("t", "Hello")
    assert model.seen[0].agent == "billing" and "Never name a dose." in model.seen[1].text


async def test_a_saved_case_also_passes_where_a_lead_asks_the_specialist_itself(
    three_deep, start, desk, model, cli, tmp_path
):
    done = says("Done.")
    play(model, billing=[ASK_TECH, done], lead=[ASK_TECH, done], tech=[done])
    service = await start()
    await service.chat("t", "Hello")
    (tmp_path / "case.yaml").write_text(case := await case_of(service, "t"))
    desk.set('topology = "supervisor"')
    assert "ask_tech" not in case and (await asyncio.to_thread(cli, "eval", tmp_path / "case.yaml")).code == 0


async def test_an_agent_can_ask_only_those_that_it_consults_and_shows_them_nothing_else(three_deep, start, model):
    forked = calls("ask_tech_agent", {"task": "Hi", "fork": True})
    play(model, billing=[ASK_STORES, forked, says("Well.")], tech=[says("Fine.")])
    await (await start()).chat("t", "SECRET")
    refusal, report = model.seen[-1].results
    assert "no tool" in refusal and json.loads(report)["result"] == "Fine." and "SECRET" not in model.seen[-2].text


async def test_a_lead_is_the_top_of_the_same_hierarchy(three_deep, start, desk, model):
    desk.set('topology = "supervisor"')
    done = says("Done.")
    play(model, lead=[ASK_BILLING, done], billing=[ASK_TECH, done], tech=[ASK_STORES, done], stores=[done])
    service = await start()
    assert (await service.chat("t", "Hello")).text == "Done." and len(model.seen) == 7
    assert {("lead", "stores"), ("tech", "stores")} <= set((await service.reports.graph()).edges)


async def test_an_escalation_goes_to_the_owners_queue_whomever_it_has_asked(three_deep, start, desk, model):
    desk.set('[queues.engineers]\nagents = ["tech"]')
    play(model, billing=[ASK_TECH, calls("transfer_to_human")], tech=[says("Fine.")])
    service = await start()
    await service.chat("t", "Hello")
    assert (await service.thread("t")).queue == "general"


async def test_the_built_in_engine_uses_its_own_tools_and_passes_other_questions_down(three_deep, start, desk):
    desk.edit("agents/billing.md", "list_prices, ", "")
    desk.edit("agents/billing.md", "consults:", "handoffs: []\nconsults:")
    desk.write("agents/stores.md", "---\ndescription: Prices of the kettles.\ntools: [list_prices]\n---\n")
    service = await start()
    assert "ORD-1001" in (await service.chat("t", "Show me my orders", customer_id="K1")).text
    assert (await service.chat("t", "What are the prices of your kettles?")).owner == "billing"
    ran = [step.tool for step in await service.steps("t") if step.kind == "tool"]
    assert ran[-3:] == ["list_prices", "ask_stores_agent", "ask_tech_agent"]


@pytest.mark.parametrize(
    ("consults", "topology", "said"),
    [
        ({"a": "a"}, "handoff", "in a circle: a → a."),
        ({"a": "b", "b": "c", "c": "a"}, "handoff", "in a circle: a → b → c → a."),
        ({"a": "b", "b": "c", "c": "d", "d": "tech"}, "handoff", "3 levels, and this is more: a → b → c → d → tech."),
        ({"a": "b", "b": "c", "c": "tech"}, "supervisor", "lead → a → b → c → tech."),
        ({"a": "teck"}, "handoff", 'Did you mean "tech"'),
    ],
)
def test_a_circle_or_a_fourth_level_is_named(desk, consults, topology, said):
    desk.set(f'topology = "{topology}"')
    for name, other in consults.items():
        add_agent(desk, name, f"consults: [{other}]")
    with pytest.raises(BadInput, match=r"agents/\w\.md, line 3") as raised:
        load_desk(desk.path)
    assert said in str(raised.value)


def test_three_levels_and_two_ways_to_one_agent_are_in_order(desk):
    for name, others in {"a": "b, c", "b": "c", "c": "tech"}.items():
        add_agent(desk, name, f"consults: {others}")
    assert load_desk(desk.path).agents["a"].consults == ("b", "c")
