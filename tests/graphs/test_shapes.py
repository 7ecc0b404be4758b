import json
import threading

import pytest

from deskgraph.core.errors import Conflict
from deskgraph.service.customers import Incoming

from support.model import Line, calls, fails, says
from support.running import until

ASK_BOTH = Line(calls=(("ask_billing_agent", {"task": "Orders?"}), ("ask_tech_agent", {"task": "Leak?"})))


def reports(request):
    return [json.loads(result) for result in request.results]


@pytest.mark.both_databases
async def test_specialists_work_side_by_side_and_see_only_their_task(start, desk, model):
    desk.set('topology = "supervisor"')
    both_asked = threading.Barrier(2, timeout=10)

    def play(request):
        if request.agent == "lead":
            return says("It was $49.90.") if request.results else ASK_BOTH
        if not request.results:
            both_asked.wait()
        if request.agent == "tech":
            return fails(400)
        return says("ORD-1001 cost 49.90.") if request.results else calls("list_orders")

    model.then = play
    answer = await (await start()).chat("t", "SECRET two things", customer_id="K1")
    assert (answer.owner, answer.text) == ("lead", "It was $49.90.")
    assert [report["status"] for report in reports(model.seen[-1])] == ["done", "failed"]
    assert not any("SECRET" in request.text for request in model.seen if request.agent != "lead")


async def test_a_figure_that_a_specialist_invents_is_no_source_for_the_lead(start, desk, model):
    desk.set('topology = "supervisor"')
    model.script(calls("ask_billing_agent", {"task": "Is it $777.00?"}))
    model.then = lambda _: says("It is $777.00.")
    service = await start()
    await service.chat("t", "How much?")
    assert (await service.thread("t")).escalation.reason == "ungrounded"


async def test_a_specialists_refund_waits_for_approval_like_any_other(start, desk, model):
    desk.set('topology = "supervisor"')
    model.script(calls("ask_billing_agent", {"task": "Refund"}), calls("refund", {"order_id": "ORD-1001"}))
    service = await start()
    assert (await service.chat("t", "Refund it", customer_id="K1")).status == "approval" and not desk.ran("refund")
    await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert len(desk.ran("refund")) == 1 and model.seen[-1].agent == "lead" and "Refunded" in model.seen[-1].last


async def test_specialists_calls_count_toward_the_turns_cap(start, desk, model):
    desk.set('topology = "supervisor"', "max_steps = 8")
    model.then = lambda request: ASK_BOTH if request.agent == "lead" else calls("search_help_center", {"query": "x"})
    service = await start()
    await service.chat("t", "Hello")
    assert (await service.thread("t")).escalation.reason == "step_limit" and len(model.seen) == 8


async def test_a_single_agent_has_every_prompt_and_tool(start, desk, model):
    desk.set('topology = "single"')
    assert (await (await start()).chat("t", "Hello", customer_id="K1")).owner == "assistant"
    assert {"refund", "diagnose"} <= set(model.seen[0].tools) and "transfer_to_tech" not in model.seen[0].tools
    assert "after billing" in model.seen[0].text and "after faults" in model.seen[0].text


async def test_helpers_only_read_run_three_at_once_and_count_under_their_parent(start, desk, model):
    desk.edit("agents/billing.md", "tools: [", "tools: [delegate, ")
    release = threading.Event()
    tasks = [("delegate", {"task": f"Read {n}", "fork": n == 0}) for n in range(4)]
    model.script(Line(calls=tuple(tasks)))
    model.then = lambda request: says("Summed up.") if request.results else says("x" * 5000, wait=release)
    service = await start()
    accepted = await service.accept(Incoming("t", "PRIVATE question", customer_id="K1"))
    await until(lambda: len(model.seen) == 4)
    assert "Read 3" not in "".join(request.last for request in model.seen[1:])
    release.set()
    assert (await service.answer(accepted)).text == "Summed up."

    helpers = model.seen[1:5]
    assert all(set(request.tools) == {"list_orders", "list_prices", "search_help_center"} for request in helpers)
    assert sum("PRIVATE" in request.text for request in helpers) == 1
    assert [len(report["result"]) for report in reports(model.seen[-1])] == [3000] * 4
    assert (await service.thread("t")).usage["billing"].calls == 6


