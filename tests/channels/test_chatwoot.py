import threading
from pathlib import Path

import pytest

from deskgraph.desk.settings import Notices

from support.model import calls, says
from support.rules import credited, give_rules
from support.running import wait_until


def written(chatwoot, count):
    wait_until(lambda: len(chatwoot.written) >= count)
    return chatwoot.written


def escalate(chatwoot, model):
    model.script(calls("transfer_to_human", {"reason": "asked"}))
    chatwoot.customer_says("A person, please.")
    return written(chatwoot, 3)


def said(chatwoot, role):
    return [message["text"] for message in chatwoot.thread("/messages")["messages"] if message["role"] == role]


@pytest.mark.both_databases
def test_a_message_is_stored_and_acknowledged_before_the_model_answers_and_only_once(chatwoot, model):
    model.script(says("Hello.", wait=(answer := threading.Event())), says("Again."))
    event = chatwoot.message("Hi")
    assert [chatwoot.post(event).status_code for _ in range(3)] == [200] * 3
    assert said(chatwoot, "customer") == ["Hi"] and not chatwoot.written
    chatwoot.customer_says("Hi")
    answer.set()
    assert written(chatwoot, 2) == [("reply", "Hello."), ("reply", "Again.")]
    assert said(chatwoot, "operator") == []


def test_only_a_fresh_well_signed_event_is_believed(chatwoot):
    event = chatwoot.message("Hi")
    unsigned = chatwoot.desk.post("/v1/channels/chatwoot", json=event)
    refused = [unsigned, chatwoot.post(event, secret="another"), *(chatwoot.post(event, age=s) for s in (400, -400))]
    assert [response.status_code for response in refused] == [401] * 4
    assert "clock" in refused[-1].json()["detail"]
    assert chatwoot.post(b"{not json").status_code == 422
    assert "conversation.id" in chatwoot.post(event | {"conversation": {"id": "../x"}}).json()["detail"]
    for other in (
        [],
        {"event": "webwidget_triggered"},
        event | {"event": "message_updated"},
        event | {"private": True},
    ):
        assert chatwoot.post(other).json() == {"status": "ignored"}
    chatwoot.operator_sets("open")
    chatwoot.customer_says("This one is for the people.")
    assert chatwoot.desk.get("/v1/threads").json()["threads"] == []


@pytest.mark.both_databases
def test_an_escalation_leaves_the_brief_and_opens_and_the_agent_answers_when_it_is_handed_back(chatwoot, model, cli):
    notice, note, status = escalate(chatwoot, model)
    assert note[0] == "note" and "Wants: A person, please." in note[1]
    assert (status, notice) == (("status", "open"), ("reply", Notices().escalated))
    assert chatwoot.thread()["operator"] == "chatwoot"
    chatwoot.customer_says("It leaks.")
    chatwoot.operator_says("We sent a new lid.")
    chatwoot.operator_says("Between us only.", private=True)
    assert len(model.seen) == 1

    chatwoot.operator_sets("pending")
    chatwoot.customer_says("Thanks!")
    assert written(chatwoot, 4)[3:] == [("reply", "Is there more?")]
    assert "It leaks." in model.seen[-1].text and "We sent a new lid." in model.seen[-1].text
    assert "Between us" not in model.seen[-1].text
    assert cli("replay", chatwoot.THREAD, "--verify").code == 0
    Path("thread.jsonl").write_text(cli("export", chatwoot.THREAD).out)
    chatwoot.desk.delete(f"/v1/threads/{chatwoot.THREAD}")
    assert cli("import", "thread.jsonl").code == 0


@pytest.mark.both_databases
def test_an_operators_word_on_a_pending_conversation_is_heard_once_and_never_sent_back(chatwoot, model):
    chatwoot.customer_says("Hi")
    written(chatwoot, 1)
    event = chatwoot.message("The blue one is in stock.", "outgoing", {"name": "Sample Operator", "type": "user"})
    del event["conversation"]["updated_at"]  # as older versions have it
    chatwoot.post(event)
    chatwoot.post(event)
    chatwoot.customer_says("Good.")
    assert written(chatwoot, 2) == [("reply", "Is there more?")] * 2
    assert model.seen[-1].text.count("The blue one") == 1


@pytest.mark.both_databases
def test_a_thread_that_chatwoot_has_never_returns_to_the_desks_inbox(chatwoot, model):
    escalate(chatwoot, model)
    chatwoot.desk.post("/v1/threads/other/chat", json={"text": "Hi"})
    chatwoot.desk.post("/v1/threads/other/claim", json={"operator": "ana"})
    inbox = wait_until(lambda: chatwoot.desk.get("/v1/inbox").json()["threads"])
    assert [thread["thread_id"] for thread in inbox] == ["other"]


