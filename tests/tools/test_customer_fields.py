"""The model cannot choose the customer, however deep in a tool's arguments the id is."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pytest
from langchain_core.tools import tool
from pydantic import AliasChoices, BaseModel, Field, Json

from deskgraph.tools.functions import as_tool
from deskgraph.tools.tool import ToolError


class Query(BaseModel):
    customer_id: str
    status: str = "open"


class Aliased(BaseModel):
    customer_id: str = Field(alias="account")


class EitherName(BaseModel):
    customer_id: str = Field(validation_alias=AliasChoices("account", "client"))


class Pair(NamedTuple):
    customer_id: str
    page: int


class Optional(BaseModel):
    customerId: str | None = None


@dataclass
class Tree:
    customer_id: str
    children: list["Tree"]


class Everyone(BaseModel):
    kind: Literal["all"]


class Mine(BaseModel):
    kind: Literal["mine"]
    customer_id: str


def taking(hint):
    def find(query: hint) -> str:
        """Find orders."""

    return find


@pytest.mark.parametrize("wrap", [lambda function: function, tool], ids=["function", "LangChain"])
@pytest.mark.parametrize(
    ("hint", "asked", "used"),
    [
        (Query, {"customer_id": "K2"}, {"customer_id": "K1"}),
        (Query | None, {"status": "late"}, {"customer_id": "K1", "status": "late"}),
        (list[Query], [{}, {"customer_id": "K2"}], [{"customer_id": "K1"}] * 2),
        (dict[str, Query], {"a": {}}, {"a": {"customer_id": "K1"}}),
        (Aliased, {"account": "K2"}, {"account": "K1"}),
        (Optional, {}, {"customerId": "K1"}),
        (Everyone | Mine, {"kind": "mine"}, {"kind": "mine", "customer_id": "K1"}),
        (Mine | Everyone, {"kind": "all"}, {"kind": "all"}),
        (
            Tree,
            {"children": [{"customer_id": "K2", "children": []}]},
            {"customer_id": "K1", "children": [{"customer_id": "K1", "children": []}]},
        ),
    ],
)
def test_a_nested_customer_is_hidden_and_filled_in(wrap, hint, asked, used):
    made = as_tool("find", wrap(taking(hint)))
    shown = json.dumps(made.spec("K1"))
    assert made.takes_customer and not any(name in shown for name in ("customer_id", "customerId", "account"))
    assert made.arguments({"query": asked}, "K1") == {"query": used}


def test_a_customer_that_the_model_puts_in_a_free_form_dict_is_replaced():
    made = as_tool("find", taking(dict))
    assert made.arguments({"query": {"where": {"customer_id": "K2"}}}, "K1") == {
        "query": {"where": {"customer_id": "K1"}}
    }


def test_a_field_with_several_names_gets_the_threads_customer_under_any():
    made = as_tool("find", taking(EitherName))
    for asked in ({"account": "K2"}, {"client": "K2"}):
        assert made.parsed_customers(made.customer_fields.filled({"query": asked}, "K1")) == {"K1"}


@pytest.mark.parametrize(("hint", "asked"), [(Pair, ["K2", 1]), (Json[Query], '{"customer_id": "K2"}')])
def test_another_customer_in_a_place_that_cannot_be_filled_is_refused(hint, asked):
    made = as_tool("find", taking(hint))
    assert made.takes_customer
    with pytest.raises(ToolError, match="another customer"):
        made.arguments({"query": asked}, "K1")


@pytest.mark.parametrize("default", [Optional(), Field(default_factory=Optional)])
def test_an_argument_that_the_model_leaves_out_is_still_about_the_customer(default):
    def find(query: Optional = default) -> str:
        """Find orders."""

    assert as_tool("find", find).arguments({}, "K1") == {"query": {"customerId": "K1"}}


def test_an_alias_counts_only_inside_its_own_type():
    def find(who: Aliased, account: str) -> str:
        """Find a bank account."""

    asked = {"who": {}, "account": "savings"}
    assert as_tool("find", find).arguments(asked, "K1") == {"who": {"account": "K1"}, "account": "savings"}
