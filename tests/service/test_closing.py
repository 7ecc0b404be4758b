"""Closing with a word, by being quiet or by starting anew, and undoing a close."""

import pytest

from deskgraph.core.errors import Conflict
from deskgraph.core.filters import Filter
from deskgraph.service.customers import Incoming

from support.model import calls
from support.running import until

pytestmark = pytest.mark.both_databases


async def age(service, thread_id, seconds):
    update = "UPDATE threads SET updated_at = updated_at - ? WHERE id = ?"
    await service._db.write(lambda tx: tx.run(update, seconds, thread_id))


async def test_a_quiet_thread_closes_and_asks_for_a_rating_but_a_waiting_one_does_not(desk, start, model):
    earlier = await start(background=False)
    for thread_id in ("quiet", "ancient", "busy"):
        await earlier.chat(thread_id, "Hello", context={"locale": "de"})
    await earlier.answer(await earlier.accept(Incoming("waiting", "A person", human=True)))
    fork = await earlier.fork("quiet", (await earlier.messages("quiet"))[0].seq)
    for thread_id, days in {"quiet": 1, "waiting": 1, fork: 1, "ancient": 30}.items():
        await age(earlier, thread_id, days * 86_400)
    desk.set("close_after = 3600")
    service = await start(background=False)
    await service._upkeep._close_quiet_threads(3600)

    assert [thread.thread_id for thread in await service.search(Filter(status="closed"))] == ["ancient", "quiet"]
    assert (await service.messages("ancient"))[-1].role == "agent"
    farewell = (await service.messages("quiet"))[-1]
    assert farewell.asks_rating == "Wie zufrieden waren Sie?"
    await service.rate("quiet", farewell.seq, "down")
    assert [thread.thread_id for thread in await service.search(Filter(rating="down"))] == ["quiet"]


async def test_a_server_closes_quiet_threads_by_itself(desk, start, model):
    desk.set("close_after = 0.1")
    service = await start()
    await service.chat("t", "Hello")
    assert await until(lambda: service.search(Filter(status="closed")))


async def test_an_undone_close_gives_the_customer_their_place_back(desk, start, model):
    desk.set('[queues.money]\nagents = ["billing"]\nfirst_reply_within = 60')
    service = await start()
    await service.answer(await service.accept(Incoming("t", "A person", human=True)))
    before = await service.thread("t")
    assert (await service.close("t", "ana", tell=True)).handled_by == "human"
    assert "without a reply" in (told := (await service.messages("t"))[-1]).text and not told.asks_rating
    after = await service.reopen("t", "ana")
    for field in ("status", "waiting_since", "queue", "due_at", "escalation"):
        assert getattr(after, field) == getattr(before, field)
    assert "asked a person" in (await service.messages("t"))[-1].text
    with pytest.raises(Conflict, match="open already"):
        await service.reopen("t", "ana")


async def test_reopening_gives_an_agent_its_thread_back_and_revives_no_declined_call(desk, service, model):
    model.script(calls("transfer_to_tech"))
    await service.chat("agent", "It leaks")
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    await service.chat("call", "Refund it", customer_id="K1")
    for thread_id in ("agent", "call"):
        await service.close(thread_id, "ana")
    assert [thread.thread_id for thread in await service.search(Filter(owner="tech"))] == ["agent"]
    assert (await service.reopen("agent", "ana")).owner == "tech"
    reopened = await service.reopen("call", "ana")
    assert (reopened.operator, reopened.approval) == ("ana", None)
    await service.release("call", "ana")
    assert (await service.chat("call", "Well?")).status == "open" and not desk.ran("refund")


async def test_a_new_conversation_starts_with_the_default_agent_and_not_during_a_wait(service, model):
    model.script(calls("transfer_to_tech"))
    await service.chat("t", "It leaks")
    for _ in range(2):
        await service.restart("t")
    assert [message.divider for message in await service.messages("t")] == [False, False, True]
    assert (await service.chat("t", "My bill")).owner == "billing" and "new conversation" in model.seen[-1].last
    await service.claim("t", "ana")
    with pytest.raises(Conflict):
        await service.restart("t")


async def test_a_customer_who_had_a_reply_is_asked_for_one_rating_however_often_the_desk_writes(service, model):
    await service.answer(await service.accept(Incoming("t", "A person", human=True)))
    await service.claim("t", "ana")
    await service.reply("t", "ana", "Here you are.")
    await service.unclaim("t", "ana")
    await service.close("t", "ana", tell=True)
    await service.send("t", "It has shipped.")
    await age(service, "t", 7200)
    await service._upkeep._close_quiet_threads(3600)
    assert (await service.thread("t")).status == "closed"
    assert [bool(message.asks_rating) for message in await service.messages("t")][-2:] == [True, False]


async def test_an_undo_calls_no_person_into_a_new_conversation(service, model):
    await service.answer(await service.accept(Incoming("t", "A person", human=True)))
    await service.close("t", "ana", tell=True)
    await service.restart("t")
    assert (await service.reopen("t", "ana")).status == "open" and (await service.messages("t"))[-1].divider
