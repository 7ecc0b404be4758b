"""The habits of endpoints that speak chat completions."""

import json
import os

import pytest
from langchain_core.tools import tool
from pydantic import SecretStr

from deskgraph.agents.models.compatible.model import CompatibleModel
from deskgraph.service.customers import Incoming

from support.model import DONE, Line, calls, chunk, fails, says


async def streamed(service):
    return await service.answer(await service.accept(Incoming("t", "Hello", stream=True)))


def refuses(model, field):
    model.then = lambda request: fails(400, field) if f'"{field}"' in json.dumps(request) else says("Fine.")


def test_it_is_a_langchain_chat_model_and_never_completes_a_call(model):
    @tool
    def pay(amount: int) -> None:
        """Pay."""

    chat_model = CompatibleModel(model="m", base_url=model.url, api_key=SecretStr("k")).bind_tools([pay])
    model.script(calls("pay", {"amount": 12}), calls("pay", '{"amount": 12'))
    asked = [("system", "Be brief."), ("user", "Pay")]
    assert chat_model.invoke(asked).tool_calls[0]["args"] == {"amount": 12}
    cut = chat_model.invoke(asked)
    assert cut.invalid_tool_calls and not cut.tool_calls


@pytest.mark.parametrize("field", ["max_tokens", "stream_options"])
async def test_a_field_that_is_refused_by_name_is_not_sent_again(start, desk, model, field):
    desk.set("max_output_tokens = 300")
    refuses(model, field)
    service = await start()
    assert (await streamed(service)).text == (await streamed(service)).text == "Fine."
    assert [field in request for request in model.seen] == [True, False, False]
    assert 300 in model.seen[-1].values()


async def test_a_cap_that_is_too_high_is_not_sent_under_the_other_name(start, desk, model):
    desk.set("max_output_tokens = 99999")
    model.script(fails(400, "The valid range of max_tokens is [1, 8192]."))
    assert (await (await start()).chat("t", "Hello")).status == "waiting" and len(model.seen) == 1


async def test_null_in_the_extra_body_removes_a_field(start, model):
    os.environ["LLM_EXTRA_BODY"] = '{"stream_options": null, "seed": 7}'
    await streamed(await start())
    assert "stream_options" not in model.seen[0] and model.seen[0]["seed"] == 7


@pytest.mark.parametrize(
    ("name", "field"), [("gemini-3-pro", "thought_signature"), ("deepseek-v4", "reasoning_content")]
)
@pytest.mark.parametrize("is_known_by_name", [True, False])
async def test_another_models_calls_get_what_this_one_demands(start, model, name, field, is_known_by_name):
    os.environ.update(LLM_FALLBACK_MODEL=name if is_known_by_name else "spare")
    model.script(calls("list_prices"), fails(401))
    model.then = lambda request: says("Fine.") if field in request.text else fails(400, f"Missing {field}.")
    assert (await (await start()).chat("t", "Prices?")).text == "Fine."
    assert len(model.seen) == (3 if is_known_by_name else 4)


async def test_reasoning_goes_back_under_the_name_that_it_came_in(service, model):
    model.script(calls("list_prices", fields={"reasoning": "Let me look."}))
    await service.chat("t", "Prices?")
    assert model.seen[1]["messages"][-2]["reasoning"] == "Let me look."


async def test_pieces_of_one_block_of_reasoning_are_joined_and_blocks_stay_apart(service, model):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0}
    pieces = [text | {"text": "Let"}, text | {"text": " me.", "signature": "s"}, sealed | {"data": "a"}]
    pieces.append(sealed | {"data": "b"})
    call = chunk("tool_calls", tool_calls=[{"index": 0, "function": {"name": "list_prices"}}])
    model.script(Line(body=[*(chunk(reasoning_details=[piece]) for piece in pieces), call]))
    await streamed(service)
    assert model.seen[1]["messages"][-2]["reasoning_details"] == [
        text | {"text": "Let me.", "signature": "s"},
        *pieces[2:],
    ]


@pytest.mark.parametrize("finish", ["model_length", "insufficient_system_resource", "aborted", "not_invented_yet"])
async def test_only_a_finish_that_is_known_to_be_good_lets_a_reply_through(service, model, finish):
    model.script(says("Only if you do not", finish=finish), says("Whole.", finish="eos"))
    assert (await service.chat("t", "Hello")).text == "Whole."


async def test_a_stream_that_is_closed_properly_needs_no_finish_reason(service, model):
    model.script(Line(body=[chunk(content="Whole."), DONE]))
    assert (await streamed(service)).text == "Whole."


async def test_a_call_that_the_endpoint_rejects_is_put_to_the_model(service, model):
    model.script(Line(status=400, body={"error": {"code": "tool_use_failed", "message": "serial is missing"}}))
    assert (await service.chat("t", "Hello")).text == "Is there more?"
    assert "serial is missing" in model.seen[1].last


async def test_thinking_that_only_the_total_has_counts_as_output(service, model):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 40}
    model.script(Line(body={"choices": [{"message": {"content": "Hi."}}], "usage": usage}))
    await service.chat("t", "Hello")
    assert (await service.thread("t")).usage["billing"].output_tokens == 30