async def test_a_helper_stops_after_fifteen_steps(start, desk, model):
    desk.edit("agents/billing.md", "tools: [", "tools: [delegate, ")
    model.script(calls("delegate", {"task": "Read"}))
    model.then = lambda request: says("No luck.") if "delegate" in request.tools else calls("list_prices")
    assert (await (await start()).chat("t", "Hello")).text == "No luck."
    assert len(model.seen) == 17 and reports(model.seen[-1])[0]["status"] == "failed"


@pytest.mark.both_databases
async def test_case_notes_are_shared_refuse_stale_writes_and_outlive_the_window(start, desk, model):
    desk.edit("agents/billing.md", "tools: [", "tools: [write_note, ")
    desk.set("history_turns = 1")
    service = await start()
    model.script(calls("write_note", {"key": "colour", "text": "Wants blue"}))
    await service.chat("t", "Blue, please")
    with pytest.raises(Conflict, match="version 1, by billing"):
        await service.write_note("t", "ana", "colour", "Wants red", 0)
    await service.write_note("t", "ana", "colour", "Wants green", 1)

    model.script(calls("write_note", {"key": "colour", "text": "Wants pink", "version": 1}))
    await service.chat("t", "Or pink")
    assert "Wants green" in model.seen[-1].last
    for _ in range(10):
        await service.chat("t", "More")
    assert "colour (version 2, by ana): Wants green" in model.seen[-1].text
    assert "Wants green" in (await service.claim("t", "ana")).escalation.brief


@pytest.fixture
def reviewed(desk):
    desk.edit("agents/billing.md", "tools:", "reviewer: tone\ntools:")
    desk.write("reviewers/tone.md", "Never promise a date.")


async def test_the_customer_sees_only_the_draft_that_the_reviewer_accepts(reviewed, start, model):
    model.script(says("It comes Monday."), says("REVISE: no dates"), says("It comes soon."), says("ACCEPT"))
    service = await start()
    events = [event async for event in service.follow(await service.accept(Incoming("t", "When?", stream=True)))]
    assert "Monday" not in str(events) and events[-1].text == "It comes soon."
    assert "Never promise a date." in model.seen[1].text and "no dates" in model.seen[2].last


async def test_three_refused_drafts_go_to_a_person(reviewed, start, model):
    model.then = lambda request: says("Monday." if request.tools else "I cannot accept this.")
    answer = await (await start()).chat("t", "When?")
    assert (answer.status, len(model.seen), [reply.role for reply in answer.replies]) == ("waiting", 6, ["notice"])


@pytest.mark.both_databases
async def test_wrap_up_stages_run_in_order_and_each_output_is_checked(start, desk, model):
    desk.set(
        '[[wrap_up]]\nname = "summary"\nprompt = "Sum up."',
        '[[wrap_up]]\nname = "tags"\nprompt = "Tag."\noutput = "tags"\nchoices = ["Refund", "Fault"]',
        '[[wrap_up]]\nname = "quality"\nprompt = "Score."\noutput = "score"',
    )
    service = await start()
    await service.chat("t", "Hello")
    model.script(says("A greeting."), says("weather"), says("fault, refund"), says("9"), says("great"))
    await service.close("t", "ana")

    async def wrapped_up():
        return (await service.thread("t")).wrap_up

    assert await until(wrapped_up) == {"summary": "A greeting.", "tags": ["Refund", "Fault"]}
    assert "summary: A greeting." in model.seen[2].last
    assert "not valid" in (await service.steps("t"))[-1].error
