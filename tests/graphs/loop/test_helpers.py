"""Helpers that `delegate` makes to order."""

import json

import pytest

from deskgraph.tools.delegation import read_answer

from support.model import calls, says
from support.prompts import as_sent, stored_prompts
from support.rules import verifies
from support.teams import give

TOTAL = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}


@pytest.fixture
async def service(start, desk, model):
    give(desk, "billing", tool="delegate")
    return await start()


def orders(**terms):
    return calls("delegate", {"task": "Add them up.", **terms})


@pytest.mark.both_databases
async def test_a_helper_has_its_role_and_its_tools_and_answers_in_the_schema(service, model):
    model.script(orders(role="an auditor", tools=["list_orders"], schema=json.dumps(TOTAL)), calls("list_prices"))
    model.script(calls("list_orders"), says("It is 49.90."), says('{"total": "49.90"}'))
    model.script(says('Here:\n```json\n{"total": 49.90}\n```'), says("It was $49.90."))
    assert (await service.chat("t", "How much?", customer_id="K1")).text == "It was $49.90."
    helper = model.seen[-2]
    assert set(helper.tools) == {"list_orders"} and "no tool" in helper.results[0]
    assert "an auditor" in helper["messages"][1]["content"] and "auditor" not in helper["messages"][0]["content"]
    assert "It is not JSON." in helper.text and "At $.total: '49.90' is not of type 'number'" in helper.last
    assert json.loads(model.seen[-1].last) == {"status": "done", "result": {"total": 49.9}}
    assert await stored_prompts(service, "t") == [as_sent(request) for request in model.seen]
    assert await verifies(service)


@pytest.mark.parametrize("tool", ["refund", "add_credit", "diagnose", "delegate", "transfer_to_tech", "list_orders"])
async def test_a_helper_gets_no_tool_that_its_parent_lacks_or_that_does_more_than_read(service, model, tool):
    model.script(orders(tools=["list_prices", tool]))
    await service.chat("t", "Nobody is signed in")
    assert len(model.seen) == 2
    assert f'and not "{tool}". It can have these: list_prices, search_help_center.' in model.seen[1].last


async def test_an_empty_list_gives_a_helper_no_tool(service, model):
    model.script(orders(tools=[]))
    await service.chat("t", "Hello")
    assert model.seen[1].tools == {}


@pytest.mark.parametrize("answer", ['{"a": "```x```"}', '```JSON\n{"a": "```x```"}\n```\nI hope that helps.'])
def test_an_answer_may_stand_in_a_code_block_or_hold_one(answer):
    assert read_answer(answer, {"type": "object"}) == {"a": "```x```"}


def test_a_date_must_be_one():
    with pytest.raises(ValueError, match="is not a 'date'"):
        read_answer('"soon"', {"type": "string", "format": "date"})


@pytest.mark.parametrize(
    "answer", ['{"total": 1', '{"total": NaN}', '{"total": 1e999}', json.dumps({"total": 1, "more": "x" * 3000})]
)
async def test_an_answer_that_never_fits_is_reported_as_a_failure(service, model, answer):
    model.script(orders(schema=TOTAL), *[says(answer)] * 3)
    await service.chat("t", "Hello")
    assert json.loads(model.seen[-1].last)["status"] == "failed" and len(model.seen) == 5


async def test_an_amount_in_a_role_or_a_schema_is_no_source(service, model):
    model.script(orders(role="one who pays $777.00", schema={"const": "$777.00"}), says('"$777.00"'))
    model.then = lambda _: says("We pay $777.00.")
    await service.chat("t", "How much?")
    assert (await service.thread("t")).escalation.reason == "ungrounded"


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ("{type: object}", "is not JSON"),
        ("true", "must be a JSON object"),
        ({"type": "text"}, "is not a JSON Schema"),
        ({"items": {"$ref": "#"}}, 'may not use "$ref"'),
        ({"properties": {"a": {"pattern": "(a+)+$"}}}, 'may not use "pattern"'),
        ({"allOf": [{"unevaluatedProperties": False}]}, 'may not use "unevaluatedProperties"'),
        ({"description": "x" * 4000}, "up to 4,000 characters"),
        ('{"const":' + "[" * 150 + "]" * 150 + "}", "nests too deeply"),
    ],
)
async def test_a_schema_that_is_wrong_or_unsafe_starts_no_helper(service, model, schema, said):
    model.script(orders(schema=schema))
    await service.chat("t", "Hello")
    assert said in model.seen[1].last and "delegate" in model.seen[1].tools


async def test_a_property_may_be_called_pattern(service, model):
    model.script(orders(schema={"properties": {"pattern": {"type": "string"}}}), says('{"pattern": "stripes"}'))
    await service.chat("t", "Hello")
    assert json.loads(model.seen[-1].last)["result"] == {"pattern": "stripes"}
