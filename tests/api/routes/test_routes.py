import os
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import pytest
from fastapi import FastAPI

from deskgraph import Service, create_app

from support.model import calls, says
from support.running import KEY, bearer, events, serving

CHAT = "/v1/threads/t/chat"
JSON = {"Content-Type": "application/json"}
NOBODY = {"Authorization": ""}


def test_a_stream_has_the_handoff_the_text_and_last_the_answer(http, model):
    model.script(calls("transfer_to_tech"), says("Use vinegar. 然后冲洗。\u2028Then rinse."))
    with http.stream("POST", CHAT, json={"text": "Scale"}, headers={"Accept": "text/event-stream"}) as response:
        stream = list(events(response))
    assert [name for name, _ in stream if name != "delta"] == ["handoff", "reply", "done"]
    assert stream[0][1] == stream[-1][1]["handoffs"][0] == {"from": "billing", "to": "tech", "reason": ""}
    assert "".join(data["text"] for name, data in stream if name == "delta") == stream[-1][1]["replies"][0]["text"]


def test_events_go_on_from_the_last_id_and_end_with_the_thread(http):
    first = http.post(CHAT, json={"text": "One"}).json()["replies"][0]["seq"]
    http.post("/v1/threads/t/claim", json={"operator": "ana"})
    with http.stream("GET", "/v1/threads/t/events", headers={"Last-Event-ID": str(first - 1)}) as response:
        live = events(response)
        assert next(live)[1]["seq"] == first
        http.post("/v1/threads/t/reply", json={"operator": "ana", "text": "Two"})
        assert next(live)[1]["text"] == "Two"
        http.delete("/v1/threads/t")
        assert list(live) == []


def test_a_bad_request_names_its_cause_and_stores_nothing(http):
    for body, status, cause in [
        ('{"text": 7}', 422, "text: Input should be a valid string"),
        ('{"text": "Hi", "customerId": "K1"}', 422, "customerId: there is no such field"),
        ('{"text": "Hi", "\\ud83d": 1}', 422, "valid string"),
        ('{"text": ', 422, "not valid JSON"),
        ("[" * 100_000, 422, "32 levels"),
        (" " * 1_100_000, 413, "1 MiB"),
    ]:
        response = http.post(CHAT, content=body, headers=JSON)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert "Content-Type" in http.post(CHAT, data={"text": "Hi"}).json()["detail"]
    assert http.post("/v1/threads/a%09b/chat", json={"text": "Hi"}).status_code == 422
    assert http.get("/v1/threads").json() == {"threads": []}
    assert http.post(CHAT, json={"text": "[" * 100}).is_success


def test_a_token_is_for_one_threads_chat_and_sees_no_reasons(http, model):
    made = http.post("/v1/threads", json={"customer_id": "K1"}).json()
    path, token = f"/v1/threads/{made['thread_id']}", bearer(made["token"])
    model.script(calls("transfer_to_tech", {"reason": "Rude customer"}))
    answer = http.post(f"{path}/chat", json={"text": "Hi"}, headers=token)
    assert answer.is_success and "Rude" not in answer.text and "Rude" in http.get(f"{path}/steps").text
    rating = {"seq": answer.json()["replies"][0]["seq"], "rating": "up"}
    assert http.post(f"{path}/ratings", json=rating, headers=token).status_code == 204

    for method, forbidden, body in [
        ("POST", CHAT, {"text": "Hi"}),
        ("POST", f"{path}/chat", {"text": "Hi", "customer_id": "K1"}),
        ("POST", f"{path}/token", None),
        ("POST", f"{path}/claim", {"operator": "me"}),
        ("GET", path, None),
        ("GET", "/v1/inbox", None),
        ("DELETE", path, None),
    ]:
        assert http.request(method, forbidden, json=body, headers=token).status_code == 403
    http.delete(path)
    assert http.post(f"{path}/chat", json={"text": "Hi"}, headers=token).status_code == 401


