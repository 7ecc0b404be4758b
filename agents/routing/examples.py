"""Scores the teams for a message from the examples nearest to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deskgraph.search.embeddings import Vectors, unit
from deskgraph.search.words import UNSPACED, Terms, hashed, mostly_latin, words

_NEIGHBOURS = 100
_WORDS_SHARE = 0.2  # of the likeness of two texts, where the model reads both
_RIDGE = 0.07
_COLUMNS = 1024  # words and their fragments are hashed into these, so that no sparse matrix is needed
_BUCKETS = 1 << 16  # and into these, to count how common they are


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled texts, as rows whose products say how alike two texts are."""

    rows: Vectors
    teams: NDArray[np.int64]
    rarity: Vectors

    @classmethod
    def of(cls, texts: Sequence[str], vectors: Vectors, teams: NDArray[np.int64]) -> Self:
        features = [_features(text) for text in texts]
        counts = np.bincount(np.concatenate(features) % _BUCKETS, minlength=_BUCKETS)
        rarity = (1 + np.log((len(texts) + 1) / (counts + 1))).astype(np.float32)
        return cls(_rows(features, vectors, rarity), teams, rarity)

    def encode(self, texts: Sequence[str], vectors: Vectors) -> Vectors:
        return _rows([_features(text) for text in texts], vectors, self.rarity)

    def plus(self, texts: Sequence[str], vectors: Vectors, teams: NDArray[np.int64]) -> Self:
        rows = np.vstack([self.rows, self.encode(texts, vectors)])
        return replace(self, rows=rows, teams=np.concatenate([self.teams, teams]))

    def familiar(self, text: str) -> float:
        """The share of the text's telling words that some example has."""
        found = hashed(word for word in words(text) if not re.fullmatch(rf"[{UNSPACED}]{{2}}|\d+", word))
        return float((self.rarity[found % _BUCKETS] < self.rarity.max()).sum() / max(len(found), 1))

    def vote(self, likeness: Vectors, team_count: int) -> NDArray[np.float64]:
        """Each team's score, about 0 to 1, given a message's likeness to every row; -inf leaves a row out.

        It is kernel ridge regression, solved on the spot among the nearest rows. So there is nothing to train, and
        a new example counts at once.
        """
        near = np.argpartition(-likeness, min(_NEIGHBOURS, len(likeness)) - 1)[:_NEIGHBOURS]
        near = near[np.isfinite(likeness[near])]
        rows = self.rows[near]
        ridge = _RIDGE * np.eye(len(near))
        weights = np.linalg.solve(self._kernel(rows @ rows.T) + ridge, self._kernel(likeness[near]))
        sizes = np.bincount(self.teams, minlength=team_count)
        fairness = np.clip(sizes / sizes.mean(), 0.25, 4) ** -0.2  # a team with few examples is often outvoted
        return np.asarray(np.bincount(self.teams[near], weights, team_count) * fairness, np.float64)

    def _kernel(self, likeness: Vectors) -> Vectors:
        """Zero for texts with nothing in common. Where examples are many, the very nearest count for more."""
        sharpness = 2 if len(self.rows) > 1000 else 1
        return np.asarray(np.expm1(sharpness * likeness) / np.expm1(sharpness), np.float32)


def _features(text: str) -> Terms:
    """Words, pairs of words, and fragments of words, which survive a typing mistake."""
    if re.search(f"[{UNSPACED}]", text) and not mostly_latin(text):
        return np.unique(hashed(words(text)))  # these are pairs and fragments already
    stems = words(text, common=True)
    whole = hashed([*stems, *words(text), *map(" ".join, pairwise(stems))])
    return np.unique(np.concatenate([whole, *map(_fragments, re.findall(rf"[^\W{UNSPACED}]+", text.lower()))]))


@lru_cache(maxsize=20_000)
def _fragments(word: str) -> Terms:
    return hashed(f"<{word}>"[start : start + size] + "~" for size in (3, 4) for start in range(len(word) + 3 - size))


def _rows(features: Sequence[Terms], vectors: Vectors, rarity: Vectors) -> Vectors:
    rows = np.zeros((len(features), _COLUMNS + vectors.shape[1]), np.float32)
    rows[:, _COLUMNS:] = vectors * (1 - _WORDS_SHARE) ** 0.5
    for row, found in zip(rows, features, strict=True):
        signed = np.where(found >> 31, 1, -1) * rarity[found % _BUCKETS]
        row[:_COLUMNS] = unit(np.bincount((found >> 16) % _COLUMNS, signed, _COLUMNS)) * _WORDS_SHARE**0.5
        row[:] = unit(row)  # words are all there is of a text that the model does not read
    return rows
