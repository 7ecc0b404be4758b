"""Rules hold, and the record is followed, in whatever order specialists get to their calls."""

import threading

import pytest

from deskgraph.service.customers import Incoming

from support.model import Line, calls, says
from support.rules import add_functions, credited, give_rules, verifies
from support.running import crash, until

LIMIT = """

def within_limit(amount: float) -> None:
    log = HERE / "calls.jsonl"
    so_far = sum(json.loads(line)["amount"] for line in log.read_text().splitlines()) if log.exists() else 0
    time.sleep(0.1)
    if so_far + amount > 100:
        raise ValueError("That is over the limit.")
"""


@pytest.fixture(autouse=True)
def supervised(desk):
    desk.set('topology = "supervisor"')


def share_out(model, *first_replies):
    """The lead asks billing once for each reply, and each of those specialists then gives its own."""
    tasks = {f"task {number}": reply for number, reply in enumerate(first_replies)}

    def play(request):
        if request.results:
            return says("Done.")
        if request.agent == "lead":
            return Line(calls=tuple(("ask_billing_agent", {"task": task}) for task in tasks))
        return tasks[request.last]

    model.then = play


async def test_two_writes_cannot_both_pass_a_check_that_only_one_of_them_should(start, desk, model):
    add_functions(desk, LIMIT)
    give_rules(desk, 'check = "within_limit"')
    share_out(model, calls("add_credit", {"amount": 60}), calls("add_credit", {"amount": 70}))
    service = await start()
    await service.chat("t", "Both")
    assert len(credited(desk)) == 1 and await verifies(service)


@pytest.mark.parametrize("table", ['check = "may_credit"', "confirm = true", "approval = true"])
async def test_the_same_call_from_two_specialists_is_asked_about_once_and_runs_once(start, desk, model, table):
    give_rules(desk, table)
    share_out(model, calls("add_credit", {"amount": 20}, wait=0.2), calls("add_credit", {"amount": 20}))
    service = await start()
    answer = await service.chat("t", "Credit me")
    if answer.confirmation:
        answer = await service.chat("t", "yes")
    elif answer.status == "approval":
        answer = await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert (answer.status, answer.confirmation, credited(desk)) == ("open", None, [20]) and await verifies(service)


async def test_after_a_crash_calls_wait_in_the_order_in_which_they_were_first_asked(start, desk, model):
    give_rules(desk)
    slow_refund = calls("refund", {"order_id": "ORD-1001"}, wait=0.2)
    stuck = says("Nothing.", wait=threading.Event())
    share_out(model, slow_refund, calls("add_credit", {"amount": 20}), stuck)
    before = await start()
    accepted = await before.accept(Incoming("t", "Both", customer_id="K1"))

    async def are_both_on_record():
        for recorder in list(before._runner._graph_runs):
            await recorder.save()
        return {"confirmation", "approval"} <= {step.kind for step in await before.steps("t")}

    await until(are_both_on_record)
    await crash(before)
    stuck.wait.set()
    service = await start()
    first = next(step for step in await service.steps("t") if step.kind in ("confirmation", "approval"))
    assert bool((await service.answer(accepted)).confirmation) == (first.kind == "confirmation")
    for _ in range(2):
        thread = await service.thread("t")
        await (
            service.chat("t", "yes") if thread.confirmation else service.decide("t", thread.approval.id, "ana", True)
        )
    assert credited(desk) == [20] and len(desk.ran("refund")) == 1 and await verifies(service)
