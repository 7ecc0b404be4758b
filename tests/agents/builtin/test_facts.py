"""The engine takes over from a chat model in mid-turn, and learns what happened from the steps' fields."""

import pytest

from support.model import calls, fails


@pytest.fixture(autouse=True)
def engine_stands_in(desk, model):
    """Make the model fail once its script has run out, so that the engine finishes the turn."""
    desk.set('on_model_failure = "builtin"')
    model.then = lambda _: fails(400)


async def test_a_write_that_fails_with_card_declined_is_not_taken_for_an_operators_refusal(start, desk, model):
    desk.edit("tools.py", 'return f"Added {amount:.2f}."', 'raise ValueError("card declined")')
    model.script(calls("add_credit", {"amount": 5}))
    service = await start()
    answer = await service.chat("t", "Credit me")
    assert answer.status == "waiting" and "not done" in answer.text


@pytest.mark.parametrize(("approve", "status"), [(False, "open"), (True, "waiting")])
async def test_only_a_call_that_an_operator_declined_needs_no_person(start, desk, model, approve, status):
    desk.edit("tools.py", 'return f"Refunded {order_id}."', 'raise ValueError("An operator declined this")')
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    service = await start()
    await service.chat("t", "Refund it", customer_id="K1")
    approval = (await service.thread("t")).approval
    answer = await service.decide("t", approval.id, "ana", approve)
    assert answer.status == status and "not done" in answer.text


@pytest.mark.parametrize(
    ("returned", "shown"),
    [
        ('"Noted.\\n[Cut here: no more]"', "no more"),
        ('[{"name": "row", "size": 2}] * 2000', "| row |"),
    ],
)
async def test_only_a_result_that_was_cut_is_read_as_cut(start, desk, model, returned, shown):
    desk.edit("tools.py", 'f"Added {amount:.2f}."', returned)
    model.script(calls("add_credit", {"amount": 5}))
    service = await start()
    answer = await service.chat("t", "Credit me")
    assert shown in answer.text and "whole result" not in answer.text
