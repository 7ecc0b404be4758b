"""Runs the commands in examples/README.md, with a scripted model."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from support.model import Line, calls, says

ROOT = Path(__file__).parent.parent


@pytest.fixture
def run_example(cli, model):
    """Returns the thread's timeline."""

    def run(name):
        commands = re.findall(
            rf"`deskgraph (\w+ --desk examples/{name} .*?)`", (ROOT / "examples/README.md").read_text()
        )
        for command in commands:
            words = [str(ROOT / word) if word.startswith("examples/") else word for word in shlex.split(command)]
            assert cli(*words).code == 0
        assert cli("replay", "t", "--verify", "--desk", ROOT / "examples" / name).code == 0
        return cli("replay", "t", "--full").out

    return run


def test_the_supervisor_asks_both_specialists(run_example, model):
    first = {
        "lead": Line(calls=(("ask_orders_agent", {"task": "B-1042?"}), ("ask_workshop_agent", {"task": "Slots?"}))),
        "orders": calls("track_order", {"order_id": "B-1042"}),
        "workshop": calls("list_free_slots"),
    }
    model.then = lambda request: says(f"I found: {request.last}") if request.results else first[request.agent]
    timeline = run_example("supervisor")
    assert "with the courier" in timeline and "Saturday" in json.loads(model.seen[-1].last)["result"]


def test_the_shop_cancels_an_order_after_a_yes(run_example, model):
    model.script(calls("cancel_order", {"order_id": "FP-101"}))
    assert "FP-101 is cancelled." in run_example("shop")


def test_a_helper_reads_the_log_and_its_parent_never_sees_it(run_example, model):
    model.script(calls("delegate", {"task": "Errors on web-1?"}), calls("read_log", {"server": "web-1"}), says("Disk."))
    assert "ERROR disk full" in run_example("delegate") and "00:05" not in model.seen[-1].text


def test_the_agent_keeps_a_note(run_example, model):
    model.script(calls("write_note", {"key": "date", "text": "3 May"}))
    assert "case note date, version 1: 3 May" in run_example("notes")


def test_the_reviewer_stops_a_dose(run_example, model):
    model.script(says("Take two."), says("REVISE: no doses"), says("Please ask our pharmacist."), says("ACCEPT"))
    timeline = run_example("reviewer")
    assert "Please ask our pharmacist." in timeline and "Take two." not in timeline


def test_closing_runs_the_three_stages(run_example, model):
    model.script(says("From 7."), says("They asked about breakfast."), says("breakfast"), says("5"))
    assert re.findall(r"wrap-up, (\w+): (.*)", run_example("wrap_up"))[1:] == [
        ("tags", "['breakfast']"),
        ("quality", "5"),
    ]


def test_the_embedded_desk_answers_on_the_apps_own_route_and_its_own(desk, model):
    app = runpy.run_path(str(ROOT / "examples/embed.py"))["app"]
    with TestClient(app, base_url="http://localhost", client=("127.0.0.1", 1)) as client:
        assert client.post("/ask", params={"text": "Hello"}).json()["owner"] == "billing"
        assert client.get("/support/v1/threads/app-C007").json()["customer_id"] == "C007"
