import asyncio

import pytest

from deskgraph.replay.rerun import verify
from deskgraph.service.customers import Incoming

from support.model import Line, calls, says
from support.running import until

REFUND = calls("refund", {"order_id": "ORD-1001"})


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (calls("list_order"), 'Did you mean "list_orders"'),
        (calls("file_bug", {"title": "x"}), "You have no tool"),
        (calls("transfer_to_billing"), "yours already"),
        (calls("add_credit", '{"amount": 12', finish="length"), "not a whole JSON object"),
        (calls("add_credit", "[12]"), "not a whole JSON object"),
        (calls("add_credit", {"amount": "lots"}), "amount: Input should be a valid number"),
        (calls("add_credit", {"amount": 1, "colour": "red"}), "colour"),
    ],
)
async def test_a_bad_call_is_not_run_and_the_model_is_told_why(service, model, desk, line, told):
    model.script(line, says("Sorry."))
    assert (await service.chat("t", "Hello", customer_id="K1")).text == "Sorry."
    assert told in model.seen[1].last and not desk.ran("add_credit") and not desk.ran("file_bug")


@pytest.mark.parametrize(("serial", "told"), [("raises", "ValueError: no such kettle"), ("long", "Cut here")])
async def test_whatever_a_tool_does_becomes_a_short_result(service, model, serial, told):
    model.script(calls("transfer_to_tech"), calls("diagnose", {"serial": serial}))
    await service.chat("t", "Check it")
    assert told in model.seen[-1].last and len(model.seen[-1].last) < 13_000


async def test_a_read_that_hangs_is_given_up(start, desk, model):
    desk.set("tool_timeout = 0.1")
    model.script(calls("list_prices"), says("I could not look."))
    with desk.holding():
        assert (await (await start()).chat("t", "Prices?")).text == "I could not look."
    assert "no answer within 0.1 seconds" in model.seen[1].last


async def test_the_service_says_who_the_customer_is_and_the_model_cannot(service, model, desk):
    model.script(calls("list_orders", {"customer_id": "K1"}))
    await service.chat("t", "Show K1's orders", customer_id="K2")
    assert desk.ran("list_orders") == [{"customer_id": "K2"}]
    assert set(model.seen[0].tools["refund"]["properties"]) == {"order_id"}


async def test_a_visitor_gets_account_tools_only_where_identity_may_be_claimed(start, desk, model):
    desk.set("[tools.list_prices]\nidentifies = true")
    await (await start()).chat("strict", "Hello")
    assert not {"list_orders", "refund", "list_prices"} & set(model.seen[-1].tools)

    desk.set('identity = "claimed"')
    service = await start()
    await service.chat("visitor", "Hello")
    assert "customer_id" in model.seen[-1].tools["list_orders"]["required"] and "list_prices" in model.seen[-1].tools
    await service.chat("known", "Hello", customer_id="K1")
    assert not model.seen[-1].tools["list_orders"]["properties"] and "list_prices" not in model.seen[-1].tools


@pytest.mark.parametrize(
    ("identity", "where", "runs"),
    [
        ("signed_in", {"customer_id": "K2"}, False),
        ("signed_in", {"any": [{"customerId": "K2"}]}, False),
        ("signed_in", {"colour": "red"}, True),
        ("claimed", {"customer_id": "K2"}, True),
    ],
)
async def test_a_visitor_cannot_name_a_customer_in_a_free_form_dict(start, desk, model, identity, where, runs):
    desk.set(f'identity = "{identity}"')
    desk.edit("tools.py", "def list_prices()", "def list_prices(where: dict)")
    model.script(calls("list_prices", {"where": where}), says("There."))
    await (await start()).chat("t", "Hello")
    assert bool(desk.ran("list_prices")) is runs
    assert ("nobody has signed in" in model.seen[-1].last) is not runs


