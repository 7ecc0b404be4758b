"""Indexes one article, or reads its index from the cache."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deskgraph.search import cache
from deskgraph.search.articles import Article, plain, read_article
from deskgraph.search.embeddings import Embedder, Vectors, meanings
from deskgraph.search.sections import Section, sections, snippets
from deskgraph.search.words import Terms, hashed, words

_SOURCES = [
    str(Path(__file__).with_stem(name)) for name in ("articles", "embeddings", "html", "index", "sections", "words")
]


@dataclass(frozen=True, eq=False)
class Indexed:
    key: str
    article: Article
    sections: list[Section]
    terms: list[Terms]  # for each section
    vectors: Vectors  # for each of `texts_of` each section
    starts: NDArray[np.int64]  # each section's first vector


def key_of(path: str, source: str, embedder: Embedder | None) -> str:
    return cache.digest(cache.code_version(*_SOURCES), embedder and embedder.version, path, source)


def cached(key: str) -> Indexed | None:
    if not (stored := cache.load(key)):
        return None
    article, *parts = json.loads(stored["texts"].tobytes())
    terms = np.split(stored["terms"], stored["ends"])[:-1]
    return Indexed(
        key, Article(**article), [Section(**part) for part in parts], terms, stored["vectors"], stored["starts"]
    )


def texts_of(title: str, section: Section) -> list[str]:
    """What is embedded for a section: its name, and each snippet under that name."""
    name = title if section.heading in ("", title) else f"{title}: {section.heading}"
    return [name, *(f"{name}. {snippet}" for snippet in filter(None, [section.summary, *snippets(section.text)]))]


def index_article(path: str, source: str, embedder: Embedder | None) -> Indexed:
    article, summary = read_article(path, source)
    parts = sections(article.text)
    parts[:1] = [replace(first, summary=summary) for first in parts[:1]]
    texts = [texts_of(article.title, part) for part in parts]
    terms = [hashed(words(f"{article.title} {f'{p.heading} ' * 2} {p.summary} {plain(p.text)}")) for p in parts]
    vectors = meanings(embedder, [text for section in texts for text in section])
    key = key_of(path, source, embedder)
    indexed = Indexed(key, article, parts, terms, vectors, np.cumsum([0, *map(len, texts)], dtype=np.int64)[:-1])
    stored = {
        "texts": np.frombuffer(json.dumps([asdict(article), *map(asdict, parts)]).encode(), np.uint8),
        "terms": np.concatenate([*terms, hashed([])]),
        "ends": np.cumsum([len(section) for section in terms], dtype=np.int64),
        "vectors": vectors,
        "starts": indexed.starts,
    }
    cache.save(key, stored)
    return indexed
