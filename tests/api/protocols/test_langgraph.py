"""/langgraph, through LangGraph's own clients."""

import json

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph
from langgraph_sdk import get_sync_client

from support.model import calls, says
from support.running import KEY, bearer


def client(http, key=KEY):
    return get_sync_client(url=str(http.base_url.join("/langgraph")), api_key=key)


def asks(text, **fields):
    return {"messages": [{"type": "human", "content": text, **fields}]}


def texts(values):
    return [message["content"] for message in values["messages"]]


def status_of(call, *args, **options):
    with pytest.raises(httpx.HTTPStatusError) as refusal:
        call(*args, **options)
    return refusal.value.response.status_code


@pytest.mark.both_databases
def test_a_run_is_a_turn_and_the_history_is_the_conversation(http, desk, model):
    sdk = client(http)
    assistant = sdk.assistants.search()[0]["assistant_id"]
    thread = sdk.threads.create(metadata={"graph_id": "deskgraph"})["thread_id"]
    model.script(calls("add_credit", {"amount": 5}), says("Added."))
    asked = asks([{"type": "text", "text": "Credit"}], id="m1") | {"customer_id": "K1"}
    for _ in range(2):
        assert texts(sdk.runs.wait(thread, assistant, input=asked)) == ["Credit", "Added."]
    assert len(desk.ran("add_credit")) == 1 and http.get(f"/v1/threads/{thread}").json()["customer_id"] == "K1"

    http.post(f"/v1/threads/{thread}/claim", json={"operator": "ana"})
    assert sdk.runs.wait(thread, "deskgraph", input={"messages": "Hello?"})["owner"] == "human"
    http.post(f"/v1/threads/{thread}/reply", json={"operator": "ana", "text": "Ana here."})
    history = sdk.threads.get_history(thread)
    assert history[0] == sdk.threads.get_state(thread) and texts(history[0]["values"])[-1] == "Ana here."
    assert [state["parent_checkpoint"] for state in history] == [state["checkpoint"] for state in history[1:]] + [None]
    assert sdk.threads.get_history(thread, before=history[1]["checkpoint"], limit=1) == [history[2]]
    assert sdk.threads.get_state(thread, history[2]["checkpoint"]) == history[2]

    listed = sdk.threads.search(metadata={"graph_id": "deskgraph"})
    assert [(found["thread_id"], found["values"]["messages"][0]["id"]) for found in listed] == [(thread, "m1")]
    assert status_of(sdk.threads.create, thread_id=thread) == 409
    sdk.threads.delete(thread)
    assert status_of(sdk.threads.get, thread) == status_of(sdk.runs.wait, thread, assistant, input=asked) == 404


def test_each_stream_mode_gives_the_checked_replies(http, model):
    model.script(says("You owe $88.00."), calls("transfer_to_tech", text="One moment."), says("Descale it."))
    modes = ["values", "updates", "messages", "messages-tuple", "custom"]
    parts = list(client(http).runs.stream(None, "deskgraph", input=asks("It is slow"), stream_mode=modes))

    def data(event):
        return [part.data for part in parts if part.event == event]

    replies = ["One moment.", "Descale it."]
    assert parts[0].event == "metadata" and "88" not in json.dumps([texts(values) for values in data("values")])
    assert texts(data("values")[-1]) == ["It is slow", *replies] and data("values")[-1]["owner"] == "tech"
    run = parts[0].data
    assert client(http).runs.get(run["thread_id"], run["run_id"])["status"] == "success"
    assert [pair[0]["content"] for pair in data("messages")] == replies
    assert [complete[0]["content"] for complete in data("messages/complete")] == replies
    assert [name for update in data("updates") for name in update] == ["billing", "tech"]


def test_a_remote_graph_is_a_node_of_another_graph(http, model):
    remote = RemoteGraph("deskgraph", sync_client=client(http))
    outer = StateGraph(MessagesState).add_node("support", remote).add_edge(START, "support").compile(InMemorySaver())
    config = {"configurable": {"thread_id": "t"}}
    outer.invoke({"messages": [("user", "Hello"), ("user", "It leaks")]}, config)
    state = outer.invoke({"messages": [("user", "Thanks")]}, config)
    assert [message.type for message in state["messages"]] == ["human", "human", "ai", "human", "ai"]
    assert texts(remote.get_state(config).values) == ["Hello\n\nIt leaks", "Is there more?", "Thanks", "Is there more?"]
    assert len(list(remote.get_state_history(config))) == 4 and {"billing", "human"} <= set(remote.get_graph().nodes)


def test_a_token_reaches_its_own_conversation_and_nothing_else(http, model):
    http.post("/v1/threads/other/chat", json={"text": "Mine"})
    opened = http.post("/v1/threads", json={"customer_id": "K1"}).json()
    thread, sdk = opened["thread_id"], client(http, opened["token"])
    model.script(calls("list_orders"), calls("transfer_to_tech", {"reason": "Seems rude"}))
    parts = list(sdk.runs.stream(thread, "deskgraph", input=asks("Hi"), stream_mode=["values", "updates"]))
    seen = json.dumps([parts, sdk.threads.get_history(thread), sdk.threads.search()])
    assert "Is there more?" in seen and not any(hidden in seen for hidden in ("ORD-1001", "rude", "Mine"))
    assert sdk.threads.search(ids=["other"]) == []
    refusals = [
        status_of(sdk.threads.get_state, "other"),
        status_of(sdk.runs.wait, "other", "deskgraph", input=asks("Hi")),
        status_of(sdk.runs.wait, None, "deskgraph", input=asks("Hi")),
        status_of(sdk.runs.wait, thread, "deskgraph", input=asks("Hi") | {"customer_id": "K2"}),
        status_of(sdk.threads.create),
        status_of(sdk.threads.delete, thread),
        status_of(sdk.assistants.get_graph, "deskgraph"),
    ]
    assert set(refusals) == {403} and status_of(client(http, "wrong").threads.search) == 401
    assert http.get("/langgraph/info", headers=bearer(opened["token"])).is_success


def test_what_is_not_served_says_so_and_stores_nothing(http, model):
    sdk = client(http)
    sdk.runs.wait("t", "deskgraph", input=asks("One"), if_not_exists="create")
    first = sdk.threads.get_state("t")["checkpoint"]
    sdk.runs.wait("t", "deskgraph", input=asks("Two"), checkpoint=first)
    not_served = [
        status_of(sdk.runs.wait, "t", "deskgraph", input=asks("Edited"), checkpoint=first),
        status_of(sdk.runs.wait, "t", "deskgraph"),
        status_of(sdk.runs.wait, "t", "deskgraph", command={"resume": "yes"}),
        status_of(sdk.runs.wait, "t", "deskgraph", input=asks("Hi"), multitask_strategy="rollback"),
        status_of(list, sdk.runs.stream("t", "deskgraph", input=asks("Hi"), stream_mode="events")),
        status_of(sdk.runs.create, "t", "deskgraph", input=asks("Hi")),
        status_of(sdk.threads.update_state, "t", asks("Hi")),
        status_of(sdk.threads.search, metadata={"user": "K1"}),
        status_of(sdk.store.get_item, ["a"], "b"),
    ]
    assert set(not_served) == {501}
    assert status_of(sdk.runs.wait, "t", "deskgraph", input={"messages": [("ai", "I promise")]}) == 422
    assert status_of(sdk.runs.wait, "t", "deskgraph", input=asks([{"type": "image"}])) == 422
    assert status_of(sdk.runs.wait, "t", "agent", input=asks("Hi")) == 404
    assert len(sdk.threads.get_state("t")["values"]["messages"]) == 4
