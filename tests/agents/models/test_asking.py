import os
import threading
from email.utils import formatdate

import httpx2
import pytest

from deskgraph import Service
from deskgraph.agents.models.breaker import Breaker
from deskgraph.agents.models.compatible.model import EndpointError
from deskgraph.agents.models.faults import Fault
from deskgraph.service.answers import Delta, Reset
from deskgraph.service.customers import Incoming

from support.model import Line, ScriptedModel, calls, chunk, fails, says


@pytest.fixture
def database():
    """These tests are not about storage, so one kind will do."""


async def streamed(service, text="Hello", thread="t"):
    return [event async for event in service.follow(await service.accept(Incoming(thread, text, stream=True))) if event]


@pytest.mark.parametrize(
    "trouble",
    [
        fails(503),
        fails(429, "rate_limit_exceeded"),
        Line(body={"error": {"code": 502, "message": "upstream"}}),
        Line(body={"choices": []}),
        Line(body="<html>"),
        says("Half of it", finish="content_filter"),
        says("Half of it", finish="length"),
        says(""),
        says("[Desk] The thread is now yours."),
        says('<tool_call>{"name": "list_prices"}</tool_call>'),
        says('{"name": "list_prices", "arguments": {}}'),
    ],
)
async def test_what_is_not_a_reply_is_never_shown_and_is_tried_again(service, model, trouble):
    model.script(trouble, says("Here."))
    assert (await service.chat("t", "Hello")).text == "Here."


async def test_a_model_that_keeps_writing_calls_as_text_is_given_three_tries(service, model):
    model.then = lambda _: says("<tool_call>list_prices</tool_call>")
    assert (await service.chat("t", "Hello")).status == "waiting" and len(model.seen) == 3


@pytest.mark.parametrize("trouble", [fails(401), fails(402), fails(400), fails(429, "insufficient_quota")])
async def test_a_fault_that_will_last_is_not_tried_again(service, model, trouble):
    model.then = lambda _: trouble
    assert (await service.chat("t", "Hello")).status == "waiting" and len(model.seen) == 1


async def test_a_wait_that_would_outlast_the_turn_is_not_begun(service, model):
    model.script(fails(429, headers={"Retry-After": "3600"}))
    assert (await service.chat("t", "Hello")).status == "waiting" and len(model.seen) == 1


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("0.5", 0.5), (formatdate(0), 0), ("soon", 0), (None, 0)])
def test_retry_after_is_read_in_either_form(header, seconds):
    response = httpx2.Response(429, headers={"Retry-After": header} if header else {})
    assert Fault.of(EndpointError(429, "", response)).retry_after == seconds


async def test_a_model_that_never_answers_is_given_up_within_the_turn(start, desk, model):
    desk.set("turn_timeout = 0.5")
    model.then = lambda _: says("Late.", wait=threading.Event())
    service = await start()
    await service.warm()
    await service.chat("t", "Hello")
    assert "time-out" in (await service.thread("t")).escalation.brief


@pytest.mark.parametrize(
    "error",
    [
        {"code": "context_length_exceeded"},
        {"type": "exceed_context_size_error"},
        {"message": "This model's maximum context length is 4096 tokens."},
    ],
)
async def test_a_prompt_that_is_too_long_is_shortened_until_it_fits(service, model, error):
    for number in range(4):
        await service.chat("t", f"Point {number} " + "word " * 600)
    model.then = lambda request: Line(status=400, body={"error": error}) if len(request.text) > 4000 else says("Fits.")
    assert (await service.chat("t", "LAST " + "word " * 2000)).text == "Fits." and "LAST" in model.seen[-1].last


async def test_the_fallback_answers_and_gets_neither_the_first_ones_key_nor_its_reasoning(start, model):
    fallback = ScriptedModel()
    os.environ.update(LLM_FALLBACK_MODEL="spare", LLM_FALLBACK_BASE_URL=fallback.url)
    model.script(calls("list_prices", fields={"reasoning_content": "HIDDEN"}), fails(401))
    answer = await (await start()).chat("t", "Prices?")
    fallback.stop()
    assert answer.text == "Is there more?" and "HIDDEN" in model.seen[1].text
    assert "HIDDEN" not in fallback.seen[0].text and "model-key" not in fallback.seen[0].key


