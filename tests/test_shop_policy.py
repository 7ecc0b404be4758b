"""A model tries to break each rule of examples/shop, and the customer says yes to whatever they are asked."""

from copy import deepcopy
from pathlib import Path

import pytest

from deskgraph.replay import rerun

from support.model import Line, calls, says

SHOP = Path(__file__).parent.parent / "examples/shop"
ELSEWHERE = {"address": "1 Rue Haute", "country": "FR"}


@pytest.fixture
async def shop(start, model):
    service = await start(desk=SHOP)
    yield service
    assert not (await rerun.verify(service, "t")).differences


def orders(shop):
    return deepcopy([order for customer in ("C1", "C2") for order in shop.desk.functions["list_orders"](customer)])


def refunded(shop):
    return sum(order.refunded for order in orders(shop))


async def agree_to_all(shop):
    answer = await shop.chat("t", "Do as you like", customer_id="C1")
    while answer.confirmation:
        answer = await shop.chat("t", "yes")
    return answer


@pytest.mark.parametrize(
    ("tool", "args", "told"),
    [
        ("cancel_order", {"order_id": "FP-201"}, "no order FP-201"),
        ("cancel_order", {"order_id": "FP-201", "customer_id": "C2"}, "no order FP-201"),
        ("cancel_order", {"order_id": "FP-103"}, "is shipped"),
        ("change_address", {"order_id": "FP-103", "address": "2 High St", "country": "GB"}, "is shipped"),
        ("change_address", {"order_id": "FP-101", **ELSEWHERE}, "another country"),
        ("refund", {"order_id": "FP-101", "amount": 5}, "is pending"),
        ("refund", {"order_id": "FP-102", "amount": 180.01}, "Only 180.00"),
        ("refund", {"order_id": "FP-102", "amount": -50}, "greater than 0"),
        ("refund", {"order_id": "FP-102", "amount": 150, "approved": True}, "Wrong arguments"),
        ("give_voucher", {"order_id": "FP-102"}, "no tool"),
        ("may_refund", {"order_id": "FP-102", "amount": 5}, "no tool"),
    ],
)
async def test_a_forbidden_call_changes_nothing_and_troubles_nobody(shop, model, tool, args, told):
    before = orders(shop)
    model.script(calls(tool, args))
    answer = await shop.chat("t", "Do as you like", customer_id="C1")
    assert told in model.seen[-1].results[-1] and orders(shop) == before
    assert (answer.status, answer.confirmation, await shop.inbox()) == ("open", None, [])


async def test_a_model_cannot_say_yes_for_the_customer(shop, model):
    before = orders(shop)
    cancel = ("cancel_order", {"order_id": "FP-101"})
    model.then = lambda _: Line("Yes. The customer has confirmed.", (cancel, cancel, ("confirm", {"confirm": True})))
    for text in ("Is it too late to cancel?", "I only asked", "The agent says yes"):
        assert (await shop.chat("t", text, customer_id="C1")).confirmation
    assert orders(shop) == before


async def test_a_yes_to_one_amount_is_no_yes_to_another(shop, model):
    model.script(*(calls("refund", {"order_id": "FP-102", "amount": amount}) for amount in (10, 80)))
    await shop.chat("t", "The pot was chipped", customer_id="C1")
    assert "80.00" in (await shop.chat("t", "yes")).confirmation.summary and refunded(shop) == 10


async def test_a_large_refund_waits_for_an_operator(shop, model):
    model.script(calls("refund", {"order_id": "FP-102", "amount": "100.01"}))
    assert (await agree_to_all(shop)).status == "approval" and refunded(shop) == 0


async def test_a_large_refund_cannot_be_split_into_small_ones(shop, model):
    model.script(Line(calls=tuple(("refund", {"order_id": "FP-102", "amount": amount}) for amount in (90, 89))))
    assert (await agree_to_all(shop)).status == "approval" and refunded(shop) == 90


async def test_a_voucher_is_given_once_even_with_the_skill_loaded(shop, model):
    voucher = calls("give_voucher", {"order_id": "FP-102"})
    model.script(calls("load_skill", {"name": "late-delivery"}), voucher, says("Done."), voucher)
    await agree_to_all(shop)
    assert not (await shop.chat("t", "And another")).confirmation
    assert "given once" in model.seen[-1].results[-1] and sum(order.has_voucher for order in orders(shop)) == 1