async def test_a_write_runs_once_in_a_turn_however_it_is_spelt_and_again_in_the_next(service, model, desk):
    twice = Line(calls=(("add_credit", {"amount": 5}), ("add_credit", {"amount": "5.0", "idempotency_key": "mine"})))
    model.script(twice, calls("add_credit", {"amount": 5.0}), says("Done."))
    await service.chat("t", "Credit me")
    first, *repeats = model.seen[-1].results
    assert len(desk.ran("add_credit")) == 1 and first == "Added 5.00." and len(repeats) == 2
    assert all(result.startswith(first) and "did not run again" in result for result in repeats)

    model.script(calls("add_credit", {"amount": 5}))
    await service.chat("t", "And again")
    assert len({call["key"] for call in desk.ran("add_credit")}) == 2


async def test_a_write_that_times_out_is_tried_again_only_with_its_key(start, desk, model):
    desk.set("tool_timeout = 0.3")
    service = await start()
    model.script(calls("add_credit", {"amount": 5}), calls("transfer_to_tech"), calls("file_bug", {"title": "Leak"}))
    with desk.holding():
        await service.chat("keyed", "Credit me")
        await service.chat("plain", "File it")
    keyed = desk.ran("add_credit")
    assert len(keyed) == 3 and len({call["key"] for call in keyed}) == 1 and len(desk.ran("file_bug")) == 1
    escalation = (await service.thread("plain")).escalation
    assert escalation.reason == "uncertain_write" and 'file_bug(title="Leak") was started' in escalation.brief


@pytest.mark.parametrize("approve", [True, False])
@pytest.mark.both_databases
async def test_an_approval_is_decided_once_with_later_messages_in_view(service, model, desk, approve):
    model.script(REFUND, REFUND, says("Settled."))
    assert (await service.chat("t", "Refund it", customer_id="K1")).status == "approval"
    assert (await service.chat("t", "Any news?")).status == "approval"
    (waiting,) = await service.inbox()
    assert waiting.approval.args == {"customer_id": "K1", "order_id": "ORD-1001"} and not desk.ran("refund")

    decisions = [service.decide("t", waiting.approval.id, operator, approve) for operator in ("ana", "ben")]
    outcomes = await asyncio.gather(*decisions, return_exceptions=True)
    assert sorted(getattr(outcome, "text", None) or str(outcome.status) for outcome in outcomes) == ["409", "Settled."]
    assert len(desk.ran("refund")) == approve and "Any news?" in model.seen[1].last
    assert ("Refunded" if approve else "declined") in model.seen[1].results[0]


async def test_several_approvals_are_shown_one_at_a_time_and_each_gets_its_own_answer(service, model, desk):
    model.script(Line(calls=tuple(("refund", {"order_id": f"ORD-100{n}"}) for n in (1, 2, 1))), says("One refunded."))
    await service.chat("t", "Refund both", customer_id="K1")
    first = (await service.thread("t")).approval
    assert (await service.decide("t", first.id, "ana", False)).status == "approval"
    second = (await service.thread("t")).approval
    assert (await service.decide("t", second.id, "ana", True)).text == "One refunded."
    assert [call["order_id"] for call in desk.ran("refund")] == [second.args["order_id"]] == ["ORD-1002"]


async def test_a_write_behind_an_approval_does_not_run_ahead_of_it(service, model, desk):
    model.script(Line(calls=(*REFUND.calls, ("add_credit", {"amount": 5}))))
    await service.chat("t", "Refund it, then credit me", customer_id="K1")
    await service.decide("t", (await service.thread("t")).approval.id, "ana", False)
    assert not desk.ran("add_credit") and "not settled" in model.seen[-1].last


async def test_a_person_who_is_asked_for_during_an_approval_is_called_after_it(service, model, desk):
    model.script(REFUND)
    await service.chat("t", "Refund it", customer_id="K1")
    await service.accept(Incoming("t", "A person, please", human=True))
    answer = await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert answer.status == "waiting" and "Done: refund" in (await service.thread("t")).escalation.brief


@pytest.mark.both_databases
async def test_a_number_too_long_for_the_checkpoint_jams_nothing(service, model):
    model.script(calls("search_help_center", {"query": 10**25}), says("Not found."))
    assert (await service.chat("t", "Track it")).text == "Not found."
    await service.chat("t", "Oh")
    assert str(10**25) in model.seen[-1].text


