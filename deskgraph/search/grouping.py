"""Groups texts by what they mean, without being told how many groups there are.

It is average-linkage clustering: the two groups whose texts are most alike on average are joined, until no two are
alike enough. That takes quadratic time, so it is done a batch at a time, on each batch and the groups so far.
"""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from deskgraph.core.words import language_of
from deskgraph.search.embeddings.embedder import Embedder, Vectors, unit
from deskgraph.search.words import hashed, words

Places = NDArray[np.intp]

# benchmarks/topics.py --fit chooses these two, on training data.
ALIKE_IN_MEANING = 0.5  # This is the way from the likeness of unrelated questions to that of equal ones.
ALIKE_IN_WORDS = 0.15

_BATCH_SIZE = 1500
_MOST_GROUPS_CARRIED = 1500  # Beyond this, the smallest groups take in no more texts, so that time stays linear.
_WORD_COLUMNS = 1024
# To some models all support questions are quite alike. These show how alike.
_UNRELATED_QUESTIONS = (
    "When will my parcel arrive?",
    "I have forgotten my password.",
    "Is there a discount for students?",
    "The app crashes when I open a photo.",
    "How do I add a colleague to our workspace?",
    "Can I bring a dog on the flight?",
    "Please stop sending me newsletters.",
    "Which size of jacket should I choose?",
)


class Grouper:
    """Groups texts with one embedding model. It keeps its last texts' vectors, so that it is quick to ask again."""

    def __init__(self) -> None:
        self._known: dict[bytes, Vectors] = {}  # The keys are digests, so that no customer's words are kept.

    def groups(self, texts: Sequence[str], embedder: Embedder | None) -> list[list[int]]:
        """Return the places of each group's texts, the most typical first. What the model cannot read goes by words."""
        is_readable = np.array([bool(embedder and embedder.reads(text)) for text in texts], bool)
        readable, others = np.flatnonzero(is_readable), np.flatnonzero(~is_readable)
        found = []
        if embedder and len(readable):
            vectors = self._embed([texts[place] for place in readable.tolist()], embedder)
            found += [readable[group] for group in join_alike(vectors, least_likeness(embedder))]
        if len(others):
            vectors = word_vectors([texts[place] for place in others.tolist()])
            found += [others[group] for group in join_alike(vectors, ALIKE_IN_WORDS)]
        return [group.tolist() for group in found]

    def _embed(self, texts: Sequence[str], embedder: Embedder) -> Vectors:
        keys = [hashlib.sha256(f"{embedder.version} {text}".encode(errors="ignore")).digest() for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        if new:
            self._known |= zip(new, embedder.embed(list(new.values()), "Reading the questions"), strict=True)
        vectors = np.array([self._known[key] for key in keys])
        self._known = dict(zip(keys, vectors, strict=True))
        return vectors


def least_likeness(embedder: Embedder, alike: float = ALIKE_IN_MEANING) -> float:
    """Return the mean cosine at which two groups are joined, for this model."""
    floor = _likeness_of_unrelated(embedder)
    return floor + alike * (1 - floor)


@cache
def _likeness_of_unrelated(embedder: Embedder) -> float:
    vectors = embedder.embed(_UNRELATED_QUESTIONS)
    return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())


def word_vectors(texts: Sequence[str]) -> Vectors:
    """Make a unit row for each text from the words that it has. Rare words count for more, up to a point."""
    language = language_of(" ".join(texts[:50]))
    vectors = np.zeros((len(texts), _WORD_COLUMNS), np.float32)
    for row, text in zip(vectors, texts, strict=True):
        row[hashed(words(text, language) or [text]) % _WORD_COLUMNS] = 1
    # The 20 keeps a handful of texts on one subject from making that subject's words count for nothing.
    vectors *= np.log((len(texts) + 20) / (vectors.sum(axis=0) + 5))
    return unit(vectors)


def join_alike(vectors: Vectors, least: float) -> list[Places]:
    """Group unit rows. Returns the places of each group's rows, the nearest to its centre first."""
    done: list[list[int]] = []
    groups: list[list[int]] = []
    means = vectors[:0]
    for start in range(0, len(vectors), _BATCH_SIZE):
        batch = vectors[start : start + _BATCH_SIZE]
        groups += [[start + place] for place in range(len(batch))]
        means = _join(groups, np.concatenate([means, batch]), least)
        # Of two groups of one size, the newer is carried on.
        order = sorted(range(len(groups)), key=lambda place: (len(groups[place]), place), reverse=True)
        carried = [place for place in order[:_MOST_GROUPS_CARRIED] if groups[place]]
        done += [groups[place] for place in order[_MOST_GROUPS_CARRIED:] if groups[place]]
        groups = [groups[place] for place in reversed(carried)]
        means = means[carried[::-1]]
    return [_typical_first(np.array(group), vectors) for group in [*done, *groups]]


def _join(groups: list[list[int]], means: Vectors, least: float) -> Vectors:
    """Join groups in place, leaving each one that has been taken in empty. Returns the groups' means."""
    # The product of two groups' means is the mean cosine between their rows.
    likeness = means @ means.T
    np.fill_diagonal(likeness, -np.inf)
    best = likeness.max(axis=1)  # Joining never raises a group's best likeness, so a stale one is only too high.
    while best.max() >= least:
        first = int(best.argmax())
        second = int(likeness[first].argmax())
        if likeness[first, second] < best[first]:
            best[first] = likeness[first, second]
            continue
        share = len(groups[first]) / (len(groups[first]) + len(groups[second]))
        means[first] = share * means[first] + (1 - share) * means[second]
        likeness[first] = likeness[:, first] = share * likeness[first] + (1 - share) * likeness[second]
        likeness[second] = likeness[:, second] = best[second] = -np.inf
        groups[first] += groups[second]
        groups[second] = []
    return means


def _typical_first(places: Places, vectors: Vectors) -> Places:
    rows = vectors[places]
    return places[np.argsort(-(rows @ rows.mean(axis=0)), kind="stable")]
