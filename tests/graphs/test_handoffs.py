import os
from itertools import pairwise

import pytest

from deskgraph.service.customers import Incoming

from support.model import Line, calls, says


def bounce(request):
    return calls("transfer_to_tech" if request.agent == "billing" else "transfer_to_billing")


async def test_the_new_owner_sees_the_history_is_told_why_and_keeps_the_thread(service, model):
    model.script(calls("list_orders"), says("You have ORD-1001."))
    await service.chat("t", "My orders?", customer_id="K1")
    model.script(calls("transfer_to_tech", {"reason": "It leaks"}), says("Let me look."))
    answer = await service.chat("t", "It leaks")

    assert [(move.from_, move.to, move.reason) for move in answer.handoffs] == [("billing", "tech", "It leaks")]
    assert "ORD-1001" in model.seen[-1].text
    assert "It leaks" in model.seen[-1].last and "now yours" in model.seen[-1].last
    assert (await service.chat("t", "Thanks")).replies[0].author == "tech"


async def test_text_beside_a_transfer_is_a_reply_and_tools_beside_it_run(service, model, desk):
    beside = (("transfer_to_tech", {}), ("transfer_to_human", {}), ("list_prices", {}))
    model.script(Line("Prices first.", beside), says("Now the fault."))
    answer = await service.chat("t", "Two things")
    assert [(reply.author, reply.text) for reply in answer.replies] == [
        ("billing", "Prices first."),
        ("tech", "Now the fault."),
    ]
    assert desk.ran("list_prices") and "first transfer" in model.seen[-1].text


async def test_ping_pong_goes_to_a_person_with_a_brief_and_one_notice(service, model):
    model.then = bounce
    answer = await service.chat("t", "Something odd", customer_id="K1")
    assert (answer.owner, answer.status, len(answer.handoffs)) == ("human", "waiting", 2)
    assert [reply.role for reply in answer.replies] == ["notice"]

    escalation = (await service.thread("t")).escalation
    assert escalation.reason == "handoff_limit"
    assert all(part in escalation.brief for part in ["customer K1", "Something odd", "passed it to tech", "Why:"])
    assert (await service.chat("t", "Hello?")).replies == () and len(model.seen) == 3


async def test_the_handoff_counter_starts_again_with_each_turn(service, model):
    for target in ["tech", "billing"] * 2:
        model.script(calls(f"transfer_to_{target}"), says("Mine."))
        assert (await service.chat("t", "Another thing")).owner == target


async def test_an_agent_that_only_calls_tools_is_stopped_at_the_cap(start, desk, model):
    desk.set("max_steps = 4")
    model.then = lambda _: calls("list_prices")
    service = await start()
    await service.chat("t", "Prices?")
    assert (await service.thread("t")).escalation.reason == "step_limit" and len(model.seen) == 4


async def test_the_button_for_a_person_asks_no_model(service, model):
    answer = await service.answer(await service.accept(Incoming("t", "A person, please", human=True)))
    assert answer.status == "waiting" and not model.seen
    await service.claim("t", "ana")
    await service.release("t", "ana")
    assert (await service.chat("t", "Back again")).status == "open"


async def test_an_agent_may_have_its_own_model_and_fewer_handoffs(start, desk, model):
    desk.edit("agents/tech.md", "tools:", "model: bigger\nhandoffs: []\ntools:")
    model.script(calls("transfer_to_tech"))
    await (await start()).chat("t", "It leaks")
    assert [request["model"] for request in model.seen] == ["scripted", "bigger"]
    assert "transfer_to_billing" not in model.seen[1].tools and "transfer_to_human" in model.seen[1].tools


@pytest.mark.parametrize("name", ["messages", "notes", "2nd-line"])
@pytest.mark.both_databases
async def test_an_agent_may_have_any_name(start, desk, model, name):
    desk.write(f"agents/{name}.md", "---\ndescription: More.\n---\nHelp.")
    model.script(calls(f"transfer_to_{name}"))
    assert (await (await start()).chat("t", "Hello")).owner == name


async def test_a_thread_whose_owner_was_removed_goes_to_the_default_agent(start, desk, model):
    model.script(calls("transfer_to_tech"))
    await (await start()).chat("t", "It leaks")
    (desk.path / "agents/tech.md").unlink()
    assert (await (await start()).chat("t", "Still leaks")).owner == "billing"


async def test_a_sure_router_saves_the_transfer_and_counts_toward_the_cap(start, desk, model):
    faults = [f"the kettle {fault}" for fault in ("leaks water", "leaks at the lid", "leaks badly", "is leaking")]
    money = [f"refund {what}" for what in ("my order", "my payment", "the charge", "my money")]
    rows = [
        f"{text} {n},{team}" for team, texts in [("tech", faults), ("billing", money)] for text in texts for n in "ab"
    ]
    desk.write("examples.csv", "\n".join(["text,team", *rows]))
    desk.set("route_confidence = 0.6", "max_handoffs = 1")
    service = await start()

    answer = await service.chat("sure", "the kettle leaks water")
    assert (answer.owner, [request.agent for request in model.seen]) == ("tech", ["tech"])
    assert "now yours" in model.seen[0].last and len(answer.handoffs) == 1

    model.script(calls("transfer_to_billing"))
    await service.chat("capped", "the kettle leaks water")
    assert (await service.thread("capped")).escalation.reason == "handoff_limit"


@pytest.mark.both_databases
async def test_calls_tokens_and_cost_are_counted_by_agent(start, desk, model):
    desk.set("[prices.scripted]\ninput = 2\noutput = 10")
    cached = {"prompt_tokens": 1000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 900}}
    model.script(calls("list_prices"), calls("transfer_to_tech"))
    model.script(Line(body={"choices": [{"message": {"content": "Hi."}}], "usage": cached}))
    service = await start()
    await service.chat("t", "Hello")
    usage = (await service.thread("t")).usage
    assert (usage["billing"].calls, usage["billing"].input_tokens, usage["billing"].cost) == (2, 100, 0.0003)
    assert usage["tech"].cached_tokens == 900


async def test_most_prompts_of_a_long_thread_start_with_the_whole_of_the_one_before(start, model):
    os.environ["LLM_EXTRA_BODY"] = '{"temperature": 0}'
    service = await start()
    for number in range(50):
        await service.chat("t", f"Point {number}." if number else "I am Sam, sam@example.com")
    prompts = [request["messages"] for request in model.seen]
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(prompts)) <= 3
    assert all(f"Point {number}." in model.seen[-1].text for number in range(35, 50))
    assert "sam@example.com" in model.seen[-1].text and "Point 3." not in model.seen[-1].text
    assert model.seen[0]["temperature"] == 0
