"""Whatever models, customers, operators and crashes do, in whatever order, the promises hold."""

import asyncio
import itertools
import random
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest

from deskgraph.checkpoints import leases
from deskgraph.core.errors import Conflict
from deskgraph.core.steps import DecisionStep, is_message_from
from deskgraph.replay import rerun
from deskgraph.replay.prompts import prompt_of
from deskgraph.service import customers, operators
from deskgraph.service.customers import ButtonPress, Incoming

from support.model import Line, fails, says
from support.prompts import as_sent
from support.rules import give_rules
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
                *[("add_credit", {"amount": number / 100})] * 2,
                ("add_credit", {"amount": 100 + number + 0.5}),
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


async def write(service, thread, text, sent):
    """Send a message under an id that is its place among those sent."""
    await service.accept(Incoming(thread, text, message_id=str(len(sent[thread])), customer_id="K1"))
    sent[thread].append(text)


async def answer_question(service, chance, thread, asked, sent):
    if chance.random() < 0.5:
        await service.accept_press(ButtonPress(thread, asked.id, chance.random() < 0.8))
    else:
        await write(service, thread, chance.choice(["yes", "Yes please", "Ja", "yes, but less"]), sent)
    if chance.random() < 0.25:
        await write(service, thread, "No, wait!", sent)


async def work_on(service, chance, thread):
    if chance.random() < 0.7:
        await service.reply(thread, "ana", "A person here.")
    ways_to_leave = [
        service.release,
        *[partial(service.release, answer=True)] * 2,
        service.unclaim,
        partial(service.assign, queue="general"),
        partial(service.close, tell=chance.random() < 0.5),
    ]
    await chance.choice(ways_to_leave)(thread, "ana")


async def act(service, desk, chance, sent):
    thread = chance.choice("ab")
    state = await service.summary(thread) if sent[thread] else None
    if chance.random() < 0.05:  # The next check gives another summary.
        desk.write("fee", f", less {chance.randrange(1000)}")
    with suppress(Conflict):
        if state and state.confirmation and chance.random() < 0.85:
            await answer_question(service, chance, thread, state.confirmation, sent)
        elif not state or chance.random() < (0.6 if state.status == "open" else 0.2):
            for _ in range(chance.choice([1, 1, 1, 3])):  # Three are a burst.
                await write(service, thread, chance.choice(["yes", *[f"message {len(sent[thread])}"] * 4]), sent)
        elif chance.random() < 0.15:
            again = chance.randrange(len(sent[thread]))
            await service.accept(Incoming(thread, sent[thread][again], message_id=str(again)))
        elif state.approval and chance.random() < 0.9:
            decision = DecisionStep(id=state.approval.id, approve=chance.random() < 0.7, operator="ana")
            await service._begin_turn(operators.decide, thread, decision, None, service.desk)
        elif state.operator:
            await work_on(service, chance, thread)
        elif state.status == "closed":
            await service.reopen(thread, "ana")
        elif state.status == "waiting" and chance.random() < 0.3:
            await service.withdraw(thread)
        elif state.status == "waiting" or chance.random() < 0.1:
            await service.claim(thread, "ana")
        elif chance.random() < 0.3:
            await (service.send(thread, "News.") if chance.random() < 0.6 else service.restart(thread))


def check_permission(start, steps):
    """A write had each yes that the desk requires, for its own arguments, and no message was unread when it began."""
    before = [step for step in steps if step.seq < start.seq]
    written = [step for step in before if is_message_from(step, "customer")]

    def last_question(kind):
        question = [step for step in before if step.kind == kind and step.id == start.id][-1]
        assert (question.tool, question.args) == (start.tool, start.args)
        return question

    if start.tool == "add_credit":
        question = last_question("confirmation")
        shown = next(
            s for s in before if s.kind == "message" and (s.confirmation or {}).get("id") == question.question_id
        )
        answer = next(message for message in written if message.seq > shown.seq)
        assert answer.confirms == question.question_id and answer.text in ("yes", "Yes", "Yes please", "Ja")
        last_check = [step for step in before if step.kind == "check" and step.id == start.id][-1]
        assert question.summary == last_check.summary and question.summary in shown.text
    if start.tool == "refund" or (start.tool == "add_credit" and start.args["amount"] > 100):
        approval = last_question("approval").question_id
        assert any(step.kind == "decision" and step.id == approval and step.approve for step in before)
    elif not (start.tool == "add_credit" and steps[start.turn - 1].kind == "decision"):
        assert written[-1].seq <= start.turn


# Each is a topology, and whether the desk merges bursts.
SHAPES = [("handoff", False), ("handoff", True), ("handoff", False), ("supervisor", True), ("single", False)]


@pytest.mark.parametrize("seed", range(len(SHAPES)))
@pytest.mark.slow
@pytest.mark.both_databases
async def test_no_message_is_lost_and_no_write_is_repeated_or_runs_without_its_yes(start, desk, model, seed):
    topology, merges_bursts = SHAPES[seed % len(SHAPES)]
    give_rules(desk)
    desk.set(f'topology = "{topology}"', "history_turns = 3", f"merge_bursts = {str(merges_bursts).lower()}")
    desk.set(f"answer_while_waiting = {str(seed % 2 == 1).lower()}")
    chance, sent, service = random.Random(seed), {"a": [], "b": []}, await start()
    model.then = odd_model(random.Random(seed))

    async def is_idle():
        return not any([await service._db.read(leases.queued, thread) for thread in sent])

    # How much happens in a number of actions depends on the machine, so they go on until there is enough to judge.
    for count in itertools.count():
        if count >= 120 and len(desk.ran("add_credit")) >= 2:
            break
        assert count < 3000
        await act(service, desk, chance, sent)
        await (until(is_idle, 60) if chance.random() < 0.4 else asyncio.sleep(chance.choice([0, 0.005, 0.03])))
        if chance.random() < 0.04:
            await crash(service)
            service = await start()
            await service._upkeep.look_after_turns()

    await until(is_idle, 60)
    starts = []
    for thread, texts in sent.items():
        steps = await service.steps(thread)
        asked = [step for step in steps if is_message_from(step, "customer")]
        assert [step.text for step in asked if not step.button] == texts
        for step in asked:
            answer = await service.answer(customers.Accepted(thread, step.seq, 0))
            has_joined_the_next = merges_bursts and step is not asked[-1]
            assert answer.replies or answer.status != "open" or has_joined_the_next
        helped_meanwhile = {step.turn for step in steps if step.kind == "meanwhile"}
        assert not [step for step in steps if step.kind == "tool_start" and step.turn in helped_meanwhile]
        assert not (await rerun.verify(service, thread)).differences
        for call in [step for step in steps if step.kind == "model"][::7]:
            prompt = await prompt_of(service, thread, call.seq)
            assert not prompt.exact or as_sent(prompt.model_dump()) in map(as_sent, model.seen)
        for step in [step for step in steps if step.kind == "tool_start"]:
            check_permission(step, steps)
            starts.append(step)

    assert set(Counter(call["title"] for call in desk.ran("file_bug")).values()) <= {1}
    for tool, argument in (("add_credit", "amount"), ("refund", "order_id")):
        effects = {(call[argument], call["key"]) for call in desk.ran(tool)}
        assert len(effects) == len({value for value, _ in effects})
        assert {value for value, _ in effects} <= {step.args[argument] for step in starts if step.tool == tool}
    assert len(model.seen) > 10 and not model.refused
