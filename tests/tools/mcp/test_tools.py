"""What is made of the schemas that servers list."""

import mcp_types
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.core.errors import BadInput
from deskgraph.tools.mcp.tools import as_tool
from deskgraph.tools.tool import ToolError


def tool(name="look", **schema):
    return as_tool(mcp_types.Tool(name=name, input_schema={"type": "object", **schema}), None, str)


ORDER = tool(
    properties={
        "customerId": {"type": "integer"},
        "code": {"type": "string"},
        "count": {"type": "number", "default": 1},
    },
    required=["customerId"],
)
VALUES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("0123.x", max_size=4)


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.sampled_from(["customer_id", "customerId", "code", "count"]), VALUES))
def test_checked_arguments_name_the_threads_customer_and_check_again_unchanged(asked):
    try:
        args = ORDER.arguments(asked, "42")
    except ToolError:
        return
    assert args["customer_id"] == 42
    assert "customerId" not in args
    assert ORDER.arguments(args, "42") == args


def test_values_get_one_spelling_but_an_id_never_becomes_another():
    assert ORDER.arguments({"code": 7, "count": "2.0"}, "42") == {"customer_id": 42, "code": "7", "count": 2}
    assert ORDER.arguments({"code": None}, "42") == {"customer_id": 42, "count": 1}
    with pytest.raises(ToolError, match="customer_id: '042' is not of type 'integer'"):
        ORDER.arguments({}, "042")


@pytest.mark.parametrize(
    ("listed", "why"),
    [
        ({"properties": {"a": {"type": "text"}}}, "not a JSON Schema"),
        ({"properties": {"query": {"properties": {"customer_id": {}}}}}, "inside another parameter"),
        ({"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"customerId": {}}}}}, "inside another parameter"),
    ],
)
def test_a_tool_that_cannot_be_offered_safely_is_refused(listed, why):
    with pytest.raises(BadInput, match=why):
        tool(**listed)
