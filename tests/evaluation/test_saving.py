"""A thread that is saved as a case passes as it is, whatever happened in it."""

import asyncio
import random
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from deskgraph.checkpoints import leases
from deskgraph.core.errors import Conflict
from deskgraph.evaluation.cases import read_cases
from deskgraph.evaluation.runs import run_cases
from deskgraph.evaluation.saving import case_of
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.service.customers import Incoming

from support.files import picture
from support.model import calls, says
from support.rules import add_functions, give_rules
from support.running import until

ASKED = "the gizmo wobbles sideways"


async def failures_of_saved(service, *thread_ids):
    """Save threads into one file, and run it on a desk that has been loaded anew and knows no database."""
    saved = "".join([await case_of(service, name) for name in thread_ids])
    await asyncio.to_thread(Path("saved.yaml").write_text, saved, encoding="utf-8")
    runtime = DeskRuntime.load(service.desk.folder)
    try:
        runs = await run_cases(runtime, read_cases(Path("saved.yaml"), runtime.desk), 1, 4, lambda: None)
    finally:
        await runtime.close()
    return [failure for (run,) in runs for failure in run.failures]


async def test_the_button_for_a_person(service):
    await service.answer(await service.accept(Incoming("t", "It leaks", human=True)))
    assert await failures_of_saved(service, "t") == []


@pytest.mark.parametrize("team", ["tech", "human"])
@pytest.mark.parametrize("has_model", [True, False])
async def test_a_message_that_a_correction_has_routed(request, start, desk, team, has_model):
    if has_model:
        request.getfixturevalue("model")
    desk.write("examples.csv", "text,team\nrefund my order,billing\nmy kettle leaks,tech\n")
    service = await start()
    assert (await service.chat("first", ASKED)).owner == "billing"
    await service.correct("first", "ana", 2, team)
    assert (await service.chat("second", ASKED)).owner == team
    await service.chat("first", ASKED)
    assert await failures_of_saved(service, "first", "second") == []

    await service.correct("first", "ana", 2, None)
    assert await failures_of_saved(service, "first") == []


@pytest.mark.parametrize("topology", ["supervisor", "single"])
async def test_a_correction_that_the_built_in_engine_followed_as_a_lead(start, desk, topology):
    desk.set(f'topology = "{topology}"')
    desk.write("examples.csv", "text,team\nrefund my order,billing\nmy kettle leaks,tech\n")
    service = await start()
    await service.chat("first", "the gizmo on my order")
    await service.correct("first", "ana", 2, "tech")
    await service.chat("second", "the gizmo on my order")
    assert "corrected_to: tech" in await case_of(service, "second")
    assert await failures_of_saved(service, "first", "second") == []


async def test_a_message_that_is_only_a_file(start):
    service = await start()
    await service.chat("t", "Hello")
    log = await service.upload("t", "log.txt", b"The kettle has a fault, with the error code E4")
    await service.chat("t", "", attachments=[log.id, (await service.upload("t", "lid.png", picture())).id])
    assert "code E4" in await case_of(service, "t") and await failures_of_saved(service, "t") == []


async def test_a_refund_whose_check_would_now_refuse_it_and_whose_result_is_quoted(start, desk, model):
    give_rules(desk)
    desk.edit("tools.py", 'f"Added {amount:.2f}."', '"Added, as CR-55501."')
    service = await start()
    model.then = lambda request: says(request.last) if request.results else calls("add_credit", {"amount": 20})
    await service.confirm("t", (await service.chat("t", "Credit me")).confirmation.id)
    desk.write("frozen", "")
    assert "CR-55501" in await case_of(service, "t") and await failures_of_saved(service, "t") == []
    assert len(desk.ran("add_credit")) == 1


