import random

import pytest

from deskgraph.core import intervals


def ever_shows_a_difference(chance, first_share, second_share, threads):
    """Whether someone who looks after every ten threads ever sees an interval without zero in it."""
    totals = [0, 0]
    for count in range(1, threads + 1):
        totals = [totals[0] + (chance.random() < first_share), totals[1] + (chance.random() < second_share)]
        if count >= 20 and count % 10 == 0:
            difference = intervals.for_difference(*(intervals.for_share(total, count) for total in totals))
            if not difference.low <= 0 <= difference.high:
                return True
    return False


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_watching_two_equal_desks_seldom_finds_a_winner(share):
    chance = random.Random(1)
    assert sum(ever_shows_a_difference(chance, share, share, 2000) for _ in range(200)) <= 10


def test_a_real_difference_is_found():
    chance = random.Random(1)
    assert sum(ever_shows_a_difference(chance, 0.7, 0.8, 2000) for _ in range(50)) >= 49


def test_an_interval_holds_its_estimate_and_narrows_with_more_threads():
    chance = random.Random(2)
    for _ in range(500):
        values = [chance.choice([0, 1, chance.random()]) for _ in range(chance.randint(2, 50))]
        total, squares, count = sum(values), sum(value**2 for value in values), len(values)
        for few, many in (
            (intervals.for_share(total, count), intervals.for_share(10 * total, 10 * count)),
            (intervals.for_mean(total, squares, count), intervals.for_mean(10 * total, 10 * squares, 10 * count)),
        ):
            assert 0 <= few.low <= few.estimate <= few.high and many.high - many.low <= few.high - few.low + 1e-6
