import base64
import logging
import os
import random
import threading

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from deskgraph.checkpoints import outbox
from deskgraph.service import announcer, courier
from deskgraph.service.channel import channels_of
from deskgraph.service.customers import Incoming

from support.model import Line, calls, says
from support.running import until

SECRET, OLD_SECRET = (f"whsec_{base64.b64encode(letter * 32).decode()}" for letter in (b"n", b"o"))


@pytest.fixture
def hook(desk, listen):
    def add(name, *lines):
        receiver = listen()
        os.environ.update({f"{name.upper()}_URL": f"{receiver.url}/secret-path", "HOOK_SECRET": SECRET})
        signed = [] if any("slack" in line for line in lines) else ['secret = "${HOOK_SECRET}"']
        desk.set("\n".join([f"[webhooks.{name}]", f'url = "${{{name.upper()}_URL}}"', *signed, *lines]))
        return receiver

    return add


async def settled(service):
    def idle(tx):
        return not (tx.value("SELECT 1 FROM threads WHERE announced < seq") or outbox.backlogs(tx))

    await until(lambda: service._db.read(idle))


def texts(receiver):
    return [posted.json["data"]["text"] for posted in receiver.taken]


@pytest.mark.both_databases
async def test_each_event_arrives_in_order_and_passes_the_reference_verifier(hook, start, model):
    crm = hook("crm")
    os.environ["HOOK_SECRET"] = f"{SECRET} {OLD_SECRET}"
    service = await start()
    refunds = tuple(("refund", {"order_id": order}) for order in ("ORD-1001", "ORD-1002"))
    model.script(Line(calls=refunds), calls("transfer_to_human"))
    await service.chat("t1", "Refund ORD-1001 and ORD-1002, 请", customer_id="K1")
    approvals = []
    for _ in refunds:
        approvals.append((await service.summary("t1")).approval)
        await service.decide("t1", approvals[-1].id, "ana", False)
    await service.claim("t1", "ana")
    await service.reply("t1", "ana", "Désolée.")
    await service.comment("t1", "ana", "Private.")
    await service.close("t1", "ana")
    await settled(service)

    events = [Webhook(SECRET).verify(posted.body, posted.headers) for posted in crm.taken]
    assert [event["type"].split(".")[1] for event in events] == [
        *("requested", "sent", "requested", "escalated", "sent", "sent", "closed")
    ]
    assert [events[place]["data"]["approval"] for place in (0, 2)] == [dict(approval) for approval in approvals]
    assert events[3]["data"]["reason"] == "requested" and "请" in events[3]["data"]["brief"]
    assert events[5]["data"].items() >= {"thread_id": "t1", "customer_id": "K1", "text": "Désolée."}.items()
    assert len({posted.headers["webhook-id"] for posted in crm.taken}) == len(events)
    assert Webhook(OLD_SECRET).verify(crm.taken[0].body, crm.taken[0].headers) == events[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(crm.taken[0].body + b" ", crm.taken[0].headers)


@pytest.mark.both_databases
async def test_two_replicas_and_a_flaky_receiver_deliver_each_reply_once_and_in_order(hook, start, model):
    crm, chance = hook("crm"), random.Random(7)
    crm.answer = lambda posted: chance.choice([200, 200, 200, 200, 500, 302])
    replicas = [await start(), await start()]
    model.then = lambda request: says(f"About {request.last}")
    for letter in "abcde":
        for thread in range(5):
            await chance.choice(replicas).chat(f"t{thread}", letter)
    await settled(replicas[0])
    for thread in range(5):
        own = [posted.json["data"]["text"] for posted in crm.taken if posted.json["data"]["thread_id"] == f"t{thread}"]
        assert own == [f"About {letter}" for letter in "abcde"]
    assert len(crm.tried) > len({posted.headers["webhook-id"] for posted in crm.tried}) == 25


@pytest.mark.both_databases
async def test_a_destination_that_hangs_delays_no_other(hook, start, model, monkeypatch):
    monkeypatch.setattr(courier, "AT_ONCE", 2)
    monkeypatch.setattr("deskgraph.service.channel.Channel.timeout", 60)
    dead, alive, revived = hook("dead"), hook("alive"), threading.Event()
    dead.answer = lambda posted: revived.wait(60) and 200
    service = await start()
    for thread in range(5):
        await service.chat(f"t{thread}", "Hi")
    await until(lambda: len(alive.taken) == 5 and len(dead.tried) == 2)
    revived.set()
    await settled(service)
    assert len(dead.taken) == 5


@pytest.mark.both_databases
async def test_what_was_not_delivered_outlives_the_process_and_no_log_names_a_secret(hook, start, model, caplog):
    caplog.set_level(logging.DEBUG)
    crm = hook("crm")
    crm.answer = lambda posted: 503
    first = await start()
    await first.chat("t1", "Hi")
    await until(lambda: len(crm.tried) > 1)
    await first.__aexit__()
    crm.answer = lambda posted: 200
    await settled(await start())
    assert texts(crm) == ["Is there more?"]
    logged = str([(record.getMessage(), vars(record)) for record in caplog.records])
    assert "HTTP 503" in logged and "secret-path" not in logged and SECRET[6:] not in logged


@pytest.mark.both_databases
async def test_a_parcel_whose_taker_died_is_sent_by_another(hook, start, model):
    crm = hook("crm")
    doomed = await start(background=False)
    await doomed.chat("t1", "Hi")
    await announcer.catch_up(doomed._db, channels_of(doomed.desk))
    assert len(await doomed._db.write(outbox.take, "webhooks.crm", 5, 0.5)) == 1
    await settled(await start())
    assert texts(crm) == ["Is there more?"]


@pytest.mark.both_databases
async def test_retry_after_is_honoured_and_a_parcel_is_given_up_when_it_is_old(hook, start, model):
    crm = hook("crm")
    crm.answer = lambda posted: (429, {"Retry-After": "600"})
    service = await start()
    await service.chat("t1", "Hi")
    await until(lambda: service._db.read(lambda tx: tx.value("SELECT 1 FROM outbox WHERE due_at > ?", tx.now + 500)))
    await announcer.give_up_old(service._db, [])
    assert await service._db.read(outbox.backlogs)
    await service._db.write(lambda tx: tx.run("UPDATE outbox SET at = at - ?", outbox.LIFETIME))
    await announcer.give_up_old(service._db, [])
    assert not await service._db.read(outbox.backlogs) and len(crm.tried) == 1


@pytest.mark.both_databases
async def test_the_past_forks_and_imported_steps_are_not_announced(hook, start, model, monkeypatch):
    monkeypatch.setattr(announcer, "BATCH", 2)
    before = await start()
    for thread in range(5):
        await before.chat(f"t{thread}", "Hi")
    await settled(before)
    await before.__aexit__()

    crm, quiet = hook("crm", 'events = ["Reply.Sent"]'), await start(background=False)
    await quiet.chat("moved", "Hi")
    await quiet._db.write(lambda tx: tx.run("UPDATE threads SET imported = seq WHERE id = 'moved'"))
    await quiet.chat(await quiet.fork("t0", (await quiet.messages("t0"))[0].seq), "Hi")
    model.script(says("New."))
    await quiet.chat("moved", "Hi")
    await quiet.close("moved", "ana")
    await settled(await start())
    assert texts(crm) == ["New."]


async def test_slack_hears_who_is_waiting_and_a_customers_words_stay_text(hook, start, model):
    slack = hook("team", 'format = "slack"')
    service = await start()
    await service.chat("taken", "Hi")
    await service.claim("taken", "ana")
    for text in ("&" * 300, "&" * 300, "<!channel> <https://example.com|our site>"):
        await service.answer(await service.accept(Incoming("@here", text, human="<" in text)))
    await settled(service)
    (message,) = [posted.json for posted in slack.taken]
    assert message["text"] == "Kettle &amp; Co: a customer is waiting for a person"
    parts = [block.get("text") or block["elements"][0] for block in message["blocks"]]
    assert all(part["type"] == "plain_text" and len(part["text"]) <= 3000 for part in parts)
    assert "&lt;!channel&gt;" in parts[1]["text"] and parts[1]["text"].endswith("&amp;…")
    assert b"<" not in slack.taken[0].body


@pytest.mark.parametrize("command", ["check", "serve"])
@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[webhooks.a]\nurl = "http://127.0.0.1:9"\nsecret = "${UNSET_SECRET}"', "UNSET_SECRET"),
        ('[webhooks.a]\nurl = "http://127.0.0.1:9"\nsecret = "${WEAK}"', "WEAK must be whsec_"),
        ('[webhooks.a]\nurl = "http://127.0.0.1:9"\nsecret = "hunter2"', "Name its variable"),
        ('[webhooks.a]\nurl = "http://127.0.0.1:9"', "needs a secret"),
        ('[webhooks.a]\nurl = "${WEAK}"\nformat = "Slack"', "must be an address"),
        ('[webhooks.a]\nurl = "hunter2"\nformat = "slack"', "must be an address"),
        ('[webhooks.a]\nurl = "http://127.0.0.1:9"\nformat = "slack"\nevents = ["thread.close"]', '"thread.closed"?'),
        ('[chatwoot]\nurl = "http://127.0.0.1:9"\ntoken = "${WEAK}"', "CHATWOOT_BOT_SECRET"),
    ],
)
def test_a_mistake_in_a_destination_is_named_at_the_start_without_its_secret(desk, cli, command, table, cause):
    os.environ["WEAK"] = "hunter2"
    desk.set(table)
    ran = cli(command, *(["--port", "0"] if command == "serve" else []))
    assert ran.code == 2 and cause in " ".join(ran.err.split()) and "hunter2" not in ran.err


@pytest.mark.both_databases
async def test_a_late_first_reply_is_announced_once_with_its_queue(hook, desk, start, model):
    crm = hook("crm", 'events = ["thread.overdue"]')
    desk.set('[queues.money]\nagents = ["billing"]\nfirst_reply_within = 0.05')
    service, _ = await start(), await start()
    await service.answer(await service.accept(Incoming("t", "A person, please", human=True)))
    await until(lambda: crm.taken)
    await service.claim("t", "ana")
    await service.unclaim("t", "ana")
    await service._upkeep.clock.ring_due("overdue")
    await settled(service)
    assert [(posted.json["type"], posted.json["data"]["queue"]) for posted in crm.taken] == [
        ("thread.overdue", "money")
    ]
