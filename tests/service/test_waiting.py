"""Queues and due times, the agent who helps meanwhile, and the ways out of a wait."""

import threading
import time

import pytest

from deskgraph.core.errors import BadInput, Conflict
from deskgraph.service.customers import Incoming

from support.model import calls, fails, says
from support.rules import verifies
from support.running import crash, until

pytestmark = pytest.mark.both_databases
ENGINEERS = '[queues.Engineers]\ndescription = "Faults."\nagents = ["tech"]\nfirst_reply_within = 600'


async def wait_for_person(service, thread_id="t", text="A person, please", **more):
    return await service.answer(await service.accept(Incoming(thread_id, text, human=True, **more)))


async def texts(service, role, thread_id="t"):
    return [message.text for message in await service.messages(thread_id) if message.role == role]


async def test_a_thread_lands_in_its_agents_queue_or_the_one_that_the_agent_names(desk, start, model):
    desk.set(ENGINEERS, '[queues.money]\nagents = ["billing"]')
    service = await start()
    model.script(calls("transfer_to_tech"), calls("transfer_to_human", {"queue": "nonsense"}))
    await service.chat("fault", "It leaks")
    model.script(calls("transfer_to_human", {"queue": "General"}), calls("refund", {"order_id": "ORD-1001"}))
    await service.chat("named", "A legal matter")
    await service.chat("approval", "Refund it", customer_id="K1")
    assert "engineers: Faults." in str(model.seen[0].tools["transfer_to_human"])
    inbox = await service.inbox()
    assert [(thread.queue, bool(thread.due_at)) for thread in inbox] == [
        ("engineers", True),
        ("general", False),
        ("money", False),
    ]
    assert [thread.thread_id for thread in await service.inbox(queues=["MONEY", "general"])] == ["named", "approval"]
    with pytest.raises(BadInput, match='Did you mean "engineers"'):
        await service.inbox(queues=["enginers"])


async def test_under_a_lead_the_queue_is_that_of_the_specialist_it_asked(desk, start, model):
    desk.set('topology = "supervisor"', ENGINEERS)
    model.script(calls("ask_tech_agent", {"task": "Why?"}), says("No idea."), calls("transfer_to_human"))
    service = await start()
    await service.chat("t", "It leaks")
    assert (await service.thread("t")).queue == "engineers"


async def test_a_moved_thread_keeps_its_wait_and_is_due_until_a_person_replies(desk, start, model):
    desk.set(ENGINEERS)
    service = await start()
    await wait_for_person(service)
    since = (await service.thread("t")).waiting_since
    await service.claim("t", "ana")
    moved = await service.assign("t", "ana", queue="engineers")
    assert (moved.status, moved.waiting_since, moved.due_at) == ("waiting", since, pytest.approx(since + 600, abs=0.01))
    assert (await service.assign("t", "ana", to="ben")).operator == "ben"
    assert (await service.assign("t", "ana", to="ana")).due_at == moved.due_at
    assert (await service.reply("t", "ana", "Hello")).due_at is None
    assert (await service.assign("t", "ana", queue="general")).waiting_since == since


async def test_a_thread_goes_to_no_colleague_who_has_no_key_and_leaves_one_whose_key_is_revoked(service):
    for name in ("ana", "ben"):
        await service.access.add_operator(name)
    await wait_for_person(service)
    with pytest.raises(BadInput, match='Did you mean "ben"'):
        await service.assign("t", "admin", to="benn")
    await service.assign("t", "ana", to="ben")
    await service.access.revoke_operator("ben")
    assert (await service.claim("t", "ana")).operator == "ana"


async def test_the_agent_who_called_answers_meanwhile_and_can_change_nothing(desk, start, model):
    desk.set("answer_while_waiting = true")
    service = await start()
    model.script(calls("transfer_to_tech"), calls("transfer_to_human"))
    await service.chat("t", "It leaks", customer_id="K1")
    before = await service.thread("t")
    model.script(calls("file_bug", {"title": "Leaks"}), calls("transfer_to_billing"), says("Descale it."))
    answer = await service.chat("t", "What can I try?")
    assert (answer.text, answer.status, answer.owner) == ("Descale it.", "waiting", "human")
    assert model.seen[-1].agent == "tech" and not desk.ran("file_bug")

    for line in (calls("transfer_to_human"), fails(400)):
        model.script(line)
        assert "Nobody on our team is free yet" in (await service.chat("t", "Hello?")).text
    assert not (await wait_for_person(service)).replies
    after = await service.thread("t")
    assert (after.waiting_since, after.escalation) == (before.waiting_since, before.escalation)
    assert await verifies(service, "t")


