"""Matches texts by their words, which serves error codes, Chinese, and a desk with no embedding model."""

import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Terms = NDArray[np.uint32]

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Chinese, and Korean with its particles
_WORD = re.compile(rf"([{UNSPACED}]+)|[^\W{UNSPACED}]+(?:'[a-z]+)?")
_ENDING = re.compile(r"(?<=...)(?:ations?|ments?|ing|ied|ies|ed|es|(?<![su])s|e|y)$")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any anything are as at be because been before being but by can cannot
        cant could did didnt do does doesnt doing dont for from get gets getting got had has have having he hello her
        here hey hi him his how i if im in into is isnt it its ive just keep keeps know let like me might much my need
        no not now of on one or our out please pls really she should so some something still such tell than thank
        thanks that thats the their them then there theres these they this those to too u up us very want wants was
        way we were what whats when where which while who why will with wont would you your""",
    )
)
_COMMON_CHINESE = re.compile(
    "怎么办|怎么样|为什么|是不是|能不能|可不可以|有没有|怎么|什么|如何|请问|可以|你好|您好|谢谢|一下|一直|另外|我们|你们|[的了吗呢吧啊呀我你您是那这请]"
)


def words(text: str, *, common: bool = False) -> list[str]:
    """Stems, or characters and their pairs where a script has no spaces. "The" and its like only if `common`."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    found = []
    for match in _WORD.finditer(text if common else _COMMON_CHINESE.sub(" ", text)):
        if run := match[1]:
            found += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
            continue
        word = match[0].replace("'", "")
        if common or word not in _COMMON:
            found += map(_stem, [word, *filter(None, word.split("_"))] if "_" in word else [word])
    return found


def mostly_latin(text: str) -> bool:
    """Addresses and codes are spelt in Latin letters in any language, so each counts as one word."""
    if text.isascii():
        return True
    others = len(re.findall(rf"[{UNSPACED}]{{1,2}}|[^\W\d\0-\u024f\u1e00-\u1eff{UNSPACED}]+", text))
    return len(re.findall(r"[A-Za-z][!-~\u00c0-\u024f]*", text)) >= 2 * others


def without_addresses(text: str) -> str:
    """An e-mail address says who is asking, and nothing of what about."""
    return re.sub(r"(?a)[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", " ", text)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    return re.sub(r"(?<=..)([^aeiou])\1$", r"\1", _ENDING.sub("", word))


def hashed(found: Iterable[str]) -> Terms:
    return np.array([zlib.crc32(word.encode(errors="ignore")) for word in found], dtype=np.uint32)


class WordIndex:
    """BM25 over documents that are given as hashed words."""

    def __init__(self, documents: Sequence[Terms]) -> None:
        self._count = len(documents)
        lengths = np.array([len(document) for document in documents], dtype=np.int64)
        terms = np.concatenate([*documents, hashed([])]).astype(np.int64)
        pairs, repeats = np.unique(terms << 24 | np.repeat(np.arange(self._count), lengths), return_counts=True)
        self._terms, self._documents = pairs >> 24, pairs & 0xFFFFFF
        relative = lengths[self._documents] * self._count / max(len(terms), 1)
        self._strength = repeats / (repeats + 1.2 * (0.25 + 0.75 * relative))

    def holders(self, word: str) -> NDArray[np.int64]:
        """The documents that have the word."""
        return np.asarray(self._documents[self._entries(word)])

    def rarity(self, word: str) -> float:
        return math.log(1 + (self._count + 1) / (max(len(self.holders(word)), 1) + 0.5))

    def scores(self, query: Iterable[str]) -> NDArray[np.float64]:
        """For each document, how much of the query it holds, from 0 to 1. Rare words count for more."""
        scores, total = np.zeros(self._count), 0.0
        for word in dict.fromkeys(query):
            entries = self._entries(word)
            if entries.start == entries.stop and re.fullmatch(f"[{UNSPACED}]{{2}}", word):
                continue  # most such pairs straddle two words, and their characters count already
            total += (rarity := self.rarity(word))
            scores[self._documents[entries]] += rarity * self._strength[entries]
        return scores / (total or 1)

    def _entries(self, word: str) -> slice:
        term = int(hashed([word])[0])
        return slice(*np.searchsorted(self._terms, [term, term + 1]))
