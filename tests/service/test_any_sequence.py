"""Whatever models, customers, operators and crashes do, in whatever order, the promises hold."""

import asyncio
import itertools
import random
from collections import Counter
from contextlib import suppress

import pytest

from deskgraph.checkpoints import leases
from deskgraph.core.errors import Conflict
from deskgraph.core.steps import is_message_from
from deskgraph.replay import rerun
from deskgraph.service import customers, operators
from deskgraph.service.customers import Incoming

from support.model import Line, fails, says
from support.running import crash, until


def odd_model(chance):
    numbers = itertools.count(1)

    def call(number):
        return chance.choice(
            [
                *((f"transfer_to_{name}", {}) for name in ("tech", "tech", "billing", "human")),
                *((f"ask_{name}_agent", {"task": "Look"}) for name in ("tech", "billing")),
                ("list_orders", {}),
                ("file_bug", {"title": f"bug {number}"}),
                ("add_credit", {"amount": number}),
                ("refund", {"order_id": f"order {number}"}),
                ("add_credit", '{"amount": '),
                ("no such tool!", ""),
            ]
        )

    def play(request):
        number, wait = next(numbers), chance.choice([0, 0, 0.02])
        if chance.random() < 0.2:
            return chance.choice([says(""), says("It is $123.45."), says("<tool_call>"), fails(400)])
        made = [call(number) for _ in range(chance.choice([0, 0, 1, 2, 3]))]
        return Line(chance.choice(["Noted.", "Noted.", None]), (*made, *made[: chance.randrange(2)]), wait=wait)

    return play


async def act(service, chance, sent):
    thread = chance.choice("ab")
    if chance.random() < 0.6 or not sent[thread]:
        again = sent[thread] and chance.random() < 0.2
        text = chance.choice(sent[thread]) if again else f"message {len(sent[thread])}"
        await service.accept(Incoming(thread, text, message_id=text, customer_id="K1"))
        sent[thread] += [] if again else [text]
        return
    state = await service.summary(thread)
    with suppress(Conflict):
        if state.approval and chance.random() < 0.8:
            decision = (thread, state.approval.id, "ana", chance.random() < 0.7, service.desk)
            await service._begin_turn(operators.decide, *decision)
        elif state.operator:
            await service.reply(thread, "ana", "A person here.")
            await chance.choice([service.release, service.release, service.unclaim, service.close])(thread, "ana")
        elif state.status == "waiting" or chance.random() < 0.3:
            await service.claim(thread, "ana")


@pytest.mark.parametrize(
    ("seed", "topology"), list(enumerate(["handoff", "handoff", "handoff", "supervisor", "single"]))
)
@pytest.mark.slow
@pytest.mark.both_databases
async def test_no_message_is_lost_no_write_is_repeated_and_no_request_is_malformed(start, desk, model, seed, topology):
    desk.set(f'topology = "{topology}"', "history_turns = 3")
    chance, sent, service = random.Random(seed), {"a": [], "b": []}, await start()
    model.then = odd_model(random.Random(seed))
    for _ in range(120):
        await act(service, chance, sent)
        await asyncio.sleep(chance.choice([0, 0.005, 0.03]))
        if chance.random() < 0.04:
            await crash(service)
            service = await start()
            await service._upkeep.look_after_turns()

    async def is_idle():
        return not any([await service._db.read(leases.queued, thread) for thread in sent])

    await until(is_idle, 60)
    for thread, texts in sent.items():
        steps = await service.steps(thread)
        asked = [step for step in steps if is_message_from(step, "customer")]
        assert [step.text for step in asked] == texts
        for step in asked:
            answer = await service.answer(customers.Accepted(thread, step.seq, 0))
            assert answer.replies or answer.status != "open"
        assert not (await rerun.verify(service, thread)).differences

    assert set(Counter(call["title"] for call in desk.ran("file_bug")).values()) <= {1}
    for tool, argument in (("add_credit", "amount"), ("refund", "order_id")):
        effects = {(call[argument], call["key"]) for call in desk.ran(tool)}
        assert len(effects) == len({value for value, _ in effects})
    assert len(model.seen) > 10 and not model.refused
