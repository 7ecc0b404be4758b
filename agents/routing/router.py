"""Picks the team for a message on this machine, and says how sure it is."""

import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from deskgraph.agents.routing.classifier import Classifier, train
from deskgraph.agents.routing.parts import clauses, is_follow_up, parts
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import Desk, Example
from deskgraph.search.centre import HelpCentre
from deskgraph.search.ranking import MAX_QUESTION_CHARS, Scores

__all__ = ["Route", "Router", "is_follow_up", "parts"]

_BATCH = 256
_MOST_CLAUSES = 12  # a message with more is left to the model
_LIKELY = 0.4  # the chance at which a clause is taken to be the owner's
_FOLLOW_UP = 0.3  # the most that can be known of a reply without the question before it
_CORRECTED = 0.99


@dataclass(frozen=True)
class Route:
    team: str  # an agent's name, or `human`
    confidence: float  # the chance that it is right
    chances: Mapping[str, float]  # every team's; what they lack of 1 is the chance that it is nobody's


class Router:
    """Learns from a desk's descriptions, examples and articles when first needed. Safe to share between threads."""

    def __init__(self, desk: Desk, centre: HelpCentre) -> None:
        self._desk, self._centre = desk, centre
        self._lock = threading.Lock()
        self._model: Classifier | None = None
        self._corrections: Mapping[str, Example] = {}  # by `_wording`
        self._learned: Mapping[str, Example] = self._corrections

    def warm(self) -> None:
        self._current()

    def learn(self, corrections: Sequence[Example]) -> None:
        """Replace the operators' corrections. Of two for one message the later counts; a team that is gone does not."""
        teams = {*self._desk.agents, HUMAN}
        given = {_wording(one.text): one for one in corrections if one.team in teams and not is_follow_up(one.text)}
        if given != self._corrections:
            self._corrections = given

    def route(self, text: str) -> Route:
        return self.route_many([text])[0]

    def route_many(self, texts: Sequence[str]) -> list[Route]:
        model, corrections = self._current()
        judged = (one for start in range(0, len(texts), _BATCH) for one in model.judge(texts[start : start + _BATCH]))
        routes = []
        for text, (scores, confidence) in zip(texts, judged, strict=True):
            if corrected := corrections.get(_wording(text)):
                scores[model.teams.index(corrected.team)], confidence = scores.max() + 1, _CORRECTED
            elif is_follow_up(text):
                confidence = min(confidence, _FOLLOW_UP)
            routes.append(_route(model.teams, scores, confidence))
        return routes

    def sure_move(self, text: str, owner: str) -> Route | None:
        """The handoff to make before a chat model is asked, if the whole message is surely another team's."""
        if len(text) > MAX_QUESTION_CHARS or is_follow_up(text):
            return None
        route, agent = self.route(text), self._desk.agents.get(owner)
        if route.team == owner or route.confidence < self._desk.settings.route_confidence:
            return None
        if agent and route.team not in (*agent.handoffs, HUMAN):
            return None
        if len(pieces := clauses(text)) < 2 or _wording(text) in self._corrections:
            return route
        if len(pieces) > _MOST_CLAUSES or any(one.chances.get(owner, 0) >= _LIKELY for one in self.route_many(pieces)):
            return None
        return route

    def _current(self) -> tuple[Classifier, Mapping[str, Example]]:
        ranking = self._centre.ranking
        with self._lock:
            model, corrections = self._model, self._corrections
            if model is None or corrections is not self._learned:
                with_human = any(one.team == HUMAN for one in (*self._desk.examples, *corrections.values()))
                model = train(self._desk, self._centre.embedder, ranking, with_human)
                if corrections is not self._learned:
                    model = model.with_corrections(list(corrections.values()), self._desk)
            elif model.topics.ranking is not ranking:
                model = model.with_articles(ranking)
            self._model, self._learned = model, corrections
            return model, corrections


def _wording(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _route(teams: Sequence[str], scores: Scores, confidence: float) -> Route:
    best = int(scores.argmax())
    chances = confidence * np.exp(5 * (scores - scores[best]))
    chances[best] = 0
    chances *= min(1, (1 - confidence) / (chances.sum() or 1))
    chances[best] = confidence
    return Route(teams[best], confidence, dict(zip(teams, chances.tolist(), strict=True)))