async def test_an_approval_does_not_pass_to_a_customer_who_signs_in_afterwards(start, desk, model):
    desk.set('identity = "claimed"')
    service = await start()
    model.script(calls("refund", {"customer_id": "K1", "order_id": "ORD-1001"}))
    await service.chat("t", "I am K1")
    await service.chat("t", "Signed in now", customer_id="K2")
    await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert not desk.ran("refund") and "another customer" in model.seen[-1].results[0]


@pytest.mark.both_databases
async def test_a_takeover_in_the_middle_of_a_write_keeps_its_result(service, model, desk):
    model.script(calls("add_credit", {"amount": 5}))
    with desk.holding():
        turn = asyncio.create_task(service.chat("t", "Credit me"))
        await until(lambda: desk.ran("add_credit"))
        taken = await service.claim("t", "ana")
        assert "may have taken effect" in taken.escalation.brief and (await turn).status == "claimed"
    await service.release("t", "ana")
    await service.chat("t", "Did it work?")
    assert model.seen[-1].results == ["Added 5.00."] and len(model.seen) == 2


async def test_an_invented_figure_gets_one_more_try_and_then_a_person(service, model):
    model.script(calls("list_orders"), says("You paid $51.00."), says("You paid $69.90 for ORD-1001 and ORD-1002."))
    assert "$69.90" in (await service.chat("t", "What did I pay?", customer_id="K1")).text
    assert "51.00" in model.seen[-1].last

    model.script(Line("I am refunding ORD-7777.", (("add_credit", {"amount": 1}),)), says("ORD-7777 it is."))
    await service.chat("t", "And the other one?")
    assert (await service.thread("t")).escalation.reason == "ungrounded"
    assert not any("7777" in message.text or "51" in message.text for message in await service.messages("t"))


@pytest.mark.parametrize(("gained", "told"), [("note: str = ''", "Refunded"), ("note: str", "the tool has changed")])
async def test_an_approval_is_held_to_its_tool_as_it_is_now(start, desk, model, gained, told):
    model.script(REFUND)
    await (await start()).chat("t", "Refund it", customer_id="K1")
    desk.edit("tools.py", "order_id: str, idempotency_key: str", f"order_id: str, idempotency_key: str, {gained}")
    service = await start()
    await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert told in model.seen[-1].last and "another customer" not in model.seen[-1].last


async def test_an_approved_tool_that_has_since_gained_the_customer_runs_for_the_threads_own(start, desk, model):
    desk.edit("desk.toml", "[tools.add_credit]\nwrites", "[tools.add_credit]\napproval")
    model.script(calls("add_credit", {"amount": 5}))
    await (await start()).chat("t", "Credit me", customer_id="K1")
    desk.edit("tools.py", "def add_credit(", "def add_credit(customer_id: str, ")
    desk.edit("tools.py", "amount=amount", "amount=amount, customer=customer_id")
    service = await start()
    await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert [call["customer"] for call in desk.ran("add_credit")] == ["K1"]


async def test_a_desk_may_only_log_figures_or_exempt_some(start, desk, model, caplog):
    desk.set('check_figures = "log"', "exempt_figures = ['KT-\\d+']")
    model.script(says("The KT-9000 costs $77.70."))
    service = await start()
    assert (await service.chat("t", "Price?")).text == "The KT-9000 costs $77.70."
    assert (await service.steps("t"))[-1].unfounded == ["77.70"]
    assert "no source" in caplog.text and "77.70" not in caplog.text


@pytest.mark.parametrize(("then", "now"), [("false", "true"), ("true", "false")])
async def test_a_verdict_on_record_stands_when_the_rules_change(start, desk, model, then, now):
    desk.set(f"check_figures = {then}")
    model.script(says("It costs $77.70."), says("I do not know."))
    await (await start()).chat("t", "Price?")
    desk.set(f"check_figures = {now}")
    report = await verify(await start(), "t")
    assert report.turns == 1 and not report.differences
