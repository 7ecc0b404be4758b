"""A rate limit slows the desk down, and does no more."""

import asyncio
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from deskgraph.agents.models import asking, pacing
from deskgraph.agents.models.pacing import Pacer

from support.model import fails, says
from support.running import until


async def test_every_customer_is_answered_under_a_rate_limit(service, model):
    lock = threading.Lock()
    let_through = []

    def limited(_):
        with lock:
            if sum(at > time.monotonic() - 0.1 for at in let_through) >= 2:
                return fails(429, "rate_limit_exceeded")
            let_through.append(time.monotonic())
        return says("Noted.")

    model.then = limited
    answers = await asyncio.gather(*(service.chat(f"t{number}", f"Question {number}") for number in range(24)))
    assert {answer.text for answer in answers} == {"Noted."}
    assert len(model.seen) < 3 * 24


async def test_the_turn_with_the_least_time_left_goes_first():
    pacer = Pacer()
    pacer.slow_down(time.monotonic(), retry_after=0)
    order = []

    async def wait(seconds):
        assert await pacer.wait(time.monotonic() + seconds)
        order.append(seconds)

    await asyncio.gather(*map(wait, [90, 30, 60]))
    assert order == [30, 60, 90]


async def test_a_request_that_is_always_refused_does_not_hold_up_the_others(start, desk, model):
    desk.set("turn_timeout = 4")
    model.then = lambda request: fails(429) if "Huge" in request.text else says("Noted.")
    service = await start()
    refused = asyncio.create_task(service.chat("huge", "Huge"))
    await until(lambda: len(model.seen) >= 3)
    answers = await asyncio.gather(*(service.chat(f"t{number}", "Small") for number in range(8)))
    assert {answer.text for answer in answers} == {"Noted."} and (await refused).status == "waiting"


def test_one_queue_serves_several_event_loops():
    pacer = Pacer()
    pacer.slow_down(time.monotonic(), retry_after=0)
    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(lambda _: asyncio.run(pacer.wait(time.monotonic() + 20)), range(3)))


async def test_the_queue_ends_with_the_turn(start, desk, model):
    desk.set("turn_timeout = 1")
    model.then = lambda _: fails(429, "Slow down, please.")
    service = await start()
    assert (await service.chat("t", "Hello")).status == "waiting"
    assert "Slow down, please." in (await service.thread("t")).escalation.brief


async def test_a_limit_that_never_lifts_is_an_outage_and_a_success_ends_it(service, model, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_LIMIT", 0.25)
    model.then = lambda _: fails(429)
    await service.chat("t", "Hello")
    outage = next(step for step in await service.steps("t") if step.kind == "outage")
    assert set(outage.failures) == {"HTTP 429"}
    model.then = lambda _: says("Back.")
    assert (await service.chat("u", "Hello")).text == "Back."


async def test_a_busy_model_gives_way_to_the_fallback_and_is_waited_for_if_that_fails(start, model, monkeypatch):
    monkeypatch.setattr(asking, "QUEUE_BEFORE_FALLBACK", 0.05)
    os.environ["LLM_FALLBACK_MODEL"] = "spare"
    model.script(fails(429), fails(401), says("At last."))
    assert (await (await start()).chat("t", "Hello")).text == "At last."
    assert [request["model"] for request in model.seen] == ["scripted", "spare", "scripted"]
