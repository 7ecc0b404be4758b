"""Intervals for a mean, and for the difference of two, that may be looked at again and again as threads come in.

The usual 95% interval holds for one look. Someone who watches it until it shows a winner will find a false one far more
often than once in twenty. These are wider, so that they hold at all times together. They use the normal mixture bound
for asymptotic confidence sequences, in place of the usual 1.96.
"""

import math
from typing import NamedTuple

ERROR_RATE = 0.05
_PRIOR_THREADS = 50  # With this, the intervals are at their narrowest for about 400 threads.


class Interval(NamedTuple):
    low: float
    estimate: float
    high: float


def for_share(total: float, count: int) -> Interval:
    """Return Wilson's interval for the mean of values from 0 to 1. It does not shrink to nothing at either end."""
    share = total / count
    added = _standard_errors(count) ** 2 / count
    centre = (share + added / 2) / (1 + added)
    reach = math.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
    return Interval(max(0, min(share, centre - reach)), share, min(1, max(share, centre + reach)))


def for_mean(total: float, squares: float, count: int) -> Interval:
    """Return the interval for the mean of two or more values that are never negative."""
    mean = total / count
    variance = max(0, squares - total * mean) / (count - 1)
    reach = _standard_errors(count) * math.sqrt(variance / count)
    return Interval(max(0, mean - reach), mean, mean + reach)


def for_difference(first: Interval, second: Interval) -> Interval:
    """Return the interval for the second mean less the first, by Newcombe's way of joining two intervals."""
    difference = second.estimate - first.estimate
    below = math.hypot(second.estimate - second.low, first.high - first.estimate)
    above = math.hypot(second.high - second.estimate, first.estimate - first.low)
    return Interval(difference - below, difference, difference + above)


def _standard_errors(count: int) -> float:
    """Return how many standard errors an interval reaches to each side. It is 3 at the least."""
    weight = count / _PRIOR_THREADS
    return math.sqrt((1 + 1 / weight) * math.log((1 + weight) / ERROR_RATE**2))
