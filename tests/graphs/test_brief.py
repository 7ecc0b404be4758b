import pytest

from deskgraph.graphs.brief import escalation_step
from deskgraph.graphs.fold import Fold
from deskgraph.graphs.outcomes import Escalate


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
    brief = escalation_step(Fold({"messages": [lookup]}).state, Escalate("requested")).brief
    assert brief.startswith(f"Who: {who}")
