"""The desk served over A2A, as the SDK's own client sees it."""

import asyncio
import os
import threading
import uuid
from contextlib import AsyncExitStack

import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.helpers import get_artifact_text, get_message_text
from a2a.types import TaskState
from a2a.utils import errors

from deskgraph import Service
from deskgraph.core.errors import BadInput

from support.desks import DeskFolder
from support.model import calls, says
from support.rules import credited, give_rules
from support.running import KEY, bearer, serving, until
from support.teams import add_agent

PARTNERS_KEY = "the-partners-key-0123456789"
WORKING = TaskState.TASK_STATE_WORKING
COMPLETED = TaskState.TASK_STATE_COMPLETED
INPUT_REQUIRED = TaskState.TASK_STATE_INPUT_REQUIRED


@pytest.fixture
def desk(desk):
    os.environ["PARTNERS_KEY"] = PARTNERS_KEY
    give_rules(desk)
    desk.set('[a2a]\nkey = "${PARTNERS_KEY}"')
    return desk


@pytest.fixture
async def connect(http):
    async with AsyncExitStack() as stack:

        async def connect(key=PARTNERS_KEY, version="1.0", url=None, **config):
            session = await stack.enter_async_context(
                httpx.AsyncClient(headers=bearer(key), trust_env=False, timeout=30)
            )
            card = await A2ACardResolver(session, url or str(http.base_url)).get_agent_card()
            del card.supported_interfaces[version == "1.0"]
            return ClientFactory(ClientConfig(httpx_client=session, **{"streaming": False, **config})).create(card)

        yield connect


@pytest.fixture
async def client(connect):
    return await connect()


def request(text, **fields):
    defaults = {"message_id": str(uuid.uuid4()), "role": types.Role.ROLE_USER, "parts": [types.Part(text=text)]}
    return types.SendMessageRequest(message=types.Message(**defaults | fields))


async def send(client, text, **fields):
    (response,) = [response async for response in client.send_message(request(text, **fields))]
    return response.task


async def get(client, task, **fields):
    return await client.get_task(types.GetTaskRequest(id=task.id, **fields))


def said(task):
    return [get_artifact_text(artifact) for artifact in task.artifacts]


def act(http, task, action, **body):
    http.post(f"/v1/threads/{task.context_id}/{action}", json={"operator": "ana", **body}).raise_for_status()


def test_the_card_is_public_and_made_from_the_agents_descriptions(http):
    card = http.get("/.well-known/agent-card.json", headers={"Authorization": ""}).json()
    assert (card["name"], card["capabilities"]) == ("Kettle & Co", {"streaming": True})
    assert [skill["id"] for skill in card["skills"]] == ["billing", "tech"]
    assert card["skills"][0]["description"] == "Orders, charges, prices and refunds."
    assert card["supportedInterfaces"][0]["url"] == str(http.base_url.join("/a2a"))


def test_a_reload_changes_the_card_and_can_take_a2a_away(http, desk):
    desk.edit("desk.toml", "[a2a]", '[a2a]\nurl = "https://example.com/help/"')
    http.post("/v1/desk/reload").raise_for_status()
    assert http.get("/.well-known/agent-card.json").json()["url"] == "https://example.com/help/a2a"
    desk.write("desk.toml", (desk.path / "desk.toml").read_text().partition("[a2a]")[0])
    http.post("/v1/desk/reload").raise_for_status()
    assert http.get("/.well-known/agent-card.json").status_code == http.post("/a2a").status_code == 404


@pytest.mark.both_databases
@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_a_context_is_a_thread_and_a_message_sent_again_is_answered_once(connect, http, model, version):
    client = await connect(version=version)
    model.script(says("Hello."), says("Still here."))
    first = await send(client, "Hi", message_id="m1")
    assert (first.status.state, said(first), first.artifacts[0].name) == (COMPLETED, ["Hello."], "billing")
    second = await send(client, "Are you there?", context_id=first.context_id)
    assert second.id != first.id and said(second) == ["Still here."] and "Hello." in model.seen[1].text
    assert await send(client, "Hi", message_id="m1") == first == await get(client, first) and len(model.seen) == 2
    assert len(http.get(f"/v1/threads/{first.context_id}/messages").json()["messages"]) == 4
    assert [get_message_text(each) for each in (await get(client, first, history_length=1)).history] == ["Hello."]


async def test_a_stream_has_each_reply_as_soon_as_it_is_finished(connect, model):
    heard_first = threading.Event()
    model.script(calls("transfer_to_tech", {"reason": "PRIVATE"}, text="One moment."), says("Fixed.", wait=heard_first))
    events = []
    async for event in (await connect(streaming=True)).send_message(request("It leaks")):
        events.append(event)
        if "One moment." in str(event):
            heard_first.set()
    assert events[0].task.status.state == WORKING and events[-1].status_update.status.state == COMPLETED
    assert get_artifact_text(events[-2].artifact_update.artifact) == "Fixed." and "PRIVATE" not in str(events)


