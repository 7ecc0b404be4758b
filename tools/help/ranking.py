"""Ranks the indexed articles for a question, and judges whether the best one answers it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deskgraph.tools.help.embeddings import Embedder
from deskgraph.tools.help.index import Indexed
from deskgraph.tools.help.words import WordIndex, hashed, words


@dataclass(frozen=True)
class Passage:
    path: str
    title: str
    heading: str
    text: str
    score: float


@dataclass(frozen=True)
class Found:
    """The best passage of each article, best first, and whether the first is likely to answer the question."""

    passages: tuple[Passage, ...]
    answerable: bool


class Ranking:
    """A fixed set of articles, ready to be searched."""

    def __init__(self, articles: Sequence[Indexed], embedder: Embedder | None) -> None:
        self.articles = [one for one in articles if one.sections]
        self._embedder = embedder
        self._words = WordIndex([terms for one in self.articles for terms in one.terms])

    def search(self, query: str, limit: int) -> Found:
        if not self.articles or not words(query):
            return Found((), False)
        scores = self._words.scores(hashed(words(query)))
        if self._embedder and query.isascii():
            vector = self._embedder.embed([query])[0]
            meaning = np.concatenate([np.maximum.reduceat(a.vectors @ vector, a.starts) for a in self.articles])
            scores = meaning + 0.3 * scores
        passages, start = [], 0
        for one in self.articles:
            best = int(scores[start : start + len(one.sections)].argmax())
            part, score = one.sections[best], float(scores[start + best])
            passages.append(Passage(one.article.path, one.article.title, part.heading, part.text, score))
            start += len(one.sections)
        passages = sorted((p for p in passages if p.score > 0), key=lambda p: -p.score)[:limit]
        return Found(
            tuple(passages),
            bool(passages) and passages[0].score > (0.45 if self._embedder and query.isascii() else 0.2),
        )
