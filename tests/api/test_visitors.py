"""What a thread's token can reach, and how much a visitor may use."""

from contextlib import ExitStack, contextmanager

import pytest

from deskgraph.core.errors import Unauthorized
from deskgraph.service.allowances import network_of
from deskgraph.service.customers import Incoming, TokenHolder

from support.model import says
from support.running import bearer, serving, wait_until


@contextmanager
def desk_with(desk, limits):
    desk.set(f"[limits]\n{limits}")
    with serving() as http:
        yield http


def visitor(http, address="192.0.2.1", **opening):
    """Opens a thread. Returns its path, and the headers of whoever has its token."""
    opened = http.post("/v1/threads", json=opening).json()
    return f"/v1/threads/{opened['thread_id']}", bearer(opened["token"]) | {"X-Forwarded-For": address}


def send(http, who, **body):
    path, headers = who
    return http.post(f"{path}/chat", json={"text": "word " * 400} | body, headers=headers)


@pytest.mark.both_databases
def test_a_visitors_token_dies_when_a_customer_signs_in(http):
    path, headers = visitor(http)
    http.post(f"{path}/chat", json={"text": "I have signed in", "customer_id": "K1"})
    assert http.get(f"{path}/messages", headers=headers).status_code == 401
    assert http.get(f"{path}/messages", headers=bearer(http.post(f"{path}/token").json()["token"])).is_success


async def test_a_message_that_was_let_in_just_before_a_sign_in_is_refused(service):
    thread_id, token = await service.open_thread()
    await service.chat(thread_id, "I have signed in", customer_id="K1")
    with pytest.raises(Unauthorized):
        await service.accept(Incoming(thread_id, "Show the orders", sender=TokenHolder(token, "192.0.2.1")))


def test_callers_who_share_an_idempotency_key_do_not_share_a_thread(http, model):
    def thread_of(text, **headers):
        body = {"messages": [{"role": "user", "content": text}]}
        return http.post("/v1/chat/completions", json=body, headers={"Idempotency-Key": "1", **headers}).headers[
            "X-Thread-Id"
        ]

    signed_in = {"X-Customer-Id": "K1"}
    threads = [thread_of("Hi", **signed_in), thread_of("Hi"), thread_of("Hello"), thread_of("Hi", **signed_in)]
    assert len(set(threads)) == 3 and threads[0] == threads[-1]


@pytest.mark.both_databases
def test_an_address_has_one_budget_for_all_its_threads(desk, model):
    with desk_with(desk, "visitor_chars_per_day = 9000") as http:
        codes = [send(http, visitor(http, f"2001:db8::{number}")).status_code for number in range(1, 4)]
        assert codes == [200, 200, 429] and len(model.seen) == 2
        assert send(http, visitor(http, "2001:db8:0:1::1")).is_success
        assert send(http, visitor(http, "2001:db8::9", customer_id="K1")).is_success
        assert send(http, visitor(http, "2001:db8::9"), human=True).json()["status"] == "waiting"


def test_the_desk_has_one_budget_for_all_visitors_and_a_resend_costs_nothing(desk, model):
    model.script(says("First."))
    with desk_with(desk, "all_visitors_chars_per_day = 5000") as http:
        first = visitor(http)
        assert [send(http, first, message_id="m").json()["replies"][0]["text"] for _ in range(2)] == ["First."] * 2
        refusal = send(http, visitor(http, "198.51.100.1"))
        assert refusal.status_code == 429 and "ask for a person" in refusal.json()["detail"]


def test_an_ipv4_address_is_the_same_in_ipv6_form():
    assert network_of("::ffff:192.0.2.1") == network_of("192.0.2.1") != network_of("::ffff:192.0.2.2")


def test_a_thread_has_only_so_many_event_streams_and_a_closed_one_frees_its_place(desk, model):
    with desk_with(desk, "streams_per_token = 2") as http:
        path, headers = visitor(http)

        def listen(stack):
            return stack.enter_context(http.stream("GET", f"{path}/events", headers=headers)).status_code

        with ExitStack() as stack:
            assert [listen(stack) for _ in range(3)] == [200, 200, 429]
        with ExitStack() as stack:
            assert wait_until(lambda: listen(stack) == 200)
