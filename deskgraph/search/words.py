"""Matches texts by their words, which serves error codes, Chinese, and a desk with no embedding model."""

import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Terms = NDArray[np.uint32]  # These are words, each as its hash.

# These scripts are not split at spaces: Thai, kana, Chinese, and Korean, which joins particles to its words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# This matches a run of unspaced characters as group 1, or else a word such as "export" or "don't".
_WORD = re.compile(rf"([{UNSPACED}]+)|[^\W{UNSPACED}]+(?:'[a-z]+)?")
# This matches an English ending that has at least three letters before it.
_ENDING = re.compile(r"(?<=...)(?:ations?|ments?|ing|ied|ies|ed|es|(?<![su])s|e|y)$")
_DOUBLED_LAST_CONSONANT = re.compile(r"(?<=..)([^aeiou])\1$")
_LATIN_WORD = re.compile(r"[A-Za-z][!-~\u00c0-\u024f]*")
# This matches up to two unspaced characters, which are about one word, or a word in an alphabet other than Latin.
_OTHER_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d\0-\u024f\u1e00-\u1eff{UNSPACED}]+")
_UNSPACED_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_EMAIL_ADDRESS = re.compile(r"(?a)[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")

# These are BM25's usual constants, which it calls k1 and b.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75
_DOCUMENT_BITS = 24

# These words are too common to say what a text is about.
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
    """Split a text into stems, or into characters and their pairs where a script has no spaces.

    "The" and its like are left out, unless `common` is set.
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    if not common:
        text = _COMMON_CHINESE.sub(" ", text)
    found: list[str] = []
    for match in _WORD.finditer(text):
        unspaced = match[1]
        if unspaced:
            found.extend(unspaced)
            found.extend(unspaced[start : start + 2] for start in range(len(unspaced) - 1))
            continue
        word = match[0].replace("'", "")
        if common or word not in _COMMON:
            found.append(_stem(word))
            if "_" in word:  # ERR_EXPORT_TIMEOUT is found by its parts too.
                found.extend(_stem(part) for part in word.split("_") if part)
    return found


def mostly_latin(text: str) -> bool:
    """Say whether at least two thirds of a text's words are in Latin letters.

    Addresses and codes are spelt in Latin letters in any language, so each counts as only one word.
    """
    if text.isascii():
        return True
    return len(_LATIN_WORD.findall(text)) >= 2 * len(_OTHER_WORD.findall(text))


def without_addresses(text: str) -> str:
    """Remove e-mail addresses, which say who is asking and nothing about the subject."""
    return _EMAIL_ADDRESS.sub(" ", text)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """Strip a word's ending, so that "cancel", "cancels" and "cancelled" match."""
    if not word.isalpha():
        return word
    return _DOUBLED_LAST_CONSONANT.sub(r"\1", _ENDING.sub("", word))


def hashed(found: Iterable[str]) -> Terms:
    """Return a hash of each word, which is the same in every process."""
    return np.array([zlib.crc32(word.encode(errors="ignore")) for word in found], dtype=np.uint32)


class WordIndex:
    """Scores documents, which are given as hashed words, for a query by BM25."""

    def __init__(self, documents: Sequence[Terms]) -> None:
        self._document_count = len(documents)
        lengths = np.array([len(document) for document in documents], dtype=np.int64)
        terms = np.concatenate([*documents, hashed([])]).astype(np.int64)
        owners = np.repeat(np.arange(self._document_count), lengths)
        # A posting is a term and a document that has it. Packed into one integer, they sort and count in one pass.
        postings, repeats = np.unique((terms << _DOCUMENT_BITS) | owners, return_counts=True)
        self._terms = postings >> _DOCUMENT_BITS
        self._documents = postings & ((1 << _DOCUMENT_BITS) - 1)
        relative_lengths = lengths[self._documents] * self._document_count / max(len(terms), 1)
        length_factors = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths
        self._strengths = repeats / (repeats + _SATURATION * length_factors)

    def documents_with(self, word: str) -> NDArray[np.int64]:
        """Return the numbers of the documents that have the word."""
        return np.asarray(self._documents[self._postings(word)])

    def rarity(self, word: str) -> float:
        """Return the word's weight, which is higher the fewer documents have it."""
        having_it = max(len(self.documents_with(word)), 1)
        return math.log(1 + (self._document_count + 1) / (having_it + 0.5))

    def scores(self, query: Iterable[str]) -> NDArray[np.float64]:
        """Return how much of the query each document holds, from 0 to 1. Rare words count for more."""
        scores = np.zeros(self._document_count)
        total = 0.0
        for word in dict.fromkeys(query):
            postings = self._postings(word)
            is_unknown = postings.start == postings.stop
            if is_unknown and _UNSPACED_PAIR.fullmatch(word):
                continue  # Most such pairs straddle two words, and their characters count already.
            rarity = self.rarity(word)
            total += rarity
            scores[self._documents[postings]] += rarity * self._strengths[postings]
        return scores / (total or 1)

    def _postings(self, word: str) -> slice:
        """Return where the word's postings are in the sorted arrays."""
        term = int(hashed([word])[0])
        start, stop = np.searchsorted(self._terms, [term, term + 1])
        return slice(start, stop)
