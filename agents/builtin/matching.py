"""Measures how well a question fits each tool, from the tool's name and description."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from deskgraph.agents.builtin import cues, mentions
from deskgraph.agents.builtin.markdown import spaced
from deskgraph.search.embeddings import Embedder, Vectors
from deskgraph.search.words import words
from deskgraph.tools.tool import Tool

WEAK = 0.15  # enough when the wording asks for records
STRONG = 0.45  # enough alone
_UNRELATED = 0.2  # the cosine of two sentences on different subjects
# Any tool may be described with these, and any question may hold them.
_EMPTY = frozenset(
    words("get list find look lookup show check search fetch read report give see view customer user current whether")
    + words("查询 客户 查看 帮我")
)


@dataclass(frozen=True)
class Fit:
    tool: Tool
    score: float
    cover: float  # the share of the question's words that the tool's description has


def subject(text: str) -> set[str]:
    """The words that say what a text is about."""
    return _stems(mentions.without_values(text)) - _EMPTY


def _stems(text: str) -> set[str]:
    """A tool that lists things is named in the plural, and "bookings" must meet "booking"."""
    return set(words(re.sub(r"ings\b", "ing", text)))


def cover(question: str, text: str) -> float:
    asked = subject(question)
    return len(asked & _stems(text)) / len(asked) if asked else 0.0


def fits(question: str, tools: Iterable[Tool], embedder: Embedder | None) -> list[Fit]:
    """The best first."""
    asked, plain = subject(question), mentions.without_values(question)
    chinese = bool(cues.HAN.search(question))
    embedder = embedder if asked and not chinese else None  # the default model knows only English
    found = []
    for tool in tools:
        name = subject(spaced(tool.name))
        covered = cover(question, f"{spaced(tool.name)} {tool.description}")
        # Of a Chinese question's pairs of characters, most span two words and can match nothing.
        score = (len(asked & name) / max(len(name), 1) + min(1, covered * (3 if chinese else 1))) / 2
        if embedder:
            near = _vectors(embedder, _descriptions(tool)) @ _vectors(embedder, (plain,))[0]
            score += max(0, float(near.max()) - _UNRELATED)
        found.append(Fit(tool, score, covered))
    return sorted(found, key=lambda fit: -fit.score)


def _descriptions(tool: Tool) -> tuple[str, ...]:
    summary = re.split(r"\n\s*\n", tool.description.strip())[0]
    return spaced(tool.name), " ".join(summary.split())


@lru_cache(maxsize=512)
def _vectors(embedder: Embedder, texts: tuple[str, ...]) -> Vectors:
    return embedder.embed(texts)
