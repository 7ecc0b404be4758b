"""The routes and commands for a team: the live stream, resending, writing first, and visitors who come back."""

import json
import time
from pathlib import Path

import pytest

from support.model import calls, says
from support.rules import credited, give_rules
from support.running import bearer, events, serving

NO_KEY = {"Authorization": ""}


def post(http, path, **body):
    return http.post(f"/v1/threads/{path}", json=body)


def next_of(stream, wanted, fits=bool):
    return next(data for name, data in stream if name == wanted and fits(data))


@pytest.mark.both_databases
def test_the_consoles_stream_brings_what_another_worker_does(http):
    with serving() as other, http.stream("GET", "/v1/events", params={"operator": "ana", "thread": "t"}) as response:
        stream = events(response)
        assert next_of(stream, "inbox") == {"waiting": [], "claimed": []}
        post(other, "t/chat", text="My lid leaks", human=True)
        assert next_of(stream, "inbox", lambda inbox: inbox["waiting"])["waiting"][0]["preview"] == "My lid leaks"
        post(other, "t/chat", text="Are you there?")
        assert next_of(stream, "inbox", lambda inbox: "Are you there?" in str(inbox))
        with other.stream("GET", "/v1/events", params={"operator": "ben", "thread": "t"}):
            assert next_of(stream, "viewers", lambda viewers: "ben" in viewers["threads"].get("t", []))
        assert next_of(stream, "viewers", lambda viewers: "ben" not in viewers["threads"].get("t", []))
    token = post(http, "t/token").json()["token"]
    assert http.get("/v1/events", headers=bearer(token)).status_code == 403


def test_a_threads_stream_has_statuses_only_for_a_client_that_asks(http):
    post(http, "t/chat", text="Help", human=True)
    with (
        http.stream("GET", "/v1/threads/t/events?status=true") as asked,
        http.stream("GET", "/v1/threads/t/events") as plain,
    ):
        stream = events(asked)
        assert next_of(stream, "status")["can_withdraw"]
        post(http, "t/claim", operator="ana")
        assert next_of(stream, "status")["status"] == "claimed"
        post(http, "t/reply", operator="ana", text="Hello")
        old_stream = events(plain)
        assert [next(old_stream)[0] for _ in range(3)] == ["message"] * 3


@pytest.mark.both_databases
def test_a_reply_or_note_that_is_sent_again_is_stored_once_whoever_has_the_thread_by_then(http, cli):
    post(http, "t/chat", text="Help", human=True, message_id="1")
    post(http, "t/claim", operator="ana")
    for _ in range(2):
        for route in ("reply", "comments"):
            assert post(http, f"t/{route}", operator="ana", text="On it.", message_id="1").status_code == 200
            assert post(http, f"t/{route}", operator="ana", text="Other.", message_id="1").status_code == 409
        post(http, "t/unclaim", operator="ana")
    assert http.get("/v1/threads/t/steps").text.count("On it.") == 2
    Path("t.jsonl").write_text(cli("export", "t").out)
    assert cli("import", "t.jsonl", "--replace").code == 0


def test_only_the_back_end_writes_first_and_a_yes_to_that_confirms_nothing(desk, model, cli):
    give_rules(desk)
    with serving() as http:
        model.script(calls("add_credit", {"amount": 20}))
        assert post(http, "t/chat", text="Credit me", customer_id="K1").json()["confirmation"]
        token = post(http, "t/token").json()["token"]
        assert http.post("/v1/threads/t/messages", json={"text": "x"}, headers=bearer(token)).status_code == 403
        assert "[email]" in post(http, "t/messages", text="x", to="kim@example.org").text
        assert post(http, "t/messages", text="x", customer_id="K2").status_code == 409
        assert post(http, "t/messages", text="Did ORD-77 come? It cost $12.").json()["author"] == "billing"
        model.script(says("Good: ORD-77, for $12."))
        assert post(http, "t/chat", text="Yes").json()["replies"][0]["text"] == "Good: ORD-77, for $12."
    assert not credited(desk) and cli("replay", "t", "--verify").code == 0