async def test_no_specialist_and_no_python_agent_writes_meanwhile(desk, start, model):
    desk.set("answer_while_waiting = true", 'topology = "supervisor"')
    desk.write("agents/coder.py", 'description = "Code."\n\ndef agent(state):\n    raise SystemExit\n')
    service = await start()
    await wait_for_person(service, customer_id="K1")
    model.script(
        calls("ask_billing_agent", {"task": "Credit 5."}), calls("add_credit", {"amount": 5}), says("I cannot.")
    )
    model.script(calls("ask_coder_agent", {"task": "Do it."}), says("A person will."))
    assert (await service.chat("t", "Credit me")).text == "A person will."
    assert not desk.ran("add_credit") and "does not run while" in model.seen[-1].last


async def test_a_burst_during_the_wait_gets_one_reply_and_a_claim_drops_one_that_is_unfinished(desk, start, model):
    desk.set("answer_while_waiting = true", "merge_bursts = true")
    service = await start()
    await wait_for_person(service)
    model.script(says("Dropped.", wait=(written := threading.Event())), says("Both."))
    first = await service.accept(Incoming("t", "One"))
    await until(lambda: model.seen)
    second = await service.accept(Incoming("t", "Two"))
    written.set()
    assert [(await service.answer(turn)).status for turn in (first, second)] == ["waiting"] * 2

    model.script(says("Too late.", wait=(written := threading.Event())))
    third = await service.accept(Incoming("t", "Three"))
    await service.claim("t", "ana")
    written.set()
    assert (await service.answer(third)).status == "claimed"
    assert await texts(service, "agent") == ["Both."] and await verifies(service, "t")


async def test_a_withdrawal_has_the_agent_answer_only_what_was_written_during_the_wait(service, model):
    model.script(calls("transfer_to_tech"), calls("transfer_to_human"))
    await service.chat("t", "It leaks")
    assert (await service.withdraw("t")).owner == "tech" and len(model.seen) == 2
    await wait_for_person(service)
    await service.chat("t", "How loud is it?")
    model.script(says("Not very."))
    await service.withdraw("t")
    await until(lambda: texts(service, "agent"))
    assert await texts(service, "agent") == ["Not very."] and await verifies(service, "t")
    await service.claim("t", "ana")
    with pytest.raises(Conflict, match="has this thread already"):
        await service.withdraw("t")


async def test_a_doubt_about_a_write_cannot_be_withdrawn(desk, start, model):
    desk.set("tool_timeout = 0.05")
    service = await start()
    model.script(calls("transfer_to_tech"), calls("file_bug", {"title": "Leaks"}))
    with desk.holding():
        await service.chat("t", "Report it", customer_id="K1")
    assert not (await service.chat_status("t")).can_withdraw
    with pytest.raises(Conflict, match="whether a change was made"):
        await service.withdraw("t")


async def test_a_hand_back_answers_a_question_once_even_across_a_crash_and_never_a_bare_request(start, model):
    service = await start()
    await wait_for_person(service, text="Help!")
    await service.claim("t", "ana")
    await service.release("t", "ana", answer=True)
    await service.claim("t", "ana")
    await service.chat("t", "Is it loud?")
    await service.reply("t", "ana", "No.")
    await service.release("t", "ana", answer=True)
    assert not model.seen

    await service.claim("t", "ana")
    await service.chat("t", "When do I renew?")
    model.script(says("Lost.", wait=threading.Event()), says("In May."))
    await service.release("t", "ana", "tech", answer=True)
    await until(lambda: model.seen)
    await crash(service)
    service = await start()
    assert await until(lambda: texts(service, "agent")) == ["In May."] and model.seen[-1].agent == "tech"
    assert await verifies(service, "t")


async def test_out_of_hours_an_approval_says_so_too_and_no_reminder_follows(desk, start, model):
    in_two_days = time.strftime("%a", time.gmtime(time.time() + 2 * 86_400))
    desk.set(f'[hours]\n{in_two_days} = "09:00-17:00"')
    service = await start(background=False)
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    assert (
        "approve this first" in (text := (await service.chat("t", "Refund", customer_id="K1")).text) and "9:00" in text
    )
    await service._db.write(lambda tx: tx.run("UPDATE timers SET counts_from = 1"))
    await service._upkeep.clock.ring_due("reminder")
    assert len(await texts(service, "notice")) == 1
