import asyncio
import threading

import pytest

from deskgraph.checkpoints import timers
from deskgraph.service.customers import Incoming

from support.model import says
from support.running import until

pytestmark = pytest.mark.both_databases
WRAP_UP = '[[wrap_up]]\nname = "summary"\nprompt = "Sum up."'


async def ask_for_a_person(service, thread_id="t"):
    await service.answer(await service.accept(Incoming(thread_id, "A person, please", human=True)))


async def reminders(service, thread_id="t"):
    return sum("Nobody" in message.text for message in await service.messages(thread_id))


async def running(service):
    return {kind for (kind,) in await service._db.read(lambda tx: tx.rows("SELECT kind FROM timers"))}


async def let_time_pass(service, seconds):
    await service._db.write(lambda tx: tx.run("UPDATE timers SET counts_from = counts_from - ?", seconds))


async def test_a_threads_timers_follow_its_status_and_go_with_it(start, desk, model):
    desk.set(WRAP_UP)
    service = await start(background=False)
    await service.chat("t", "Hello")
    assert await running(service) == set()
    await ask_for_a_person(service)
    assert await running(service) == {"reminder"}
    for action, expected in [("claim", {"idle_operator"}), ("unclaim", {"reminder"}), ("close", {"wrap_up"})]:
        await getattr(service, action)("t", "ana")
        assert await running(service) == expected
    await service.delete("t")
    assert await running(service) == set()


async def test_two_workers_remind_once_and_a_new_wait_gets_a_new_reminder(start, model):
    workers = [await start(background=False), await start(background=False)]
    service = workers[0]
    for waits in (1, 2):
        await ask_for_a_person(service)
        await let_time_pass(service, 601)
        await asyncio.gather(*(worker._upkeep.clock.ring_due("reminder") for worker in workers))
        assert await reminders(service) == waits
        await service.claim("t", "ana")
        await service.release("t", "ana")


async def test_an_operator_who_replies_is_not_idle(start, model):
    service = await start(background=False)
    await ask_for_a_person(service)
    await service.claim("t", "ana")
    await let_time_pass(service, 1801)
    (stale,) = await service._db.read(timers.due, "idle_operator", 1800, 10)
    await service.reply("t", "ana", "I am here.")
    await service._upkeep.clock.ring_due("idle_operator")
    assert (await service.thread("t")).status == "claimed" and not await service._db.write(timers.take, stale)


async def test_a_changed_setting_applies_to_the_threads_that_wait_already(start, desk, model):
    before = await start(background=False)
    await ask_for_a_person(before)
    await let_time_pass(before, 100)
    await before._upkeep.clock.ring_due("reminder")
    assert await reminders(before) == 0
    desk.set("wait_notice_after = 60")
    await (await start(background=False))._upkeep.clock.ring_due("reminder")
    assert await reminders(before) == 1


async def test_a_slow_wrap_up_delays_no_reminder_and_runs_again_if_its_worker_dies(start, desk, model):
    desk.set(WRAP_UP)
    service = await start(background=False)
    await service.chat("closed", "Hello")
    model.script(says("Lost.", wait=threading.Event()), says("A greeting."))
    await service.close("closed", "ana")
    await service._upkeep.clock.tick()
    await until(lambda: len(model.seen) == 2)

    await ask_for_a_person(service)
    await let_time_pass(service, 601)
    await service._upkeep.clock.tick()
    await until(lambda: reminders(service))

    await service._upkeep.stop()
    await service.finish_wrap_ups()
    assert (await service.thread("closed")).wrap_up == {"summary": "A greeting."}