async def test_an_argument_that_had_its_default_is_held_to_it(start, desk, model):
    add_functions(desk, 'def goodwill(amount: int = 5) -> str:\n    "Give some."\n    return "Given."\n')
    desk.edit("agents/billing.md", "tools: [", "tools: [goodwill, ")
    desk.set("[tools.goodwill]\nwrites = true")
    service = await start()
    model.script(calls("goodwill"))
    await service.chat("t", "Sorry?")
    model.script(calls("goodwill", {"amount": 90}))
    assert await failures_of_saved(service, "t") == [
        "turn 1: goodwill(amount=5) was not called, but goodwill(amount=90) was"
    ]


async def test_a_searchs_wording_and_results_are_not_fixed(service, model):
    model.script(calls("transfer_to_tech"), calls("search_help_center", {"query": "descale"}))
    await service.chat("t", "Scale?")
    (case,) = yaml.safe_load(await case_of(service, "t"))
    assert (
        case["turns"][0]["tools"] == ["search_help_center"]
        and "results" not in case
        and "calls" not in case["turns"][0]
    )


def steady_model(request):
    """It does what the last message names, so that it does the same when it is asked again."""
    if request["messages"][-1]["role"] == "tool" and not request.last.startswith("Transferred"):
        return says("Done." if "Error" in request.last else request.last[:200])
    wanted = [message["content"] for message in request["messages"] if message["role"] == "user"][-1]
    number = zlib.crc32(wanted.rpartition("do ")[2][:12].encode())
    ways = {
        "orders": calls("list_orders"),
        "credit": calls("add_credit", {"amount": number % 200}),
        "refund": calls("refund", {"order_id": "ORD-1001"}),
        "person": calls("transfer_to_human"),
        "tech": says("Tech here.") if request.agent == "tech" else calls("transfer_to_tech"),
    }
    return ways.get(wanted.rpartition("do ")[2].partition(" ")[0], says("Noted."))


async def act(service, chance):
    state = await service.summary("t")
    subject = chance.choice(["orders", "credit", "credit", "refund", "person", "tech", "nothing"])
    choices = [
        *[lambda: service.chat("t", f"do {subject} {chance.randrange(100):03}")] * 4,
        lambda: service.chat("t", "yes", customer_id="K1", context={"plan": chance.choice(["Gold", None])}),
        lambda: service.send("t", "News: ORD-7001 has left."),
        lambda: service.claim("t", "ana"),
        lambda: service.close("t", "ana"),
        lambda: service.reopen("t", "ana"),
        lambda: service.restart("t"),
    ]

    async def press_for_a_person():
        await service.answer(await service.accept(Incoming("t", "Somebody!", human=True)))

    choices.append(press_for_a_person)
    if state.confirmation:
        choices += [lambda: service.confirm("t", state.confirmation.id, chance.random() < 0.8)] * 12
    if state.approval:
        choices += [lambda: service.decide("t", state.approval.id, "ana", chance.random() < 0.7)] * 12
    if state.status == "waiting":
        choices += [lambda: service.withdraw("t"), lambda: service.claim("t", "ana")] * 4
    if state.operator:
        choices += [lambda: service.reply("t", "ana", "A person here."), lambda: service.unclaim("t", "ana")] * 3
        choices += [
            lambda: service.release("t", "ana", chance.choice(["billing", "tech"]), answer=chance.random() < 0.6)
        ] * 8
    with suppress(Conflict):
        await chance.choice(choices)()
    await until(lambda: is_idle(service))


async def is_idle(service):
    return not await service._db.read(leases.queued, "t")


@pytest.mark.parametrize("seed", range(6))
async def test_any_thread(start, desk, model, seed):
    give_rules(desk)
    desk.set(f"answer_while_waiting = {str(seed % 2 == 1).lower()}")
    model.then = steady_model
    chance, service = random.Random(seed), await start()
    await service.chat("t", "Hello")
    for _ in range(60):
        await act(service, chance)
    desk.edit("tools.py", "return ORDERS[customer_id]", "return []")
    desk.write("frozen", "")
    assert await failures_of_saved(service, "t") == []
