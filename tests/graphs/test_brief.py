import pytest

from deskgraph.desk.settings import Settings
from deskgraph.graphs.brief import escalation_step
from deskgraph.graphs.fold import Fold
from deskgraph.graphs.outcomes import Escalate

SETTINGS = Settings(name="Kettle & Co", default_agent="billing")


@pytest.mark.parametrize(
    ("result", "who"),
    [
        ('{"customer_id": "K,1"}', "customer K,1 by their own word"),
        ('{"found": [{"customer_id":7}]}', "customer 7 by their own word"),
        ('{"customer_id": null}', "a visitor"),
        ('Error: nobody has "customer_id": "K1"', "a visitor"),
    ],
)
def test_the_brief_names_the_customer_that_a_lookup_returned(result, who):
    lookup = {"type": "tool", "tool_call_id": "a", "content": result, "effect": "identified"}
    brief = escalation_step(Fold({"messages": [lookup]}).state, Escalate("requested"), SETTINGS).brief
    assert brief.startswith(f"Who: {who}")


@pytest.mark.parametrize(
    ("last", "wants"),
    [
        ("I'd like to talk to a person", "My lid leaks"),
        ("Hi, can I speak to a human please?", "My lid leaks"),
        ("转人工", "My lid leaks"),
        ("yes", "My lid leaks"),
        ("It has burnt my hand, get me a human", "It has burnt my hand, get me a human"),
    ],
)
def test_what_the_customer_wants_is_their_question_and_not_their_call_for_a_person(last, wants):
    history = [{"type": "human", "content": text} for text in ("My lid leaks", last)]
    brief = escalation_step(Fold({"messages": history}).state, Escalate("requested"), SETTINGS).brief
    assert f"\nWants: {wants}\n" in brief
