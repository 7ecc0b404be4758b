import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.agents.votes import Ballot, count


@pytest.mark.parametrize(
    ("ballots", "invited", "said"),
    [
        ([("yes", 0.3), ("yes", 0.3), ("no", 0.9)], 3, "no wins the vote."),
        ([("yes", 0.1), ("yes", 0.2), ("no", 0.3)], 3, "The vote is a tie"),
        ([("yes", 0.9), ("no", 0.8)], 2, "yes has the most weight, but this is a weak result: it has less than 60%"),
        ([("yes", 0.2), ("yes", 0.3)], 2, "yes has the most weight, but this is a weak result: none of its voters"),
        ([("yes", 1)], 2, "yes has the most weight, but this is a weak result: only 1 of 2 voted"),
        ([("yes", 1, 0), ("no", 0)], 2, "There is no result"),
        ([], 3, "There is no result"),
    ],
)
def test_a_tie_or_a_weak_result_is_called_so(ballots, invited, said):
    assert count([Ballot(*ballot) for ballot in ballots], invited).startswith(said)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("xyz"), st.integers(0, 10), st.integers(0, 3)), max_size=8), st.randoms())
def test_the_heaviest_choice_comes_first_in_whatever_order_they_voted(cast, random):
    ballots = [Ballot(choice, tenths / 10, weight) for choice, tenths, weight in cast]
    totals = {each: sum(tenths * weight for choice, tenths, weight in cast if choice == each) for each in "xyz"}
    heaviest = [choice for choice, total in totals.items() if total == max(totals.values())]
    result = count(ballots, 8)
    assert result == count(random.sample(ballots, len(ballots)), 8)
    assert result.startswith(f"{heaviest[0]} " if len(heaviest) == 1 else "The")
