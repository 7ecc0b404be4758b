import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

import pytest
from langchain_core.tools import InjectedToolArg, tool
from pydantic import Field

from deskgraph.core.errors import BadInput
from deskgraph.desk.settings import Settings
from deskgraph.tools.functions import as_tool
from deskgraph.tools.running import run_read
from deskgraph.tools.tool import CallContext

SETTINGS = Settings(name="Desk", default_agent="a")


async def result_of(function, **asked):
    made = as_tool("f", function)
    return await run_read(made, made.arguments(asked, "K1"), CallContext("t"), SETTINGS, 5)


async def test_a_function_gets_real_types_and_may_return_them():
    @dataclass
    class Charge:
        day: datetime.date
        amount: Decimal

    async def charge(
        day: datetime.date, json: Annotated[Decimal, Field(description="How much")] = Decimal(2)
    ) -> Charge:
        """Make one."""
        return Charge(day + datetime.timedelta(1), json)

    assert (await result_of(charge, day="2026-10-08")).result == '{"day": "2026-10-09", "amount": "2"}'
    assert as_tool("f", charge).parameters["properties"]["json"]["description"] == "How much"


async def test_a_langchain_tools_injected_customer_is_filled_in():
    @tool
    def orders(title: str, customer_id: Annotated[str, InjectedToolArg]) -> str:
        """List them."""
        return f"{title} of {customer_id}"

    assert (await result_of(orders, title="Orders", customer_id="K2")).result == "Orders of K1"
    assert set(as_tool("f", orders).spec("K1")["function"]["parameters"]["properties"]) == {"title"}


@pytest.mark.parametrize("error", [SystemExit(1), StopIteration(), KeyError("K9")])
async def test_no_exception_gets_past_a_tool(error):
    def broken() -> str:
        """Break."""
        raise error

    assert type(error).__name__ in (await result_of(broken)).result


async def test_a_card_number_in_a_result_is_masked():
    def card() -> dict:
        """Show it."""
        return {"card": "4111 1111 1111 1111"}

    assert (await result_of(card)).result == '{"card": "[card ending 1111]"}'


def test_an_amount_has_one_spelling():
    def pay(amount: Decimal) -> None:
        """Pay."""

    assert {as_tool("pay", pay).check({"amount": given})["amount"] for given in (100, "100.00", 100.0, "1e2")} == {
        "100"
    }


def test_a_function_that_cannot_be_described_is_named():
    def silent(): ...

    def odd(file: type(iter([]))):
        """Odd."""

    with pytest.raises(BadInput, match="silent has no docstring"):
        as_tool("silent", silent)
    with pytest.raises(BadInput, match="parameters of odd"):
        as_tool("odd", odd)
