import random

import pytest

from deskgraph.checkpoints.threads import Thread
from deskgraph.core import steps
from deskgraph.core.statuses import Standing
from deskgraph.graphs.fold import Fold
from deskgraph.service.answers import Answer

ESCALATION = steps.EscalationStep(reason="requested", brief="Who: a visitor")
CLOSE = steps.CloseStep(operator="ana", owner="billing")

# From each status, the steps that may come next, and the status that each leads to.
MOVES = {
    "open": [
        (steps.HandoffStep(from_="billing", to="tech", reason=""), "open"),
        (steps.customer_message("Hello"), "open"),
        (steps.PauseStep(owner="tech"), "approval"),
        (ESCALATION, "waiting"),
        (CLOSE, "closed"),
    ],
    "approval": [
        (steps.DecisionStep(id="a", approve=True, operator="ana"), "open"),
        (steps.customer_message("Any news?"), "approval"),
        (ESCALATION, "waiting"),
        (CLOSE, "closed"),
    ],
    "waiting": [
        (steps.ClaimStep(operator="ana"), "claimed"),
        (steps.notice("Nobody is free.", reminder=True), "waiting"),
        (CLOSE, "closed"),
    ],
    "claimed": [
        (steps.UnclaimStep(operator="ana"), "waiting"),
        (steps.ReleaseStep(operator="ana", to="tech"), "open"),
        (CLOSE, "closed"),
    ],
    "closed": [(steps.OpenStep(owner="billing"), "open")],
}


@pytest.mark.parametrize("seed", range(3))
def test_the_row_the_state_and_the_answer_agree_after_any_steps(seed):
    chance = random.Random(seed)
    taken = [steps.OpenStep(owner="billing")]
    thread, fold = Thread("t").after(taken[0]), Fold({}, taken)
    for seq in range(2, 150):
        step, status = chance.choice(MOVES[thread.status])
        taken.append(step.placed(seq=seq, at=float(seq)))
        thread = thread.after(taken[-1])
        fold.add(taken[-1])
        answer = Answer.of("t", taken)

        assert thread.status == answer.status == status
        assert thread.owner == fold.state["active"] == answer.owner
        assert thread.escalation == fold.state["escalation"]
        assert (thread.owner == "human") == bool(thread.escalation) == (status in ("waiting", "claimed"))
        assert bool(thread.operator) == (status == "claimed")
        assert bool(thread.waiting_since) == (status in ("waiting", "approval"))


def test_a_step_that_is_not_about_the_status_leaves_it_alone():
    standing = Standing("claimed", "human", operator="ana")
    assert standing.after(steps.CommentStep(operator="ben", text="Hm.")) is standing