@pytest.mark.both_databases
def test_a_handing_back_is_understood_from_a_message_alone(chatwoot, model):
    chatwoot.tells = False
    escalate(chatwoot, model)
    wait_until(lambda: 'backlog{destination="chatwoot"} 0' in chatwoot.desk.get("/metrics").text)
    chatwoot.status = "pending"
    chatwoot.customer_says("Hello?")
    assert written(chatwoot, 4)[3] == ("reply", "Is there more?")


@pytest.mark.both_databases
def test_pending_is_no_handing_back_before_chatwoot_has_heard_or_when_it_comes_late(chatwoot, model):
    chatwoot.fails = lambda body: 500
    model.script(calls("transfer_to_human"))
    chatwoot.customer_says("A person, please.")
    wait_until(lambda: chatwoot.thread()["status"] == "waiting")
    chatwoot.customer_says("Hello?")
    wait_until(lambda: len(chatwoot.receiver.tried) > 1)
    chatwoot.customer_says("Anyone?")
    late = chatwoot.message("Well?")
    chatwoot.fails = lambda body: None
    assert [kind for kind, _ in written(chatwoot, 3)] == ["reply", "note", "status"]
    chatwoot.post(late)
    assert chatwoot.thread()["status"] == "claimed" and len(model.seen) == 1
    assert said(chatwoot, "customer") == ["A person, please.", "Hello?", "Anyone?", "Well?"]


@pytest.mark.both_databases
def test_opening_the_conversation_drops_the_reply_being_written_and_resolving_closes_the_thread(chatwoot, model):
    model.script(says("Too late.", wait=(answer := threading.Event())))
    chatwoot.customer_says("Hi")
    wait_until(lambda: model.seen)
    chatwoot.operator_sets("open")
    answer.set()
    chatwoot.operator_sets("resolved")
    assert chatwoot.thread()["status"] == "closed"
    chatwoot.customer_says("One more thing.")
    assert [done for done in written(chatwoot, 2) if done[0] != "note"] == [("reply", "Is there more?")]


@pytest.mark.both_databases
def test_an_approval_is_noted_and_its_outcome_reaches_the_customer(chatwoot, model, desk):
    chatwoot.meta = {"sender": {"identifier": "K1"}, "hmac_verified": True}
    model.script(calls("refund", {"order_id": "ORD-1001"}), says("Refunded."))
    chatwoot.customer_says("Refund ORD-1001")
    note, notice = written(chatwoot, 2)
    assert note[0] == "note" and "refund(" in note[1] and notice == ("reply", Notices().approval)
    chatwoot.customer_says("To my card, please.")
    path = f"/v1/threads/{chatwoot.THREAD}/approvals/{chatwoot.thread()['approval']['id']}"
    chatwoot.desk.post(path, json={"operator": "ana", "approve": True}).raise_for_status()
    assert written(chatwoot, 3)[2] == ("reply", "Refunded.")
    assert [call["customer_id"] for call in desk.ran("refund")] == ["K1"] and "To my card" in model.seen[-1].text


@pytest.mark.both_databases
def test_only_a_verified_identifier_is_a_customer_and_a_change_of_it_calls_a_person(chatwoot, model):
    chatwoot.meta = {"sender": {"identifier": "K2"}, "hmac_verified": False}
    chatwoot.customer_says("Hi")
    assert chatwoot.thread()["customer_id"] is None
    for count, identifier in enumerate(["K1", "K2"], 1):
        written(chatwoot, count)
        chatwoot.meta = {"sender": {"identifier": identifier}, "hmac_verified": True}
        chatwoot.customer_says("My orders?")
    assert written(chatwoot, 5)[4] == ("status", "open")
    assert chatwoot.thread()["customer_id"] == "K1" and len(model.seen) == 2


@pytest.mark.both_databases
def test_an_attachment_is_answered_and_an_over_long_message_goes_to_a_person(chatwoot, model):
    chatwoot.customer_says(None, attachments=[{"id": 1, "file_type": "image"}])
    chatwoot.customer_says(" ")
    chatwoot.customer_says("odd \0 \ud800")
    assert [kind for kind, _ in written(chatwoot, 3)] == ["reply"] * 3 and "image" in model.seen[0].last
    chatwoot.customer_says("word " * 20_000)
    assert written(chatwoot, 6)[5] == ("status", "open")
    assert said(chatwoot, "customer")[-1].endswith("The whole message is in Chatwoot.]")


@pytest.mark.both_databases
def test_a_refused_reply_holds_up_nothing_and_opens_the_conversation_for_a_person(chatwoot, model):
    chatwoot.fails = lambda body: 422 if body.get("content") == "First." else None
    model.script(says("First."))
    chatwoot.customer_says("One")
    (_, note), opened = written(chatwoot, 2)
    assert "Chatwoot did not take a reply (HTTP 422)" in note and opened == ("status", "open")
    assert 'destination="chatwoot",outcome="dropped"} 1' in chatwoot.desk.get("/metrics").text


