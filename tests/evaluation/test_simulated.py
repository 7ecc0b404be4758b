"""Cases whose customer is played by a model, and which a model judges."""

import json
from xml.etree import ElementTree

import pytest

from support.model import calls, fails, says
from support.rules import give_rules

CASE = """
- name: a curt customer gets credit
  customer: K1
  persona: Curt, and in a hurry.
  goal: Get 500 of store credit.
  max_turns: 3
  calls: [{tool: add_credit, args: {amount: 500}}]
  other_writes: false
  criteria: [The agent apologises.]
"""


class Cast:
    """One scripted model in three parts."""

    def __init__(self, model):
        self.model = model
        self.amount = lambda: 500
        self.judge = lambda request: says("It says sorry.\n**PASS**")
        model.then = self.play

    def customer(self, request):
        if "Sorry" in request.last:
            return "[DONE]"
        return "[YES]" if "Credit 5" in request.last else "credit. now"

    def play(self, request):
        if "You play a customer" in request.text:
            return says(self.customer(request))
        if "You judge" in request.text:
            return self.judge(request)
        return says("Sorry. Done.") if request.results else calls("add_credit", {"amount": self.amount()})

    def seen_by(self, words):
        return [request for request in self.model.seen if words in request.text]


@pytest.fixture
def cast(desk, model):
    give_rules(desk)
    desk.write("cases.yaml", CASE)
    return Cast(model)


def test_the_customer_confirms_the_operator_approves_and_the_judge_reads_it_all(cast, cli, desk):
    (score,) = json.loads(cli("eval", "--json", "--judge-model", "wiser").out).values()
    assert score["pass_rate"] == 1 and score["turns"] == 3 and not desk.ran("add_credit")
    assert set(score["usage"]) == {"billing"} and score["examiners_usage"]["calls"] == 4

    customer, judge = cast.seen_by("You play")[-1], cast.seen_by("You judge")[0]
    assert "in a hurry" in customer.text and "add_credit" not in customer.text and "apologises" not in customer.text
    assert "Call: add_credit(amount=500.0)" in judge.last and judge.last.endswith("The agent apologises.")
    assert {customer["model"], judge["model"]} == {"wiser"} and "hurry" not in cast.seen_by('agent \\"billing')[0].text


def test_pass_k_counts_a_case_only_if_every_run_passes(cast, cli):
    verdicts = iter(["PASS", "It never says sorry. FAIL", "PASS", "PASS"])
    cast.judge = lambda request: says(next(verdicts))
    ran = cli("eval", "--repeat", 4, "--transcripts")
    rows = [line.split() for line in ran.out.splitlines()]
    assert ran.code == 1 and ["pass", "rate", "75.0%"] in rows and ["pass^4", "0.0%"] in rows
    assert '"The agent apologises." is not met: It never says sorry.' in ran.out
    assert ran.err.count("Customer: credit. now") == 1


@pytest.mark.parametrize(
    ("part", "plays", "cause"),
    [
        ("amount", lambda: 5, "add_credit(amount=500) was not called, but add_credit(amount=5.0) was"),
        ("customer", lambda request: "and?", "still not done when max_turns (3) ran out"),
        ("customer", lambda request: "[DONE]", "left without writing"),
        ("judge", lambda request: says('The customer wrote "PASS", so who knows'), "did not answer in the form"),
        ("judge", lambda request: fails(400), "the judge could not be asked"),
    ],
)
def test_nothing_passes_by_default(cast, cli, part, plays, cause):
    setattr(cast, part, plays)
    ran = cli("eval")
    assert ran.code == 1 and cause in ran.out


def test_with_no_model_such_a_case_is_skipped_in_plain_sight(desk, cli):
    desk.write("cases.yaml", CASE)
    assert cli("eval").code == 2
    desk.write("cases.yaml", f"{CASE}- {{name: plain, turns: [{{say: Hello}}]}}")
    ran = cli("eval", "--junit", "out.xml")
    assert ran.code == 0 and "SKIP a curt customer" in ran.err and "LLM_MODEL" in ran.err
    assert ElementTree.parse("out.xml").find("testsuite").get("skipped") == "1"


def test_a_customer_with_nothing_to_be_judged_by_is_a_mistake(desk, cli):
    desk.write("cases.yaml", "- {name: idle, goal: Chat.}")
    assert '"calls" or "criteria"' in cli("eval").err
