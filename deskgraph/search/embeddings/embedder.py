"""What search and routing need from an embedding model."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deskgraph.core.errors import Unavailable

Vectors = NDArray[np.float32]

_MAX_CHARS = 4000


class NoModel(Exception):
    """Why the model cannot be had, as the end of a sentence."""


class Embedder(ABC):
    """An embedding model. Safe to share between threads."""

    size: int  # How long its vectors are.
    version: str  # This changes whenever its vectors would.

    @abstractmethod
    def embed(self, texts: Sequence[str], label: str = "") -> Vectors:
        """Return one unit row for each text. With a `label`, a terminal shows the progress. May raise `Unavailable`."""

    def embed_questions(self, texts: Sequence[str]) -> Vectors:
        """Embed what customers have asked. Some models treat a question otherwise than an answer."""
        return self.embed(texts)

    def reads(self, text: str) -> bool:
        """Say whether the text's vector means anything."""
        return True


def encodable(text: str) -> str:
    """Cut a text to length, and drop any half of a surrogate pair, which JSON can carry."""
    return text[:_MAX_CHARS].encode(errors="ignore").decode()


def unit(rows: NDArray[Any]) -> Vectors:
    """Scale each row to length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-9), np.float32)


def meanings(embedder: Embedder | None, texts: Sequence[str], label: str = "") -> Vectors:
    """Embed the texts. One that the embedder cannot read gets zeros, and with no embedder the rows are empty."""
    vectors = np.zeros((len(texts), embedder.size if embedder else 0), np.float32)
    if embedder:
        readable = [place for place, text in enumerate(texts) if embedder.reads(text)]
        vectors[readable] = embedder.embed([texts[place] for place in readable], label)
    return vectors


def question_meanings(embedder: Embedder | None, questions: Sequence[str]) -> Vectors:
    """Embed questions as `meanings` does. While the model is down they get zeros too, and are matched by words."""
    vectors = np.zeros((len(questions), embedder.size if embedder else 0), np.float32)
    if embedder:
        readable = [place for place, text in enumerate(questions) if embedder.reads(text)]
        try:
            vectors[readable] = embedder.embed_questions([questions[place] for place in readable])
        except Unavailable as error:
            logging.getLogger("deskgraph").warning("%s A question is matched by its words alone.", error)
    return vectors
