"""Runs the commands in examples/README.md, with a scripted model."""

import json
import os
import re
import runpy
import shlex
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from support.desks import embedding_model_or_skip
from support.model import Line, calls, says
from support.running import serving
from support.teams import votes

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


def test_a_question_goes_down_the_hierarchy_and_the_answer_comes_up(run_example, model):
    model.script(calls("ask_tech_agent", {"task": "Down?"}), calls("ask_network_agent", {"task": "Leeds?"}))
    model.script(calls("list_outages"), says("Two days."), says("Two days."), says("You are owed two days."))
    assert "a cut cable" in run_example("hierarchy") and "cut cable" not in model.seen[-1].text


def test_the_huddle_counts_the_vote_of_risk_twice(run_example, model):
    agenda = {"question": "Take them back?", "agents": ["loyalty", "quality", "risk"], "choices": ["accept", "refuse"]}
    model.script(calls("huddle", agenda), votes("accept", 0.8), calls("list_known_faults"), votes("accept", 1))
    model.script(votes("refuse", 0.4))
    assert "accept wins the vote. The weights: accept 1.8, refuse 0.8." in run_example("huddle")


def test_the_schema_in_the_helpers_example_is_one_that_an_answer_can_fit(run_example, model):
    schema = (ROOT / "examples/helpers/agents/tenancy.md").read_text().splitlines()[-1]
    model.script(
        calls("delegate", {"task": "A cat?", "role": "a solicitor", "tools": ["read_lease"], "schema": schema})
    )
    model.script(calls("read_lease"), says('{"clause": 87, "allowed": true}'))
    assert "one cat" in run_example("helpers") and json.loads(model.seen[-1].last)["result"]["clause"] == 87


def test_the_shop_hands_a_parcel_to_the_carrier_and_takes_the_next_question_back(cli, tmp_path):
    embedding_model_or_skip()
    readme = (ROOT / "examples/a2a/README.md").read_text()
    os.environ["CARRIER_KEY"] = re.search(r"CARRIER_KEY=(.*)", readme)[1]
    with serving(ROOT / "examples/a2a/carrier", database=tmp_path / "carrier.db") as carrier:
        os.environ["CARRIER_URL"] = str(carrier.base_url)
        questions = re.findall(r'deskgraph chat .* "(.*)"', readme)
        parcel, teas = (cli("chat", "--desk", ROOT / "examples/a2a/shop", "--thread", "t", one) for one in questions)
    assert "the depot in Leeds" in parcel.out and "Sencha" in teas.out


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
