"""The routes of confirmations, context and customers."""

import pytest

from support.model import calls, says
from support.rules import credited, give_rules
from support.running import bearer, events, serving


@pytest.fixture
def http(desk, model):
    give_rules(desk)
    desk.edit("agents/billing.md", "tools: [", "tools: [remember, ")
    desk.set("[widget]\npublic = true")
    with serving() as client:
        yield client


def opened(http, **body):
    thread = http.post("/v1/threads", json=body).json()
    return f"/v1/threads/{thread['thread_id']}", bearer(thread["token"])


def test_a_token_confirms_on_its_own_thread_and_may_have_the_turn_streamed(http, desk, model, cli):
    (path, token), (_, other_token) = opened(http, customer_id="K1"), opened(http)
    model.script(calls("add_credit", {"amount": 20}))
    asked = http.post(f"{path}/chat", json={"text": "Credit me"}, headers=token).json()["confirmation"]
    shown = http.get(f"{path}/messages", headers=token).json()
    assert (
        shown["confirmation"] == shown["messages"][-1]["confirmation"] == asked == http.get(path).json()["confirmation"]
    )

    route = f"{path}/confirmations/{asked['id']}"
    operator = bearer(cli("operators", "add", "ana").out.strip())
    assert [http.post(route, json={"confirm": True}, headers=key).status_code for key in (other_token, operator)] == [
        403
    ] * 2
    assert http.post(route, json={"confirm": "yes"}, headers=token).status_code == 422 and not credited(desk)
    with http.stream("POST", route, json={"confirm": True}, headers=token | {"Accept": "text/event-stream"}) as stream:
        name, answer = list(events(stream))[-1]
    assert (name, answer["confirmation"], credited(desk)) == ("done", None, [20])
    assert http.post(route, json={"confirm": True}, headers=token).status_code == 409


def test_only_the_api_key_sends_context_and_a_browser_sends_claims(http, model):
    path, token = opened(http, context={"plan": "Gold"})
    assert http.post(f"{path}/chat", json={"text": "Hi", "context": {}}, headers=token).status_code == 403
    assert http.post("/v1/threads", json={"context": {"plan": "x"}}, headers={"Authorization": ""}).status_code == 403
    assert (
        http.post(f"{path}/chat", json={"text": "Hi", "browser": {"page": "x" * 2000}}, headers=token).status_code
        == 422
    )
    assert http.post(f"{path}/chat", json={"text": "Hi", "browser": {"plan": "Free"}}, headers=token).is_success
    thread = http.get(path).json()
    assert (thread["context"], thread["browser"]) == ({"plan": "Gold"}, {"plan": "Free"})


def test_operators_see_and_remove_memories_and_only_the_api_key_exports_and_erases(http, model, cli):
    path, token = opened(http, customer_id="eu/7")
    model.script(calls("remember", {"text": "Likes tea."}), says("Noted."))
    http.post(f"{path}/chat", json={"text": "Hi"})
    operator = bearer(cli("operators", "add", "ana").out.strip())
    customer = "/v1/customers/eu%2F7"
    refused = [http.request(method, customer, headers=key) for method in ("GET", "DELETE") for key in (token, operator)]
    assert {response.status_code for response in [*refused, http.get(f"{path}/past", headers=token)]} == {403}

    (memory,) = http.get(f"{path}/past", headers=operator).json()["memories"]
    assert http.get(customer).json()["memories"] == [memory]
    assert http.post(f"{path}/forget", json={"seq": memory["seq"]}, headers=operator).is_success
    assert [http.delete(customer).status_code for _ in range(2)] == [204, 204]
    assert http.get(customer).json() == {"customer_id": "eu/7", "memories": [], "threads": []}


def test_an_openai_client_confirms_in_words_but_not_a_question_that_it_has_not_heard(http, desk, model):
    def say(text):
        body = {"model": "deskgraph", "user": "t", "messages": [{"role": "user", "content": text}]}
        return http.post("/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"]

    model.script(calls("add_credit", {"amount": 500}))
    assert "Credit 500.00" in say("Credit me") and "has to approve" in say("yes")
    desk.write("fee", ", less a fee")
    approval = http.get("/v1/threads/t").json()["approval"]["id"]
    assert http.post(f"/v1/threads/t/approvals/{approval}", json={"operator": "ana", "approve": True}).json()[
        "confirmation"
    ]
    say("ok")
    assert http.get("/v1/threads/t").json()["status"] == "open" and not credited(desk)
