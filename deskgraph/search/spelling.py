"""Mends a question's typing mistakes with the help centre's own words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

from deskgraph.search.embeddings import Embedder

_MOST_MENDED = 20  # in one text, which bounds the work on a pasted log


class Speller:
    def __init__(self, texts: Iterable[str], embedder: Embedder | None) -> None:
        self._counts = Counter(word for text in texts for word in set(re.findall(r"[a-z]{4,}", text.lower())))
        self._embedder = embedder

    def mend(self, text: str) -> str:
        """Replaces a word that neither the articles nor the model know with one that is a single slip away."""
        shortest = 5 if self._embedder else 6  # with no model to vouch for them, short words are too often real
        found = dict.fromkeys(re.findall(rf"\b[A-Za-z][a-z]{{{shortest - 1},19}}\b", text))
        for word in [word for word in found if not self._is_known(word.lower())][:_MOST_MENDED]:
            if meant := [other for other in _slips(word.lower()) if other in self._counts]:
                text = re.sub(rf"\b{word}\b", max(meant, key=self._counts.__getitem__), text)
        return text

    def _is_known(self, word: str) -> bool:
        return word in self._counts or bool(self._embedder and self._embedder.has_word(word))


def _slips(word: str) -> Iterator[str]:
    for place in range(1, len(word) + 1):  # people seldom miss the first letter
        head, tail = word[:place], word[place:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
