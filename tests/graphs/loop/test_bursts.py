"""A customer who writes again before the desk has answered."""

import threading

import pytest

from deskgraph.evaluation.saving import case_of
from deskgraph.replay import rerun
from deskgraph.service.customers import Incoming

from support.model import Line, calls, says
from support.rules import ask_for_credit, credited, give_rules, verifies
from support.running import crash, until

CREDIT = ("add_credit", {"amount": 20})


async def overlap(service, model, first_reply, *texts):
    """Send the later texts while the model is writing its reply to the first. Returns every answer."""
    first_reply.wait = threading.Event()
    model.lines.insert(0, first_reply)
    asked_before = len(model.seen)
    accepted = [await service.accept(Incoming("t", texts[0], customer_id="K1"))]
    await until(lambda: len(model.seen) > asked_before)
    accepted += [await service.accept(Incoming("t", text)) for text in texts[1:]]
    first_reply.wait.set()
    return [await service.answer(one) for one in accepted]


@pytest.fixture
async def merging(start, desk, model):
    desk.set("merge_bursts = true")
    return await start()


@pytest.mark.both_databases
async def test_a_write_that_is_taken_back_does_not_start(service, desk, model):
    first, second = await overlap(service, model, Line(calls=(CREDIT,)), "Credit me", "No, don't!")
    assert not credited(desk) and model.seen[-1].last.endswith("No, don't!") and len(model.seen) == 2
    assert (first.owner, first.status, first.text) == ("billing", "open", service.desk.settings.notices.overtaken)
    assert second.text == "Is there more?" and await verifies(service)
    assert (await rerun.ask_again(service, "t", run_reads=False)).skipped == 1


async def test_a_write_that_is_still_wanted_runs_once_the_model_has_read_on(service, desk, model):
    model.script(Line(calls=(CREDIT,)))
    await overlap(service, model, Line(calls=(CREDIT,)), "Credit me", "Please hurry")
    assert credited(desk) == [20] and await verifies(service)


async def test_a_transfer_beside_an_overtaken_write_still_happens(service, desk, model):
    first, second = await overlap(service, model, Line(calls=(CREDIT, ("transfer_to_tech", {}))), "Both", "Wait")
    assert first.owner == second.owner == "tech" and len(model.seen) == 2 and await verifies(service)


async def test_a_specialists_write_gives_way_too(start, desk, model):
    desk.set('topology = "supervisor"')
    service = await start()
    model.script(Line(calls=(CREDIT,)))
    await overlap(service, model, calls("ask_billing_agent", {"task": "Credit"}), "Credit me", "No!")
    assert not credited(desk) and len(model.seen) == 3 and await verifies(service)


async def test_a_yes_that_is_taken_back_at_once_does_not_run(start, desk, model):
    give_rules(desk)
    desk.edit("tools.py", "    if amount > 1000", '    _note("may_credit")\n    if amount > 1000')
    service = await start()
    await ask_for_credit(service, model, 20)
    with desk.holding():
        await service.accept(Incoming("t", "yes"))
        await until(lambda: len(desk.ran("may_credit")) == 2)
        taken_back = await service.accept(Incoming("t", "No, wait"))
    assert (await service.answer(taken_back)).replies and not credited(desk) and await verifies(service)


async def test_a_write_that_had_started_before_a_crash_is_finished_whatever_has_come_since(service, start, desk, model):
    model.script(Line(calls=(CREDIT,)))
    with desk.holding():
        await service.accept(Incoming("t", "Credit me"))
        await until(lambda: credited(desk))
        late = await service.accept(Incoming("t", "No!"))
        await crash(service)
    again = await start()
    assert (await again.answer(late)).status == "open" and "Added 20.00." in model.seen[-1].text


async def test_without_the_setting_each_message_gets_its_own_reply(service, model):
    answers = await overlap(service, model, says("One."), "Hello", "It leaks")
    assert [answer.text for answer in answers] == ["One.", "Is there more?"]


@pytest.mark.both_databases
async def test_a_burst_gets_one_reply_and_the_dropped_one_is_forgotten(merging, start, desk, model):
    answers = await overlap(merging, model, says("Too soon."), "Hello", "my kettle", "leaks")
    assert [(answer.owner, answer.text) for answer in answers] == [("billing", "")] * 2 + [
        ("billing", "Is there more?")
    ]
    assert len(model.seen) == 2 and "Too soon" not in model.seen[-1].text
    assert all(text in model.seen[-1].last for text in ("Hello", "my kettle", "leaks"))
    assert "Hello\n\n      my kettle" in await case_of(merging, "t")
    desk.set("merge_bursts = false")
    assert await verifies(await start())


async def test_a_message_that_comes_after_a_reply_does_not_join_the_turn(merging, desk, model):
    model.script(calls("list_prices", text="Let me look."), says("Two kettles."))
    with desk.holding():
        first = await merging.accept(Incoming("t", "Prices?"))
        await until(lambda: desk.ran("list_prices"))
        second = await merging.accept(Incoming("t", "Thanks"))
    assert (await merging.answer(first)).text == "Let me look.\n\nTwo kettles."
    assert (await merging.answer(second)).replies and await verifies(merging)


async def test_a_python_agent_that_writes_does_not_start_on_half_a_request(start, desk, model):
    source = (
        'description = "Parcels."\n\ndef agent(state):\n    return {"messages": [("ai", state["messages"][-1].text)]}'
    )
    desk.write("agents/parcels.py", source)
    service = await start()
    _, second = await overlap(service, model, calls("transfer_to_parcels"), "Send it", "not yet")
    assert second.text == "not yet" and sum(step.kind == "tool_start" for step in await service.steps("t")) == 1
    assert await verifies(service)
