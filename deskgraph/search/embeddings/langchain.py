"""Embeds with any of LangChain's `Embeddings`."""

import runpy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

from deskgraph.core.errors import Unavailable
from deskgraph.search import cache
from deskgraph.search.embeddings.embedder import Embedder, NoModel, Vectors, encodable, unit
from deskgraph.search.progress import with_progress

_BATCH = 64
# Some models find any two texts 0.8 alike. What these unrelated ones share is taken out of every vector,
# so that the thresholds of search and routing mean the same with any model.
_UNRELATED = (
    "The river freezes in January.",
    "Who wrote this symphony?",
    "Whisk two eggs with the sugar.",
    "Our team lost the final on penalties",
    "Comets have long, thin orbits.",
    "my cat sleeps all day",
    "Why did the empire fall?",
    "A triangle's angles",
    "She paints with a knife.",
    "The minister resigned yesterday!",
    "Prune roses before spring.",
    "how tall is a giraffe",
)


class LangChainEmbedder(Embedder):
    """A LangChain model, which may be a provider's service."""

    def __init__(self, embeddings: Embeddings, version: str) -> None:
        self._embeddings = embeddings
        self._shared = unit(np.array(embeddings.embed_documents(list(_UNRELATED)))).mean(axis=0)
        self.size = len(self._shared)
        self.version = f"{version} {self.size}"

    def embed(self, texts: Sequence[str], label: str = "") -> Vectors:
        batches = [texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH)]
        with_bar = with_progress(batches, len(batches), label)
        rows = [self._vectors(self._embeddings.embed_documents, batch) for batch in with_bar]
        return np.concatenate([np.zeros((0, self.size), np.float32), *rows])

    def embed_questions(self, texts: Sequence[str]) -> Vectors:
        return self._vectors(lambda questions: list(map(self._embeddings.embed_query, questions)), texts)

    def _vectors(self, embed: Callable[[list[str]], list[list[float]]], texts: Sequence[str]) -> Vectors:
        try:
            rows = np.array(embed([encodable(text) or " " for text in texts])).reshape(len(texts), self.size)
        except Exception as error:  # Its message may quote a customer's words, so only its kind is given.
            raise Unavailable(f"The embedding model failed ({type(error).__name__}).") from error
        return unit(unit(rows) - self._shared)


def from_provider(name: str) -> Embedder:
    """Make the embedder for a name such as "openai:text-embedding-3-small"."""
    from langchain.embeddings import init_embeddings

    return LangChainEmbedder(init_embeddings(name), name)


def from_file(file: Path) -> Embedder:
    """Make the embedder for a Python file that defines `embeddings`."""
    embeddings = runpy.run_path(str(file)).get("embeddings")
    if not isinstance(embeddings, Embeddings):
        raise NoModel("must define `embeddings` as one of LangChain's Embeddings")
    return LangChainEmbedder(embeddings, cache.code_version(str(file)))
