"""A desk's rule functions: what they are given, and what `check` says about mistakes in them."""

import pytest

from support.model import calls
from support.rules import add_functions, give_rules

BOOKING = '''

import asyncio
from datetime import date

from deskgraph import ToolContext


def book(day: date, call: ToolContext, seats: int = 2) -> str:
    """Book a table."""
    call.context["plan"] = "changed"
    return f"{call.thread_id} {call.customer_id} {len(call.idempotency_key)}"


async def may_book(seats, day, /, who: ToolContext) -> str:
    if seats == 9:
        await asyncio.sleep(5)
    return f"{seats} seats on {day:%A}, on {who.context['plan']}, card 4111 1111 1111 1111"
'''


@pytest.fixture
async def booking(start, desk, model):
    add_functions(desk, BOOKING)
    desk.edit("agents/billing.md", "tools: [", "tools: [book, ")
    desk.set("tool_timeout = 0.3", '[tools.book]\ncheck = "may_book"\nconfirm = true')
    return await start()


async def test_a_rule_gets_typed_values_defaults_and_the_context(booking, model):
    model.script(calls("book", {"day": "2027-01-01"}))
    summary = (await booking.chat("t", "Book", customer_id="K1", context={"plan": "Gold"})).confirmation.summary
    assert summary.startswith("2 seats on Friday, on Gold") and "4111 1111" not in summary
    assert set(model.seen[0].tools["book"]["properties"]) == {"day", "seats"} and "may_book" not in model.seen[0].tools
    await booking.chat("t", "yes")
    assert model.seen[-1].last == "t K1 32" and "changed" not in model.seen[-1].text


async def test_a_check_that_hangs_refuses_the_call(booking, model):
    model.script(calls("book", {"day": "2027-01-01", "seats": 9}))
    assert not (await booking.chat("t", "Book")).confirmation and "no answer within" in model.seen[-1].last


async def test_a_langchain_tool_takes_a_tool_context_and_rules(start, desk, model):
    add_functions(desk, BOOKING.replace("def book", "from langchain_core.tools import tool\n@tool\ndef book"))
    desk.edit("agents/billing.md", "tools: [", "tools: [book, ")
    desk.set('[tools.book]\ncheck = "may_book"')
    model.script(calls("book", {"day": "2027-01-01"}))
    await (await start()).chat("t", "Book", customer_id="K1", context={"plan": "Gold"})
    assert model.seen[-1].last == "t K1 32" and "call" not in model.seen[0].tools["book"]["properties"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('check = "may_credits"', 'line 10: [tools.add_credit] has check = "may_credits", which is not a function'),
        ('approval = "is_larger"', 'Did you mean "is_large"?'),
        ('check = "diagnose"', 'diagnose, the check of add_credit, takes "serial", which add_credit does not'),
        ('approval = "list_orders"', 'takes "customer_id", which add_credit does not'),
        ("approval = 100", "true, false or the name of a function"),
        ("cache = 60", 'only a read can have a "cache"'),
        ("[tools.remember]\nconfirm = true", "takes no rules"),
        ("[tools.remember]\napproval = true", "takes no rules"),
    ],
)
def test_check_names_a_mistake_in_the_rules(cli, desk, table, cause):
    give_rules(desk, table)
    ran = cli("check")
    assert ran.code == 2 and cause in ran.err


async def test_nobody_is_asked_to_agree_to_a_summary_that_is_cut_short(start, desk, model):
    give_rules(desk)
    desk.write("fee", " and more" * 2000)
    model.script(calls("add_credit", {"amount": 1}))
    assert not (await (await start()).chat("t", "Credit me")).confirmation and "too long" in model.seen[-1].last


def test_check_shows_each_tools_rules(cli, desk):
    give_rules(desk)
    assert "add_credit (checked, needs confirmation, may need approval)" in cli("check").out


async def test_approval_may_still_be_written_as_a_word(start, desk, model):
    give_rules(desk, 'approval = "yes"')
    model.script(calls("add_credit", {"amount": 1}))
    assert (await (await start()).chat("t", "Credit me")).status == "approval"
