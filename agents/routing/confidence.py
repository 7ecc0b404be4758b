"""Turns the teams' scores into the chance that the best one is right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deskgraph.search.ranking import Scores

# These are the weights of `signs_of` on a desk with no examples. A desk's own trials pull them away from here.
USUAL_WEIGHTS = np.array([6.0, 0.0, 8.0, -5.2])
_FIRMNESS = 0.1  # The higher this is, the harder the weights are pulled back to the usual ones.
_NEWTON_STEPS = 40
_NEARNESS = 2  # This is the place of the nearness among the signs.
_ON_TOPIC = 0.3  # Below this nearness, a message is hardly ever about the desk's business.


@dataclass(frozen=True)
class Trial:
    """An example, routed as if the desk had not seen it."""

    signs: Scores
    is_right: bool
    weight: float


def signs_of(scores: Scores, votes: Scores, nearness: float) -> Scores:
    """Return the signs that a route is right.

    They are the best team's lead, its support among the examples, how near the message is to anything known, and a
    constant 1 for the regression's intercept.
    """
    lead = 1
    if len(scores) > 1:
        second, best = np.sort(scores)[-2:]
        lead = best - second
    support = votes[scores.argmax()]
    return np.array([min(lead, 1) ** 0.5, min(support, 1), min(nearness, 1), 1])


def fit_weights(trials: Sequence[Trial]) -> Scores:
    """Fit the signs' weights by logistic regression. Newton's method takes half steps, so that it cannot overshoot."""
    weights = USUAL_WEIGHTS.copy()
    if not trials:
        return weights
    signs = np.array([trial.signs for trial in trials])
    is_right = np.array([trial.is_right for trial in trials], np.float64)
    trial_weights = np.array([trial.weight for trial in trials], np.float64)
    for _ in range(_NEWTON_STEPS):
        chances = _logistic(signs @ weights)
        errors = trial_weights * (chances - is_right)
        variances = trial_weights * chances * (1 - chances)
        gradient = signs.T @ errors + _FIRMNESS * (weights - USUAL_WEIGHTS)
        hessian = (signs.T * variances) @ signs + _FIRMNESS * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, gradient) / 2
    return weights


def confidence(signs: Scores, weights: Scores) -> float:
    """Return the chance that a route with these signs is right. It falls to 0 for a message near nothing known."""
    nearness = max(signs[_NEARNESS], 0)
    on_topic = min(nearness / _ON_TOPIC, 1) ** 2
    return float(_logistic(signs @ weights) * on_topic)


def _logistic(log_odds: Scores) -> Scores:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
