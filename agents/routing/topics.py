"""Scores the teams for a message from their descriptions and the help articles, which needs no examples."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deskgraph.search.embeddings.embedder import Vectors, unit
from deskgraph.search.ranking import Ranking, Scores

_FOCUS = 15  # The higher this is, the more a better article counts.
_NO_ARTICLE = 0.2  # An article with this score is as likely to mislead as to help.
# This matches what separates the things in a list: English or Chinese punctuation, "and" or "or".
_LIST_SEPARATOR = re.compile(r"[,;:().、。\uff0c\uff1b\uff1a]|\b(?:and|or)\b")


class Lean(NamedTuple):
    """What the descriptions and the articles say about a message."""

    scores: Scores  # There is one for each team.
    nearness: float  # This is how near the message comes to any article or subject.


def subjects(description: str) -> list[str]:
    """Return a team's description, and then each thing that it lists."""
    listed = [subject.strip() for subject in _LIST_SEPARATOR.split(description)]
    return [description, *filter(None, listed)]


class Topics:
    """Shares the articles out among the teams. A message then leans to the teams of the articles that it finds."""

    def __init__(self, descriptions: Sequence[str], subject_vectors: Vectors, ranking: Ranking) -> None:
        """Score each article for each team. `subject_vectors` has the `subjects` of each description in turn."""
        self.ranking = ranking
        self._subject_vectors = subject_vectors
        subject_counts = [len(subjects(description)) for description in descriptions]
        self._description_rows = np.cumsum([0, *subject_counts])[:-1]
        # What all the articles have in common, such as the product's name, tells no team from another.
        shared = ranking.topics.sum(axis=0) / (len(ranking.topics) + 3)
        by_meaning = self._team_scores(unit(ranking.topics - shared / 2))
        by_words = np.array([ranking.word_scores(description) for description in descriptions]).T
        has_vector = ranking.topics.any(axis=1, keepdims=True)
        self._article_team_scores = np.where(has_vector, by_meaning, by_words)

    def lean(self, question: str, vector: Vectors) -> Lean:
        """Score the teams by their descriptions, and by the articles that the question finds."""
        article_scores = self.ranking.scores(question, vector)
        weights = np.exp(_FOCUS * (article_scores - _NO_ARTICLE))
        by_articles = weights @ self._article_team_scores / (weights.sum() + 1)
        by_descriptions = self._team_scores(vector[None])[0]
        scores = by_descriptions + by_articles
        nearest_article = article_scores.max(initial=0)
        nearest_subject = (self._subject_vectors @ vector).max()
        return Lean(scores - scores.mean(), float(max(nearest_article, nearest_subject)))

    def _team_scores(self, vectors: Vectors) -> Scores:
        """Score each vector for each team, halfway between its whole description and its nearest subject."""
        nearness = vectors @ self._subject_vectors.T
        to_description = nearness[:, self._description_rows]
        to_nearest_subject = np.maximum.reduceat(nearness, self._description_rows, axis=1)
        return np.asarray(to_description + to_nearest_subject, np.float64) / 2
