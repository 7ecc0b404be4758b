import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.model import calls, says

CASES = """
- name: prices <b>
  turns:
    - {say: "Prices?", owner: billing, tools: list_prices, says: [small], escalation: false}
- name: a failing tool
  tags: [awkward]
  failing_tools: [list_prices]
  turns:
    - {say: "Prices?", never_says: [Small], not_tools: [refund]}
    - {say: "It leaks", owner: tech}
"""


@pytest.fixture
def cases(desk, model):
    def play(request):
        if "list_prices" not in request.tools and not request.results:
            return calls("ask_billing_agent", {"task": "Prices?"})
        return says(request.results[-1].replace("{", "")) if request.results else calls("list_prices")

    model.then = play
    desk.write("cases.yaml", CASES)


def test_the_report_has_the_rates_the_confusion_and_junit(cases, cli):
    result = cli("eval", "--repeat", 2, "--junit", "out.xml")
    rows = [line.split() for line in result.out.splitlines()]
    assert (
        result.code == 1 and ["pass^2", "50.0%"] in rows and ["awkward", "0.0%"] in rows and ["tech", "2", "0"] in rows
    )
    tests = ElementTree.parse("out.xml").findall(".//testcase")
    assert [(test.get("name"), len(test)) for test in tests] == [("prices <b>", 0), ("a failing tool", 1)]
    assert not Path("threads.db").exists()


def test_variants_are_compared_side_by_side(cases, cli, model):
    scores = json.loads(cli("eval", "--json", "--compare", "supervisor", "single", "model=other").out)
    assert [set(score["usage"]) for score in scores.values()] == [{"lead", "billing"}, {"assistant"}, {"billing"}]
    assert model.seen[-1]["model"] == "other"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("never_says", "never_say", 'line 9: 2.turns.1: unknown key "never_say". Did you mean "never_says"?'),
        ("[refund]", "[refnd]", 'line 9: the desk has no tool "refnd". Did you mean "refund"?'),
        ('say: "It leaks", ', "", 'a turn has one of "say"'),
        (CASES, "", "must be a list of cases"),
    ],
)
def test_a_mistake_in_the_cases_is_named(desk, cli, old, new, cause):
    desk.write("cases.yaml", CASES.replace(old, new))
    result = cli("eval")
    assert result.code == 2 and cause in result.err
