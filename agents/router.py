"""Picks the team for a message, and says how sure it is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from deskgraph.desk.model import Desk, Example
from deskgraph.tools.help.centre import HelpCentre
from deskgraph.tools.help.words import WordIndex, hashed, words


@dataclass(frozen=True)
class Route:
    team: str
    confidence: float
    chances: Mapping[str, float]


def parts(text: str) -> list[str]:
    """The separate questions of a message."""
    return [part.strip() for part in re.split(r"(?<=\?)\s+|(?<=\uff1f)", text) if part.strip()]


class Router:
    def __init__(self, desk: Desk, centre: HelpCentre) -> None:
        self._desk, self._centre = desk, centre
        self._corrections: tuple[Example, ...] = ()

    def warm(self) -> None:
        self._centre.warm()

    def learn(self, corrections: Sequence[Example]) -> None:
        self._corrections = tuple(corrections)

    def route(self, text: str) -> Route:
        return self.route_many([text])[0]

    def route_many(self, texts: Sequence[str]) -> list[Route]:
        known = [Example(f"{a.name} {a.description}", a.name) for a in self._desk.agents.values()]
        known += [*self._desk.examples, *self._corrections]
        index = WordIndex([hashed(words(example.text)) for example in known])
        near = np.array([index.scores(hashed(words(text))) for text in texts])
        if texts and (embedder := self._centre.embedder):
            near += embedder.embed(texts) @ embedder.embed([example.text for example in known]).T
        teams = list(dict.fromkeys(example.team for example in known))
        routes = []
        for row in near:
            odds = np.exp(12 * np.array([row[[e.team == team for e in known]].max() for team in teams]))
            chances = dict(zip(teams, (odds / (odds.sum() + 10)).tolist(), strict=True))
            routes.append(Route(teams[odds.argmax()], max(chances.values()), chances))
        return routes

    def sure_move(self, text: str, owner: str) -> Route | None:
        route, *others = self.route_many([text, *parts(text)])
        stays = any(one.team == owner for one in [route, *others]) or len(words(text)) < 2
        return None if stays or route.confidence < self._desk.settings.route_confidence else route