async def test_a_caller_need_not_wait_and_any_worker_knows_the_task(connect, model):
    go = threading.Event()
    model.script(says("Late.", wait=go))
    task = await send(await connect(polling=True), "Hi")
    assert task.status.state == WORKING
    with serving() as other:
        elsewhere = await connect(url=str(other.base_url), streaming=True)
        updates = elsewhere.subscribe(types.SubscribeToTaskRequest(id=task.id))
        await anext(updates)
        go.set()
        assert [event async for event in updates][-1].status_update.status.state == COMPLETED
        assert said(await get(elsewhere, task)) == ["Late."]


async def test_a_confirmation_is_input_required_and_a_yes_completes_the_task(client, desk, model):
    model.script(calls("add_credit", {"amount": 5}), says("Credited."))
    task = await send(client, "Credit me 5")
    assert task.status.state == INPUT_REQUIRED and "Credit 5.00" in get_message_text(task.status.message)
    for _ in range(2):
        done = await send(client, "yes", task_id=task.id, message_id="yes")
        assert (done.id, done.status.state, said(done), credited(desk)) == (task.id, COMPLETED, ["Credited."], [5])
    with pytest.raises(errors.UnsupportedOperationError, match="task is over"):
        await send(client, "yes", task_id=task.id)


async def test_a_confirmation_that_expires_cancels_its_task(client, http, desk, model):
    desk.set("confirm_within = 0.2")
    http.post("/v1/desk/reload").raise_for_status()
    model.script(calls("add_credit", {"amount": 5}))
    task = await send(client, "Credit me 5")

    async def is_cancelled():
        return (await get(client, task)).status.state == TaskState.TASK_STATE_CANCELED

    await until(is_cancelled)
    assert not credited(desk)


@pytest.mark.both_databases
async def test_a_task_goes_on_working_while_a_person_has_it_and_brings_their_words(client, connect, http, model):
    model.script(calls("transfer_to_human", {"reason": "PRIVATE"}))
    task = await send(client, "Help")
    assert task.status.state == WORKING and task.metadata["waitsForPerson"]
    assert "a person" in get_message_text(task.status.message)
    assert "another company's agent" in http.get(f"/v1/threads/{task.context_id}").json()["escalation"]["brief"]
    assert (await send(client, "Anyone?", task_id=task.id)).id == task.id

    updates = (await connect(streaming=True)).subscribe(types.SubscribeToTaskRequest(id=task.id))
    await anext(updates)
    act(http, task, "claim")
    act(http, task, "comments", text="PRIVATE")
    act(http, task, "reply", text="Sorted.")
    assert get_artifact_text((await anext(updates)).artifact_update.artifact) == "Sorted."
    act(http, task, "close")
    assert [event async for event in updates][-1].status_update.status.state == COMPLETED
    await send(client, "Something new", context_id=task.context_id)
    final = await get(client, task)
    assert said(final) == ["Sorted."] and not final.metadata and "PRIVATE" not in str(final)


async def test_a_task_that_is_closed_with_no_reply_is_cancelled(client, http, model):
    model.script(calls("transfer_to_human", text="One moment."))
    task = await send(client, "Help")
    act(http, task, "close")
    status = (await get(client, task)).status
    assert status.state == TaskState.TASK_STATE_CANCELED and "a person" not in get_message_text(status.message)


async def test_the_sdk_logs_nothing_of_a_request(http, caplog):
    http.post("/a2a", json={"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": "PRIVATE"}})
    assert "PRIVATE" not in caplog.text


async def test_a_task_lasts_through_a_confirmation_and_an_approval(client, http, desk, model):
    model.script(calls("add_credit", {"amount": 500}), says("Credited."))
    task = await send(client, "Credit me 500")
    assert (await send(client, "yes", task_id=task.id)).status.state == WORKING
    approval = http.get(f"/v1/threads/{task.context_id}").json()["approval"]["id"]
    act(http, task, f"approvals/{approval}", approve=True)
    done = await get(client, task)
    assert (done.status.state, said(done), credited(desk)) == (COMPLETED, ["Credited."], [500])


async def test_the_partner_reaches_only_anonymous_threads_that_it_began(client, connect, http, model):
    for thread_id in ("order-1", "a2a-ours"):
        http.post(f"/v1/threads/{thread_id}/chat", json={"text": "PRIVATE"})
    assert (await send(client, "Hi", context_id="order-1")).context_id == "order-1"
    assert "PRIVATE" not in model.seen[-1].text and http.get("/v1/threads/a2a-order-1").is_success

    signed_in = await send(client, "Hi")
    http.post(f"/v1/threads/{signed_in.context_id}/chat", json={"text": "PRIVATE", "customer_id": "K1"})
    admin = await connect(KEY)
    admins = await send(admin, "PRIVATE")
    for task in (signed_in, admins, types.Task(id="a2a-ours.2", context_id="a2a-ours")):
        assert said(await get(admin, task))
        with pytest.raises(errors.TaskNotFoundError):
            await get(client, task)
        with pytest.raises(errors.InvalidParamsError, match="no such context"):
            await send(client, "Hi", context_id=task.context_id)