def test_an_auto_reply_gets_no_answer_and_the_first_mails_subject_counts(chatwoot, model):
    chatwoot.customer_says("I am away.", content_attributes={"email": {"subject": "Away", "auto_reply": True}})
    chatwoot.customer_says("See the subject.", content_attributes={"email": {"subject": "The lid leaks"}})
    written(chatwoot, 1)
    chatwoot.customer_says("Still.", content_attributes={"email": {"subject": "Re: The lid leaks"}})
    written(chatwoot, 2)
    assert [request.last for request in model.seen] == ["The lid leaks\n\nSee the subject.", "Still."]


def test_a_reply_from_the_whatsapp_app_is_an_operators_and_is_not_sent_back(chatwoot, model):
    chatwoot.customer_says("Hi")
    written(chatwoot, 1)
    echo = chatwoot.message("I will ring you.", "outgoing", content_attributes={"external_echo": True})
    chatwoot.post(echo | {"sender": None}).raise_for_status()
    chatwoot.customer_says("Thanks")
    assert written(chatwoot, 2) == [("reply", "Is there more?")] * 2
    assert "a person on the team, wrote:) I will ring you." in model.seen[-1].text


def test_what_the_desk_writes_first_reaches_chatwoot_with_its_files(chatwoot):
    chatwoot.receiver.answer = lambda posted: 200
    path = f"/v1/threads/{chatwoot.THREAD}"
    file = chatwoot.desk.post(f"{path}/attachments", files={"file": ("label.txt", b"Ship to the depot")}).json()
    chatwoot.desk.post(f"{path}/messages", json={"text": "It has shipped.", "message_id": "s-1"})
    chatwoot.desk.post(f"{path}/messages", json={"text": "Your label.", "attachments": [file["id"]]})
    wait_until(lambda: len(chatwoot.receiver.taken) == 2)
    plain, form = chatwoot.receiver.taken
    assert plain.json["content"] == "It has shipped." and form.headers["content-type"].startswith("multipart/form-data")
    for part in (b'name="attachments[]"; filename="label.txt"', b"Ship to the depot", b"Your label.", b"\r\nfalse\r\n"):
        assert part in form.body


def test_customers_words_make_no_template_link_or_mention(chatwoot, model):
    model.script(says("{{{contact.email}} and `{{kept}}`"), calls("transfer_to_human"))
    chatwoot.customer_says("Hi")
    chatwoot.customer_says("[@x](mention://user/1/x) {% if x %} {{agent.email}}")
    (_, reply), _, (_, note), _ = written(chatwoot, 4)
    assert reply == "{ { {contact.email}} and `{{kept}}`"
    assert not any(markup in note for markup in ("](", "mention://", "{%", "{{agent"))


def test_what_operators_do_in_the_console_reaches_chatwoot(chatwoot, model):
    def act(action, **more):
        chatwoot.desk.post(f"/v1/threads/{chatwoot.THREAD}/{action}", json={"operator": "ana", **more})

    chatwoot.customer_says("Hi")
    written(chatwoot, 1)
    act("claim")
    act("reply", text="I am here.")
    assert written(chatwoot, 4)[2:] == [("status", "open"), ("reply", "I am here.")]
    act("close")
    assert written(chatwoot, 5)[4] == ("status", "resolved")


def test_a_desk_without_the_table_says_so(http):
    response = http.post("/v1/channels/chatwoot", json={})
    assert response.status_code == 404 and "[chatwoot]" in response.json()["detail"]


def test_a_confirmation_is_asked_in_words_and_only_a_yes_after_its_delivery_counts(desk, request, model):
    give_rules(desk)
    chatwoot = request.getfixturevalue("chatwoot")
    model.script(calls("add_credit", {"amount": 20}), calls("add_credit", {"amount": 20}))
    chatwoot.fails = lambda body: 503
    chatwoot.customer_says("Credit me")
    wait_until(lambda: chatwoot.thread()["confirmation"])
    chatwoot.customer_says("yes")
    wait_until(lambda: len(said(chatwoot, "notice")) == 2)
    assert not credited(desk)

    chatwoot.fails = lambda body: None
    assert written(chatwoot, 2)[1] == ("reply", Notices().confirm.format(summary="Credit 20.00"))
    wait_until(lambda: 'outbox_backlog{destination="chatwoot"} 0' in chatwoot.desk.get("/metrics").text)
    chatwoot.customer_says("yes")
    assert wait_until(lambda: credited(desk)) == [20]
