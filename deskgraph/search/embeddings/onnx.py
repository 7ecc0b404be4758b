"""Runs a sentence model on this machine."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deskgraph.search.embeddings.embedder import Embedder, NoModel, Vectors, encodable, unit
from deskgraph.search.progress import with_progress
from deskgraph.search.words import mostly_latin

_MAX_TOKENS = 256
_MAX_THREADS = 8


class EmbeddedTokens(NamedTuple):
    """The tokens of a text."""

    words: list[str]  # This has the word that each token is part of.
    vectors: Vectors  # This has a unit row for each token, as it is meant in this text.


class OnnxEmbedder(Embedder):
    """A sentence model that is pooled by the mean."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        import tokenizers

        reader = tokenizers.Tokenizer.from_file(str(tokenizer))
        reader.padding = None
        reader.truncation = tokenizers.Truncation(_MAX_TOKENS)
        self._tokenizer = reader.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Texts run side by side instead, and no idle thread spins.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]
        self.size = len(self._embed_one("hello"))
        # To an English model, these two Chinese words are the same unknown tokens.
        self._multilingual = self._tokenizer.encode("订单").ids != self._tokenizer.encode("账户").ids
        status = weights.stat()
        self.version = f"{weights.resolve()} {status.st_size} {status.st_mtime_ns}"

    def embed(self, texts: Sequence[str], label: str = "") -> Vectors:
        if len(texts) < 4:
            rows = [self._embed_one(text) for text in texts]
        else:
            pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
            try:
                rows = list(with_progress(pool.map(self._embed_one, texts), len(texts), label))
            finally:
                pool.shutdown(cancel_futures=True)  # Otherwise Ctrl-C would wait for them all.
        return np.array(rows, dtype=np.float32).reshape(len(texts), self.size)

    def reads(self, text: str) -> bool:
        """Say whether the text's vector means anything. To an English model, all Chinese looks alike."""
        return self._multilingual or mostly_latin(text)

    def has_word(self, word: str) -> bool:
        """Say whether the word is common enough to be one token, which a misspelt word never is."""
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def embed_tokens(self, text: str) -> EmbeddedTokens:
        """Embed each token of a text in its context."""
        words = re.findall(r"[\w']+|[^\w\s]", encodable(text))  # A punctuation mark counts as a word.
        encodings = self._tokenizer.encode_batch(words, add_special_tokens=False)
        token_ids: list[int] = []
        token_words: list[str] = []
        for word, encoding in zip(words, encodings, strict=True):
            ids = encoding.ids
            token_ids += ids
            token_words += [word] * len(ids)
        token_ids = token_ids[:_MAX_TOKENS]
        # The model expects its special tokens round the text, but their rows are not wanted.
        special = self._tokenizer.encode("").ids
        opening = special[:1]
        closing = special[1:]
        rows = self._run([*opening, *token_ids, *closing])
        text_rows = rows[len(opening) : len(opening) + len(token_ids)]
        return EmbeddedTokens(token_words[:_MAX_TOKENS], unit(text_rows))

    def _embed_one(self, text: str) -> Vectors:
        token_ids = self._tokenizer.encode(encodable(text)).ids
        return unit(self._run(token_ids).sum(axis=0))

    def _run(self, token_ids: list[int]) -> Vectors:
        """Run the model on one text, and return a row for each token."""
        # Texts are never batched: a quantized model scales a batch as a whole, so a vector would depend on the others.
        ids = np.array([token_ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: inputs[name] for name in self._input_names})
        rows: Vectors = outputs[0][0]
        if rows.ndim != 2:
            raise NoModel("gives no vector for each token, so it is not a sentence model")
        return rows
