import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from deskgraph.replay.studio_history import studio_id

from support.model import calls, says
from support.running import free_port, wait_until

pytest.importorskip("langgraph_api", reason="needs the studio extra")


@contextmanager
def running(*command, **options):
    port = free_port()
    process = subprocess.Popen([sys.executable, "-m", *command, "--port", str(port)], text=True, **options)
    try:
        with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:
            yield process, client
    finally:
        process.terminate()
        process.wait(30)


def texts(values):
    return [message["content"] for message in values["messages"] if message["content"]]


@pytest.mark.slow
def test_stored_threads_can_be_stepped_through_forked_and_resumed_and_the_service_sees_none_of_it(desk, model, cli):
    model.script(calls("list_orders"), says("You have two orders."))
    model.script(calls("transfer_to_tech"), calls("file_bug", {"title": "Leaks"}), says("I filed it."))
    model.script(calls("transfer_to_human"))
    cli("chat", "--thread", "story", "--customer", "K1", "What did I order?")
    cli("chat", "--thread", "story", "It leaks")
    cli("chat", "--thread", "stuck", "Get me someone")
    cli("chat", "--thread", "stuck", "Anyone?")
    stored = cli("export", "--all").out

    with running("deskgraph", "studio", "story", "stuck", stdout=subprocess.PIPE) as (process, client):
        assert "baseUrl=http://127.0.0.1" in process.stdout.readline()
        story, stuck = studio_id("story"), studio_id("stuck")
        assert {thread["thread_id"] for thread in client.threads.search()} == {story, stuck}
        history = client.threads.get_history(story, limit=50)[::-1]
        nodes = [node for state in history for node in state["next"] if node != "__start__"]
        assert nodes == ["intake", "billing", "intake", "billing", "tech"]
        assert texts(history[-1]["values"])[-1] == "I filed it." and len(model.seen) == 6

        model.script(calls("file_bug", {"title": "Again"}), says("Filed again."))
        before_tech = next(state for state in history if state["next"] == ["tech"])
        fork = client.runs.wait(story, "desk", checkpoint=before_tech["checkpoint"])
        assert texts(fork)[-1] == "Filed again." and "Simulated" in model.seen[-1].last

        assert client.threads.get_state(stuck)["next"] == ["human"]
        resumed = client.runs.wait(stuck, "desk", command={"resume": "I am here."})
        assert texts(resumed)[-3:-1] == ["Anyone?", "I am here."] and resumed["active"] == "billing"
        client.threads.delete(story)

    assert len(desk.ran("file_bug")) == 1 and cli("export", "--all").out == stored


def test_the_checkouts_langgraph_json_draws_every_edge_and_runs(desk, model, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "langgraph.json", tmp_path)
    os.environ.update(LANGGRAPH_CLI_NO_ANALYTICS="1", LANGGRAPH_NO_VERSION_CHECK="true")
    with running("langgraph_cli", "dev", "--no-browser", "--no-reload") as (_, client):

        def assistants():
            try:
                return client.assistants.search()
            except httpx.TransportError:
                return None

        drawn = client.assistants.get_graph(wait_until(assistants, 120)[0]["assistant_id"])
        edges = {(edge["source"], edge["target"]) for edge in drawn["edges"]}
        assert {("billing", "tech"), ("tech", "billing"), ("billing", "human"), ("tech", "human")} <= edges

        model.script(calls("search_help_center", {"query": "refund"}), calls("add_credit", {"amount": 5}))
        model.script(calls("refund", {"order_id": "ORD-1001"}), says("It is done."))
        thread = client.threads.create()["thread_id"]
        asked = {"messages": [{"role": "user", "content": "Refund it"}], "customer_id": "K1"}
        assert "ORD-1001" in json.dumps(client.runs.wait(thread, "desk", input=asked)["__interrupt__"])
        assert texts(client.runs.wait(thread, "desk", command={"resume": "yes"}))[-1] == "It is done."
    assert not desk.ran("refund") and not desk.ran("add_credit")