@pytest.mark.both_databases
def test_every_route_but_the_public_ones_needs_a_key(http):
    paths = http.get("/openapi.json").json()["paths"]
    routes = [
        (method, path) for path in paths for method in paths[path] if path.startswith(("/v1/threads", "/v1/inbox"))
    ]
    assert len(routes) > 15
    for method, path in routes:
        for headers in (NOBODY, bearer("wrong"), bearer("dgo_wrong")):
            assert http.request(method, path.replace("{", "").replace("}", ""), headers=headers).status_code == 401
    assert http.get("/healthz", headers=NOBODY).status_code == 200


def test_a_token_expires(desk, model):
    desk.set("token_lifetime = 0.000001")
    with serving() as http:
        made = http.post("/v1/threads").json()
        response = http.get(f"/v1/threads/{made['thread_id']}/messages", headers=bearer(made["token"]))
    assert response.status_code == 401 and "expired" in response.text


@pytest.mark.both_databases
def test_visitors_come_from_listed_sites_and_are_rate_limited_but_the_key_is_not(desk, model):
    desk.set('[widget]\npublic = true\norigins = ["https://shop.example"]', "[limits]\ntoken_per_minute = 2")
    with serving() as http:
        assert http.post("/v1/threads", headers=NOBODY | {"Origin": "https://other.example"}).status_code == 403
        assert http.post("/v1/threads", headers=NOBODY, json={"customer_id": "K1"}).status_code == 403
        made = http.post("/v1/threads", headers=NOBODY | {"Origin": "https://shop.example"})
        assert made.headers["Access-Control-Allow-Origin"] == "https://shop.example"
        path, token = f"/v1/threads/{made.json()['thread_id']}", made.json()["token"]
        renewed = http.post(f"{path}/token", headers=bearer(token)).json()["token"]
        sent = [http.post(f"{path}/chat", json={"text": "Hi"}, headers=bearer(renewed)) for _ in range(5)]
        assert any(response.status_code == 429 and "Retry-After" in response.headers for response in sent)
        assert http.post(f"{path}/chat", json={"text": "Hi"}).is_success


@pytest.mark.both_databases
def test_an_operators_key_acts_in_its_own_name_until_it_is_revoked(http, cli):
    secret = cli("operators", "add", "ana").out.strip()
    key = bearer(secret)
    http.post(CHAT, json={"text": "Hi"})
    assert http.post("/v1/threads/t/claim", json={"operator": "ben"}, headers=key).status_code == 403
    assert http.post("/v1/threads/t/claim", headers=key).json()["operator"] == "ana"
    assert http.delete("/v1/threads/t", headers=key).status_code == 403
    assert http.post("/v1/threads/t/token", headers=key).status_code == 403
    assert http.post(CHAT, json={"text": "As the customer"}, headers=key).status_code == 403
    assert "ana" in cli("operators").out and cli("backup", "copy.db").code == 0
    assert secret.encode() not in Path("copy.db").read_bytes()
    cli("operators", "revoke", "ana")
    assert http.get("/v1/inbox", headers=key).status_code == 401


@pytest.mark.parametrize("foreign", [{"Host": "shop.example"}, {"Origin": "https://shop.example"}, {"Origin": "null"}])
def test_with_no_key_only_this_machines_own_pages_are_answered(desk, model, foreign):
    with serving(key="") as http:
        assert http.get("/v1/inbox", headers={"Origin": str(http.base_url).rstrip("/")}).status_code == 200
        assert http.get("/v1/inbox", headers=foreign).status_code == 403


async def test_the_desk_can_be_mounted_in_another_app(desk, model):
    os.environ["DESKGRAPH_API_KEY"] = KEY
    service = Service()

    @asynccontextmanager
    async def lifespan(app):
        async with service:
            yield

    app = FastAPI(lifespan=lifespan)
    app.mount("/support", create_app(service))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://shop.example", headers=bearer(KEY))
    async with lifespan(app), client:
        assert (await client.post(f"/support{CHAT}", json={"text": "Hi"})).json()["owner"] == "billing"