def test_a_return_key_outlasts_a_token_gets_only_tokens_and_ends_at_a_sign_in(desk, model):
    desk.set("token_lifetime = 0.05", "[widget]\npublic = true")
    with serving() as http:
        visitor, other = (http.post("/v1/threads", json={"remember": True}, headers=NO_KEY).json() for _ in range(2))
        path = f"/v1/threads/{visitor['thread_id']}"

        def renew(return_key):
            return http.post(f"{path}/token", json={"return_key": return_key}, headers=NO_KEY).status_code

        assert renew(visitor["token"]) == renew(other["return_key"]) == 401
        time.sleep(0.06)
        for key in (visitor["token"], visitor["return_key"]):
            assert http.get(f"{path}/messages", headers=bearer(key)).status_code == 401
        assert renew(visitor["return_key"]) == 200
        http.post(f"{path}/chat", json={"text": "Hi", "customer_id": "K1"})
        assert renew(visitor["return_key"]) == 401
        assert http.post(f"{path}/token", json={"remember": True}).status_code == 403


def test_signing_out_revokes_one_browsers_token_or_with_the_key_all(http):
    first = http.post("/v1/threads", json={"customer_id": "K1"}).json()
    path = f"/v1/threads/{first['thread_id']}"
    second = http.post(f"{path}/token").json()

    def statuses():
        return [http.get(f"{path}/messages", headers=bearer(one["token"])).status_code for one in (first, second)]

    http.post(f"{path}/sign-out", headers=bearer(first["token"]))
    assert statuses() == [401, 200]
    http.post(f"{path}/sign-out")
    assert statuses() == [401, 401]


@pytest.mark.both_databases
def test_a_search_forgives_a_customers_spelling_and_uses_every_word(http):
    def found(**wanted):
        return [thread["thread_id"] for thread in http.get("/v1/threads", params=wanted).json()["threads"]]

    long_words = "alphabet borrowed carriage dinosaur elephant football graceful handsome"
    post(http, "visitor/chat", text=f"{long_words} tea")
    for thread_id, customer_id in {"upper": "MÜLLER 1", "lower": "müller 1"}.items():
        post(http, f"{thread_id}/chat", text=long_words, customer_id=customer_id)
    assert found(customer_id=" Müller1 ") == ["lower", "upper"] and found(customer_id="MÜLLER 1") == ["upper"]
    assert found(text="visitor 1") == found(customer_id="Visitor 1") == found(text=f"{long_words} tea") == ["visitor"]
    assert found(text="".join(map(chr, range(0x4E00, 0x4E00 + 500)))) == []


def test_the_terminal_does_what_the_console_does(desk, model, cli):
    desk.set("[queues.engineers]\nfirst_reply_within = 0.001")
    Path("log.txt").write_text("disk full")
    send = ["send", "t", "It has shipped.", "--customer", "K1", "--attach", "log.txt", "--message-id", "m"]
    assert "It has shipped." in cli(*send).out and cli(*send).code == 0
    model.script(calls("transfer_to_human"))
    cli("chat", "--thread", "t", "--attach", "log.txt", "It leaks")
    assert "disk full" in model.seen[-1].last and "attached: log.txt" in cli("replay", "t").out
    cli("assign", "t", "--queue", "engineers")
    cli("chat", "--thread", "t", "Anyone?")
    inbox = cli("inbox", "--queue", "engineers").out
    assert "in engineers, OVERDUE since" in inbox and "Last wrote: Anyone?" in inbox
    assert "Is there more?" in cli("withdraw", "t").out

    cli("claim", "t")
    cli("reply", "t", "", "--attach", "log.txt")
    cli("close", "t", "--tell")
    assert "is claimed" in cli("reopen", "t").out
    cli("chat", "--thread", "t", "One more")
    held = json.loads(cli("threads", "--json").out)["threads"][0]["asked"]
    assert "no agent answers until you run: deskgraph release fork-" in cli("fork", "t", "--before", held).err
    assert "fork-" not in cli("threads", "--no-forks").out
    model.script(says("Here you are."))
    assert "Here you are." in cli("release", "t", "--answer").out and cli("replay", "t", "--verify").code == 0
