"""Scores the teams for a message from their descriptions and the help articles, which needs no examples."""

import re
from collections.abc import Sequence

import numpy as np

from deskgraph.search.embeddings import Vectors, unit
from deskgraph.search.ranking import Ranking, Scores

_FOCUS = 15  # how much more a better article counts
_NO_ARTICLE = 0.2  # the score of an article that is as likely to mislead as to help


def subjects(description: str) -> list[str]:
    """The description, and then each thing that it lists."""
    listed = re.split(r"[,;:().、。\uff0c\uff1b\uff1a]|\b(?:and|or)\b", description)
    return [description, *(subject.strip() for subject in listed if subject.strip())]


class Topics:
    """Shares the articles out among the teams. A message then leans to the teams of the articles that it finds."""

    def __init__(self, descriptions: Sequence[str], vectors: Vectors, ranking: Ranking) -> None:
        """`vectors` are those of the `subjects` of each description in turn."""
        self.ranking = ranking
        self._vectors = vectors
        self._starts = np.cumsum([0, *(len(subjects(text)) for text in descriptions)])[:-1]
        # What all the articles have in common, such as the product's name, tells no team from another.
        shared = ranking.topics.sum(axis=0) / (len(ranking.topics) + 3)
        by_meaning = self._fit(unit(ranking.topics - shared / 2))
        by_words = np.array([ranking.word_scores(text) for text in descriptions]).T
        self._articles = np.where(ranking.topics.any(axis=1, keepdims=True), by_meaning, by_words)

    def lean(self, question: str, vector: Vectors) -> tuple[Scores, float]:
        """Each team's score, and how near the message comes to any article or subject."""
        found = self.ranking.scores(question, vector)
        weights = np.exp(_FOCUS * (found - _NO_ARTICLE))
        scores = self._fit(vector[None])[0] + weights @ self._articles / (weights.sum() + 1)
        return scores - scores.mean(), float(max(found.max(initial=0), (self._vectors @ vector).max()))

    def _fit(self, vectors: Vectors) -> Scores:
        """For each row and team: halfway between the whole description and the nearest thing that it lists."""
        near = vectors @ self._vectors.T
        return np.asarray(near[:, self._starts] + np.maximum.reduceat(near, self._starts, axis=1), np.float64) / 2
