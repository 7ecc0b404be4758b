"""A thread with confirmations in exports, cases, Studio and `build_graph`."""

import json
from pathlib import Path

import pytest
import yaml
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from deskgraph import build_graph
from deskgraph.evaluation.saving import case_of
from deskgraph.replay.studio_graph import compile_for_studio
from deskgraph.replay.studio_history import rebuild, studio_id

from support.model import calls
from support.rules import ask_for_credit, credited, give_rules

THREAD = {"configurable": {"thread_id": studio_id("t")}}
ASKED = {"messages": [("user", "Credit me")]}


@pytest.fixture(autouse=True)
def rules(desk):
    give_rules(desk)


def test_the_terminal_asks_and_a_saved_case_passes_unedited(cli, desk, model):
    model.script(calls("add_credit", {"amount": 500}))
    assert (
        "Please confirm: Credit 500.00"
        in cli("chat", "--thread", "t", "--context", '{"plan": "Gold"}', "Credit me").out
    )
    cli("chat", "--thread", "t", "yes")
    assert "Credit 500.00 (The customer has confirmed this.)" in cli("inbox").out
    approval = json.loads(cli("inbox", "--json").out)["threads"][0]["approval"]["id"]
    assert cli("decline", "t", approval, "--reason", "Too much.").code == 0 and "Too much." in model.seen[-1].last
    assert "needs confirmation and approval" in cli("replay", "t").out

    Path("cases.yaml").write_text(cli("case", "t").out)
    model.script(calls("add_credit", {"amount": 500}))
    assert cli("eval", "cases.yaml").code == 0 and "Gold" in model.seen[-1].text
    model.script(calls("add_credit", {"amount": 5000}))
    assert "not asked to confirm" in cli("eval", "cases.yaml").out


async def test_a_press_of_the_button_is_saved_in_a_case_as_confirm(service, model):
    await service.confirm("t", (await ask_for_credit(service, model, 20)).confirmation.id)
    (case,) = yaml.safe_load(await case_of(service, "t"))
    assert case["turns"][1]["confirm"] is True and case["turns"][1]["tools"] == ["add_credit"]


def test_an_imported_confirmation_waits_for_a_person(cli, desk, model):
    model.script(calls("add_credit", {"amount": 20}))
    cli("chat", "--thread", "t", "Credit me")
    Path("t.jsonl").write_text(exported := cli("export", "t").out)
    assert json.loads(exported.splitlines()[0])["deskgraph"] == 2 and cli("import", "t.jsonl", "--replace").code == 0
    assert json.loads(cli("chat", "--json", "--thread", "t", "yes").out)["status"] == "waiting" and not credited(desk)


async def test_studio_follows_a_stored_thread_to_its_question_and_takes_a_yes(service, desk, model):
    await ask_for_credit(service, model, 20)
    await service.chat("t", "yes")
    await ask_for_credit(service, model, 30)
    await rebuild(service, saver := InMemorySaver(), "t")
    graph = compile_for_studio(service.runtime.resources).copy({"checkpointer": saver})
    (question,) = (await graph.aget_state(THREAD)).interrupts
    assert (question.value["waits_for"], question.value["summary"]) == ("customer", "Credit 30.00")
    await graph.ainvoke(Command(resume="yes"), THREAD)
    assert "Simulated" in model.seen[-1].last and credited(desk) == [20]


async def test_in_studio_a_check_is_a_step_of_its_own(service, model):
    graph = compile_for_studio(service.runtime.resources).copy({"checkpointer": InMemorySaver()})
    model.script(calls("add_credit", {"amount": 20}))
    assert (await graph.ainvoke(ASKED, THREAD))["work"][-1]["verdict"] == {"summary": "Credit 20.00", "confirm": True}


@pytest.mark.parametrize(("text", "result"), [("Yes please", "Simulated"), ("What for?", "Not run")])
def test_in_a_built_graph_the_next_message_answers_the_question(desk, model, text, result):
    graph = build_graph(desk.path).compile(checkpointer=InMemorySaver())
    model.script(calls("add_credit", {"amount": 20}))
    question = graph.invoke(ASKED | {"context": {"plan": "Gold"}}, THREAD)["messages"][-1]
    assert question.response_metadata["confirmation"]["summary"] == "Credit 20.00"
    assert graph.invoke({"messages": [("user", text)]}, THREAD)["messages"][-1].text == "Is there more?"
    assert result in model.seen[-1].results[-1] and "Gold" in model.seen[-1].text and not credited(desk)
