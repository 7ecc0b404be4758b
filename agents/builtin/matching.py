"""Measures how well a question fits a tool's name and description, or a passage of an article."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from deskgraph.agents.builtin import cues, mentions
from deskgraph.core.errors import Unavailable
from deskgraph.core.text import spaced
from deskgraph.search.embeddings.embedder import Embedder, Vectors
from deskgraph.search.embeddings.onnx import OnnxEmbedder
from deskgraph.search.words import words
from deskgraph.tools.tool import Tool

WEAK_FIT = 0.15  # This score is enough when the wording asks for records.
STRONG_FIT = 0.45  # This score is enough by itself.
_UNRELATED_COSINE = 0.2  # Two sentences on different subjects are about this similar.
_COUNTERPART_COSINE = 0.5  # Two words in context that are this similar mean much the same.
# A Chinese question has many terms, as each character is one, so a match counts for more.
_CHINESE_WEIGHT = 3
# Any tool may be described with these words, and any question may hold them.
_GENERIC_WORDS = frozenset(
    words("get list find look lookup show check search fetch read report give see view customer user current whether")
    + words("查询 客户 查看 帮我")
)


@dataclass(frozen=True)
class ToolFit:
    """How well one tool fits a question."""

    tool: Tool
    score: float
    coverage: float  # The share of the question's words that the tool's name and description have.


def subject(text: str) -> set[str]:
    """Return the words that say what a text is about."""
    return _stems(mentions.without_values(text)) - _GENERIC_WORDS


def _stems(text: str) -> set[str]:
    # A tool that lists things is named in the plural, so "bookings" must match "booking".
    return set(words(re.sub(r"ings\b", "ing", text)))


def coverage(question: str, text: str) -> float:
    """Return the share of the words in a question's subject that a text has."""
    asked = subject(question)
    return len(asked & _stems(text)) / len(asked) if asked else 0.0


def words_without_counterparts(question: str, text: str, embedder: Embedder | None) -> set[str]:
    """Return the words of a question that a text has no synonym of. With no model to tell, there are none."""
    if not (isinstance(embedder, OnnxEmbedder) and embedder.reads(question) and embedder.reads(text)):
        return set()
    asked = embedder.embed_tokens(question)
    likeness = (asked.vectors @ embedder.embed_tokens(text).vectors.T).max(axis=1, initial=0)
    matched = {word for word, best in zip(asked.words, likeness, strict=True) if best >= _COUNTERPART_COSINE}
    return set(words(" ".join(asked.words))) - set(words(" ".join([text, *matched])))


def rank_tools(question: str, tools: Iterable[Tool], embedder: Embedder | None) -> list[ToolFit]:
    """Score each tool against a question, and return the best fit first."""
    asked = subject(question)
    plain_question = mentions.without_values(question)
    is_chinese = bool(cues.HAN.search(question))
    weight = _CHINESE_WEIGHT if is_chinese else 1
    fits = []
    for tool in tools:
        name_words = subject(spaced(tool.name))
        share_of_name = len(asked & name_words) / max(len(name_words), 1)
        covered = coverage(question, f"{spaced(tool.name)} {tool.description}")
        score = (share_of_name + min(1, covered * weight)) / 2
        if asked:
            score += max(0, _similarity(plain_question, tool, embedder) - _UNRELATED_COSINE)
        fits.append(ToolFit(tool, score, covered))
    return sorted(fits, key=lambda fit: -fit.score)


def _similarity(question: str, tool: Tool, embedder: Embedder | None) -> float:
    """Return the cosine of a question with the tool's name or its first paragraph, whichever is nearer."""
    first_paragraph = re.split(r"\n\s*\n", tool.description.strip())[0]
    return max(_cosine(question, text, embedder) for text in (spaced(tool.name), " ".join(first_paragraph.split())))


def _cosine(question: str, text: str, embedder: Embedder | None) -> float:
    """Return the cosine of a question with a text, or 0 if there is no model that reads the question."""
    if embedder and embedder.reads(question):
        with suppress(Unavailable):
            return float(_embed(embedder, question) @ _embed(embedder, text))
    return 0


@lru_cache(maxsize=512)
def _embed(embedder: Embedder, text: str) -> Vectors:
    vector: Vectors = embedder.embed([text])[0]
    return vector