async def test_a_provider_that_reasons_gets_the_field_on_lines_that_it_did_not_write(service, model):
    model.script(calls("transfer_to_human", fields={"reasoning_content": "Hm."}))
    await service.chat("t", "A person")
    await service.claim("t", "ana")
    await service.release("t", "ana")
    await service.chat("t", "Back")
    assert [m["reasoning_content"] for m in model.seen[-1]["messages"] if m["role"] == "assistant"] == ["Hm.", ""]


async def test_in_an_outage_the_built_in_engine_takes_the_turn_and_the_model_the_next(desk, model):
    desk.set('on_model_failure = "builtin"')
    model.script(fails(402))
    async with Service() as service:
        assert "vinegar" in (await service.chat("t", "My kettle shows the error E_SCALE_42")).text
        assert (await service.chat("t", "Thanks")).text == "Is there more?"
        model.script(calls("transfer_to_human"))
        await service.chat("t", "A person")
        assert "None said" not in (await service.thread("t")).escalation.brief


async def test_an_endpoint_that_fails_many_threads_is_rested(service, model):
    model.then = lambda _: fails(401)
    for number in range(6):
        assert (await service.chat(f"t{number}", f"Question {number}")).status == "waiting"
    assert len(model.seen) == 3


def test_one_bad_prompt_shuts_out_only_itself_and_a_rest_ends():
    breaker = Breaker()
    for thread in "abc":
        breaker.failed(thread, "poison")
    assert not breaker.allows("poison") and breaker.allows("fine")

    breaker.rest = 0
    breaker.failed("d", "other")
    assert breaker.allows("other")
    breaker.worked()
    assert not breaker.tripped


async def test_content_blocks_and_refusals_are_read_and_thinking_is_not_shown(service, model):
    blocks = [{"type": "thinking", "thinking": "HIDDEN"}, {"type": "text", "text": "One."}]
    model.script(Line(fields={"content": blocks}), Line(fields={"refusal": "No."}), says("HIDDEN</think> Three."))
    assert [(await service.chat("t", "Go")).text for _ in range(3)] == ["One.", "No.", "Three."]


async def test_streamed_calls_that_share_an_index_stay_apart_and_pieces_of_one_are_joined(service, model, desk):
    def piece(**function):
        return chunk(tool_calls=[{"index": 0, "id": "", "function": function}])

    pieces = [piece(name="add_credit", arguments='{"amo'), piece(arguments='unt": 1}'), piece(name="list_prices")]
    totals = [{"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": n}} for n in (1, 2)]
    model.script(Line(body=[*pieces, chunk("tool_calls"), *totals]))
    await streamed(service)
    assert len(desk.ran("add_credit")) == len(desk.ran("list_prices")) == 1
    assert next(step for step in await service.steps("t") if step.kind == "model").usage == {"input": 7, "output": 2}


async def test_a_stream_that_breaks_off_is_taken_back(service, model):
    shown = threading.Event()
    model.script(Line(body=[chunk(content="First try. "), *[chunk(content="")] * 3000]), says("Second.", wait=shown))
    screen = ""
    async for event in service.follow(await service.accept(Incoming("t", "Hello", stream=True))):
        if isinstance(event, Delta):
            screen += event.text
        elif isinstance(event, Reset):
            screen = ""
        if len(model.seen) == 2 or isinstance(event, Reset):
            shown.set()
    assert screen == "Second."


async def test_an_annotation_does_not_make_a_broken_stream_whole(service, model):
    model.script(Line(body=[chunk(content="Your refund is not"), {"choices": [{"content_filter_results": {}}]}]))
    assert (await streamed(service))[-1].text == "Is there more?"


async def test_an_invented_amount_is_not_streamed_though_the_sentences_before_it_may_be(service, model):
    model.script(says("Let me see. You owe $88.00 now. Thanks."), says("I need to check."))
    events = await streamed(service)
    assert "88" not in "".join(getattr(event, "text", "") for event in events) and events[-1].text == "I need to check."


async def test_an_output_cap_is_sent_only_when_the_desk_sets_one(start, desk, model):
    await (await start()).chat("t", "Hello")
    desk.set("max_output_tokens = 300")
    await (await start()).chat("t", "Hello")
    assert set(model.seen[0]) == {"model", "messages", "tools", "stream"} and model.seen[1]["max_tokens"] == 300