def test_the_partners_key_opens_no_other_route_and_no_lesser_key_opens_this_one(http):
    token = http.post("/v1/threads").json()
    for path in ("/v1/inbox", "/metrics", "/v1/models", f"/v1/threads/{token['thread_id']}/messages"):
        assert http.get(path, headers=bearer(PARTNERS_KEY)).status_code == 403
    assert http.post("/v1/threads", headers=bearer(PARTNERS_KEY)).status_code == 403
    keys = {"Bearer wrong": 401, "": 401, f"Bearer {token['token']}": 403}
    assert {key: http.post("/a2a", headers={"Authorization": key}).status_code for key in keys} == keys


def test_the_partner_is_held_to_its_rate(desk, model):
    desk.edit("desk.toml", "[a2a]", "[a2a]\nper_minute = 2")
    with serving() as http:
        assert 429 in [http.post("/a2a", headers=bearer(PARTNERS_KEY)).status_code for _ in range(5)]
        assert http.post("/a2a").status_code == 200


async def test_a_bad_request_is_refused_with_its_cause_and_stores_nothing(client, http):
    refusals = [
        (" ", {}, errors.InvalidParamsError, "blank"),
        ("x" * 32_001, {}, errors.InvalidParamsError, "32,000"),
        ("Hi", {"context_id": "a\nb"}, errors.InvalidParamsError, "printable"),
        ("Hi", {"message_id": ""}, errors.InvalidParamsError, None),
        ("Hi", {"role": types.Role.ROLE_AGENT}, errors.InvalidParamsError, "role"),
        ("Hi", {"parts": [types.Part(raw=b"x")]}, errors.ContentTypeNotSupportedError, "only text"),
        ("Hi", {"task_id": "made-up"}, errors.TaskNotFoundError, None),
        ("Hi", {"task_id": "made.99999999999999"}, errors.TaskNotFoundError, None),
    ]
    for text, fields, error, cause in refusals:
        with pytest.raises(error, match=cause):
            await send(client, text, **fields)
    assert http.get("/v1/threads").json()["threads"] == []


async def test_a_task_cannot_be_cancelled_and_goes_with_its_thread(client, http):
    task = await send(client, "Hi")
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(types.CancelTaskRequest(id=task.id))
    with pytest.raises(errors.InvalidParamsError, match="another context"):
        await send(client, "Hi", task_id=task.id, context_id="other")
    http.delete(f"/v1/threads/{task.context_id}")
    with pytest.raises(errors.TaskNotFoundError):
        await get(client, task)


@pytest.mark.parametrize(("key", "cause"), [("", "needs the variable"), ("short", "16"), (KEY, "of its own")])
async def test_a_key_that_is_missing_short_or_shared_stops_the_start(start, key, cause):
    os.environ.update(PARTNERS_KEY=key, DESKGRAPH_API_KEY=KEY)
    with pytest.raises(BadInput, match=cause):
        await start()


@pytest.fixture
async def shop(http, tmp_path):
    """Another desk, all of whose threads go to the served one."""
    shop = DeskFolder(tmp_path / "shop")
    shop.set('default_agent = "kettles"')
    add_agent(shop, "kettles", f"a2a: {http.base_url}", "key: ${PARTNERS_KEY}")
    async with Service(shop.path, tmp_path / "shop.db") as service:
        yield service


async def test_a_customer_of_one_desk_confirms_at_another(shop, desk, model):
    model.script(calls("add_credit", {"amount": 5}), says("Credited."))
    assert "Credit 5.00" in (await shop.chat("t", "Credit me 5")).text and not credited(desk)
    assert (await shop.chat("t", "yes")).text == "Credited." and credited(desk) == [5]


async def test_a_desk_calls_its_own_person_when_its_partner_waits_for_one(shop, model):
    model.script(calls("transfer_to_human"))
    assert (await asyncio.wait_for(shop.chat("t", "It is hard"), 20)).owner == "human"
    assert "waits for a person of its own" in (await shop.thread("t")).escalation.brief


async def test_a_desk_that_is_its_own_partner_does_not_go_round_for_ever(client, http, desk, model):
    add_agent(desk, "mirror", f"a2a: {http.base_url}", "key: ${PARTNERS_KEY}")
    http.post("/v1/desk/reload").raise_for_status()
    model.then = lambda _: calls("transfer_to_mirror")
    assert http.post("/v1/threads/t/chat", json={"text": "Hi"}).json()["owner"] == "human"
    assert len(http.get("/v1/threads").json()["threads"]) == 2
