"""Ranks the indexed articles for a question, and judges whether the best of them answer it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deskgraph.search import cache
from deskgraph.search.embeddings import Embedder, Vectors, meanings, unit
from deskgraph.search.index import Indexed, texts_of
from deskgraph.search.spelling import Speller
from deskgraph.search.words import WordIndex, without_addresses, words

Scores = NDArray[np.float64]

MAX_QUESTION_CHARS = 2000  # the rest of a longer one is not read

_WORDS_WEIGHT = 0.3  # beside 1 for meaning
_CODE_BONUS = 0.3
_ERROR_NAME = re.compile(r"(?a)\b(?:[A-Z][A-Z0-9]+(?:_[A-Z0-9]+)+|(?i:err(?:or)?_\w+))\b")
_ERROR_NUMBER = re.compile(r"(?a)\b(?:[A-Za-z]{1,4}\d{3,6}|0x[0-9A-Fa-f]{4,})\b")
_ENOUGH_WORDS = 0.25
_ENOUGH_EVIDENCE = 0.835


@dataclass(frozen=True)
class Passage:
    path: str
    title: str
    heading: str
    text: str
    score: float  # for comparing the passages of one search


@dataclass(frozen=True)
class Found:
    """The best passage of each article, best first, and whether they are likely to answer the question."""

    passages: tuple[Passage, ...]
    answerable: bool


class Ranking:
    """A fixed set of articles, ready to be searched."""

    def __init__(self, articles: Sequence[Indexed], embedder: Embedder | None) -> None:
        self._articles = [one for one in articles if one.sections]
        self._embedder = embedder
        code = cache.code_version(*map(str, sorted(Path(__file__).parent.glob("*.py"))))
        self.version = cache.digest(code, embedder and embedder.version, [one.key for one in articles])
        self._section_words = WordIndex([terms for one in self._articles for terms in one.terms])
        self._first_sections = np.cumsum([0, *(len(one.sections) for one in self._articles)])
        self._words = WordIndex([np.concatenate(one.terms) for one in self._articles])
        self._speller = Speller((f"{one.article.title} {one.article.text}" for one in self._articles), embedder)
        sums = np.array([one.vectors.sum(axis=0) for one in self._articles])
        self.topics = unit(sums.reshape(len(sums), embedder.size if embedder else 0))  # one vector for each article

    def question(self, text: str) -> str:
        """The text as it is best matched."""
        return self._speller.mend(without_addresses(text[:MAX_QUESTION_CHARS]))

    def word_scores(self, text: str) -> Scores:
        """How much of the text each article holds."""
        return self._words.scores(words(text))

    def scores(self, question: str, vector: Vectors) -> Scores:
        """How well each article fits: by its best snippet, its best three, its whole topic, and its words."""
        scores = self.word_scores(question)
        for number, topic in enumerate(self.topics @ vector):
            if topic:  # the model reads both the question and the article
                best = np.sort(self._articles[number].vectors @ vector)[-3:]
                scores[number] = 0.4 * best[-1] + 0.3 * best.mean() + 0.3 * topic + _WORDS_WEIGHT * scores[number]
        return scores

    def search(self, text: str, limit: int) -> Found:
        question = self.question(text)
        if not self._articles or not words(question):
            return Found((), False)
        vector = meanings(self._embedder, [question])[0]
        scores = self.scores(question, vector)
        codes = [code.lower() for code in _ERROR_NAME.findall(question) + _ERROR_NUMBER.findall(question)]
        with_code = sorted({int(number) for code in codes for number in self._words.holders(code)})
        scores[with_code] += _CODE_BONUS
        order = [int(number) for number in np.argsort(-scores, kind="stable")[: max(limit, 3)] if scores[number] > 0]
        if not order:
            return Found((), False)

        by_words = self._section_words.scores(words(question))
        for code in codes:
            by_words[self._section_words.holders(code)] += 1
        passages = tuple(self._passage(number, scores[number], vector, by_words) for number in order[: max(limit, 0)])
        if order[0] in with_code:
            return Found(passages, True)
        if any(re.search("(?i)err|fail", name) for name in _ERROR_NAME.findall(question)):
            return Found(passages, False)  # the article on a similar code would be a wrong answer
        if self._embedder and self.topics[order[0]] @ vector:
            return Found(passages, self._answers(self._embedder, question, vector, order))
        return Found(passages, bool(scores[order[0]] >= _ENOUGH_WORDS))

    def _passage(self, number: int, score: float, vector: Vectors, by_words: Scores) -> Passage:
        one, first = self._articles[number], self._first_sections[number]
        fit = np.maximum.reduceat(one.vectors @ vector, one.starts)
        section = one.sections[int(np.argmax(fit + _WORDS_WEIGHT * by_words[first : first + len(fit)]))]
        return Passage(one.article.path, one.article.title, section.heading, section.text, float(score))

    def _answers(self, embedder: Embedder, question: str, vector: Vectors, order: list[int]) -> bool:
        """Whether one of the best snippets has a counterpart for each telling word of the question.

        Nearness alone cannot tell "export to PowerPoint" from "export to CSV". Less is asked of a snippet that stands
        out from the other articles, and of a long question, which has more words that are beside the point.
        """
        nearest = np.sort([(one.vectors @ vector).max() for one in self._articles if one.vectors.any()])
        usual = (nearest[:-1].sum() + 3 * 0.2) / (len(nearest) - 1 + 3)  # 0.2 stands in where articles are few
        needed = _ENOUGH_EVIDENCE - 0.5 * (nearest[-1] - usual) - 0.15 * np.log(min(len(words(question)), 8))
        owners, tokens = embedder.embed_tokens(question)
        weights = np.array([max(map(self._words.rarity, words(word)), default=0) for word in owners])
        for number, count in zip(order, (2, 1, 1), strict=False):
            for snippet in self._best_snippets(number, vector, count):
                matches = (tokens @ embedder.embed_tokens(snippet)[1].T).max(axis=1, initial=0)
                if matches @ weights > needed * weights.sum():
                    return True
        return False

    def _best_snippets(self, number: int, vector: Vectors, count: int) -> list[str]:
        one, texts = self._articles[number], []
        nearness = one.vectors @ vector
        nearness[one.starts] -= 1  # a section's bare name, which its snippets repeat
        for row in np.argsort(-nearness)[:count]:
            section = int(np.searchsorted(one.starts, row, side="right")) - 1
            texts.append(texts_of(one.article.title, one.sections[section])[row - one.starts[section]])
        return texts
