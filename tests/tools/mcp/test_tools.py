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


def test_a_tool_whose_parameters_are_no_schema_is_refused():
    with pytest.raises(BadInput, match="not a JSON Schema"):
        tool(properties={"a": {"type": "text"}})


def test_a_customer_inside_a_parameter_is_hidden_and_filled_in():
    query = {"type": "object", "properties": {"customerId": {"type": "integer"}}, "required": ["customerId"]}
    nested = tool(properties={"query": {"$ref": "#/$defs/Query"}}, **{"$defs": {"Query": query}})
    assert "customerId" not in str(nested.spec("42"))
    assert nested.arguments({"query": {"customerId": 7}}, "42") == {"query": {"customerId": 42}}
