"""Mends a question's typing mistakes with the help centre's own words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

from deskgraph.search.embeddings.embedder import Embedder
from deskgraph.search.embeddings.onnx import OnnxEmbedder

_MOST_MENDED = 20  # No more words than this are mended in one text, which bounds the work on a pasted log.


class Speller:
    """Knows the words of some articles, and how many of the articles have each."""

    def __init__(self, texts: Iterable[str], embedder: Embedder | None) -> None:
        self._counts = Counter[str]()
        for text in texts:
            self._counts.update(set(re.findall(r"[a-z]{4,}", text.lower())))
        self._embedder = embedder if isinstance(embedder, OnnxEmbedder) else None  # Only this kind knows words.

    def mend(self, text: str) -> str:
        """Replace each word that neither the articles nor the embedder know with one that is a single slip away."""
        # With no embedder to vouch for them, short words are too often real.
        shortest = 5 if self._embedder else 6
        # This matches a word of `shortest` to 20 letters, of which only the first may be a capital.
        candidates = dict.fromkeys(re.findall(rf"\b[A-Za-z][a-z]{{{shortest - 1},19}}\b", text))
        unknown = [word for word in candidates if not self._is_known(word.lower())]
        for word in unknown[:_MOST_MENDED]:
            spellings = [spelling for spelling in _slips(word.lower()) if spelling in self._counts]
            if spellings:
                commonest = max(spellings, key=self._counts.__getitem__)
                text = re.sub(rf"\b{word}\b", commonest, text)
        return text

    def _is_known(self, word: str) -> bool:
        return word in self._counts or bool(self._embedder and self._embedder.has_word(word))


def _slips(word: str) -> Iterator[str]:
    """Yield the word with one letter dropped, swapped with the next, added or replaced, in every way."""
    for place in range(1, len(word) + 1):  # People seldom get the first letter wrong.
        head = word[:place]
        tail = word[place:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
