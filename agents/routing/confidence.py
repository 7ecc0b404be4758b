"""Turns the teams' scores into the chance that the best one is right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deskgraph.search.ranking import Scores

# The weights of `signs` on a desk with no examples. A desk's own trials pull them away from here.
USUAL_WEIGHTS = np.array([6.0, 0.0, 8.0, -5.2])
_FIRMNESS = 0.1
_ON_TOPIC = 0.3  # the nearness below which a message is hardly ever about the desk's business


@dataclass(frozen=True)
class Trial:
    """An example, routed as if the desk had not seen it."""

    signs: Scores
    right: bool
    weight: float


def signs(scores: Scores, votes: Scores, nearness: float) -> Scores:
    """The best team's lead, its support among the examples, and how near the message is to anything known."""
    lead = np.diff(np.sort(scores)[-2:])[0] if len(scores) > 1 else 1
    return np.array([min(lead, 1) ** 0.5, min(votes[scores.argmax()], 1), min(nearness, 1), 1])


def fit(trials: Sequence[Trial]) -> Scores:
    """Logistic regression by Newton's method, in half steps so that it cannot overshoot."""
    weights = USUAL_WEIGHTS.copy()
    if not trials:
        return weights
    rows = np.array([trial.signs for trial in trials])
    right, counts = np.array([(trial.right, trial.weight) for trial in trials]).T
    for _ in range(40):
        chances = _logistic(rows @ weights)
        slope = rows.T @ (counts * (chances - right)) + _FIRMNESS * (weights - USUAL_WEIGHTS)
        curve = rows.T * (counts * chances * (1 - chances)) @ rows + _FIRMNESS * np.eye(len(weights))
        weights -= np.linalg.solve(curve, slope) / 2
    return weights


def confidence(signs: Scores, weights: Scores) -> float:
    return float(_logistic(signs @ weights) * min(max(signs[2], 0) / _ON_TOPIC, 1) ** 2)


def _logistic(odds: Scores) -> Scores:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)
