"""Indexes one article, or reads its index from the cache."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deskgraph.tools.help import cache
from deskgraph.tools.help.articles import Article, plain, read_article
from deskgraph.tools.help.embeddings import Embedder, Vectors
from deskgraph.tools.help.sections import Section, sections, snippets
from deskgraph.tools.help.words import Terms, hashed, words

_SOURCES = [
    str(Path(__file__).with_stem(name)) for name in ("articles", "embeddings", "html", "index", "sections", "words")
]


@dataclass(frozen=True, eq=False)
class Indexed:
    article: Article
    sections: list[Section]
    terms: list[Terms]  # for each section
    vectors: Vectors  # for each snippet; no columns without a model
    starts: NDArray[np.int64]  # each section's first snippet


def key_of(path: str, source: str, embedder: Embedder | None) -> str:
    return cache.digest(cache.code_version(*_SOURCES), embedder and embedder.version, path, source)


def cached(key: str) -> Indexed | None:
    if not (stored := cache.load(key)):
        return None
    article, *parts = json.loads(stored["texts"].tobytes())
    terms = np.split(stored["terms"], stored["ends"])[:-1]
    return Indexed(Article(**article), [Section(**part) for part in parts], terms, stored["vectors"], stored["starts"])


def index_article(path: str, source: str, embedder: Embedder | None) -> Indexed:
    article, summary = read_article(path, source)
    parts = sections(article.text)
    texts: list[str] = []
    terms, starts = [], []
    for number, part in enumerate(parts):
        name = article.title if part.heading in ("", article.title) else f"{article.title}: {part.heading}"
        lead = [summary] if summary and not number else []
        starts.append(len(texts))
        texts += [name, *(f"{name}. {snippet}" for snippet in lead + snippets(part.text))]
        terms.append(hashed(words(" ".join([name, part.heading, *lead, plain(part.text)]))))
    vectors = embedder.embed(texts) if embedder else np.zeros((len(texts), 0), np.float32)
    indexed = Indexed(article, parts, terms, vectors, np.array(starts, dtype=np.int64))
    stored = {
        "texts": np.frombuffer(json.dumps([asdict(article), *map(asdict, parts)]).encode(), np.uint8),
        "terms": np.concatenate([*terms, hashed([])]),
        "ends": np.cumsum([len(section) for section in terms], dtype=np.int64),
        "vectors": vectors,
        "starts": indexed.starts,
    }
    cache.save(key_of(path, source, embedder), stored)
    return indexed
