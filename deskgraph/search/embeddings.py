"""Turns texts into unit vectors with a small ONNX model, on this machine."""

import logging
import os
import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskgraph.search.progress import with_progress
from deskgraph.search.words import mostly_latin

Vectors = NDArray[np.float32]

_TOKENIZER = "tokenizer.json"
# These are the usual names of the weights, with the smallest first.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 256
_MAX_CHARS = 4000
_MAX_THREADS = 8
_HUB_SECONDS = 5

_lock = threading.Lock()
_loaded: dict[str, "Embedder | None"] = {}


class _NoModel(Exception):
    """Why the model cannot be had, as the end of a sentence."""


class _ModelFiles(NamedTuple):
    tokenizer: Path
    weights: Path


class EmbeddedTokens(NamedTuple):
    """The tokens of a text."""

    words: list[str]  # This has the word that each token is part of.
    vectors: Vectors  # This has a unit row for each token, as it is meant in this text.


class Embedder:
    """A sentence model that is pooled by the mean. Safe to share between threads."""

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
        """Return one unit row for each text. With a `label`, a terminal shows the progress."""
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
        words = re.findall(r"[\w']+|[^\w\s]", _encodable(text))  # A punctuation mark counts as a word.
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
        token_ids = self._tokenizer.encode(_encodable(text)).ids
        return unit(self._run(token_ids).sum(axis=0))

    def _run(self, token_ids: list[int]) -> Vectors:
        """Run the model on one text, and return a row for each token."""
        # Texts are never batched: a quantized model scales a batch as a whole, so a vector would depend on the others.
        ids = np.array([token_ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: inputs[name] for name in self._input_names})
        rows: Vectors = outputs[0][0]
        if rows.ndim != 2:
            raise _NoModel("gives no vector for each token, so it is not a sentence model")
        return rows


def _encodable(text: str) -> str:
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


def load_embedder(name: str) -> Embedder | None:
    """Load the model in this folder or Hugging Face repository, once in a process.

    Returns None if the name is empty. It does so too, with one warning, if the model cannot be had.
    """
    if not name:
        return None
    with _lock:
        if name not in _loaded:
            _loaded[name] = _load_or_warn(name)
        return _loaded[name]


def model_name(setting: str, desk_folder: Path) -> str:
    """Turn the `embedding_model` setting into a name for `load_embedder`. A relative folder is sought in the desk."""
    if setting and os.path.isdir(desk_folder / setting):  # noqa: PTH112
        return str(desk_folder / setting)
    return setting


def _load_or_warn(name: str) -> Embedder | None:
    try:
        files = _find_files(name)
        return Embedder(files.tokenizer, files.weights)
    except _NoModel as error:
        cause = str(error)
    except Exception as error:  # The errors of onnxruntime share no base class.
        on_one_line = " ".join(str(error).split())
        cause = f"cannot be loaded ({on_one_line})"
    logging.getLogger("deskgraph").warning(
        'The embedding model "%s" %s. Routing and help search work on words alone.', name, cause
    )
    return None


def _find_files(name: str) -> _ModelFiles:
    """Find a model's files in a folder or in the hub's cache, or else download them."""
    if not find_spec("onnxruntime"):  # This comes first, so that no model is downloaded in vain.
        raise _NoModel("needs the package onnxruntime, which is not installed and has no build for some platforms")
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = _files_in(folder)
        if not files:
            raise _NoModel(f"is a folder that lacks {_TOKENIZER} or model.onnx")
        return files
    if name.startswith((".", "~")) or folder.is_absolute():
        raise _NoModel("is not a folder that exists")
    return _files_in(_snapshot(name)) or _download(name)


def _files_in(folder: Path | None) -> _ModelFiles | None:
    if not folder or not (folder / _TOKENIZER).is_file():
        return None
    for weights in _WEIGHTS:
        if (folder / weights).is_file():
            return _ModelFiles(folder / _TOKENIZER, folder / weights)
    return None


def _snapshot(repo: str) -> Path | None:
    """Return the repository's folder in the hub's cache, if it has one.

    This follows the cache's documented layout, because importing the hub's client would slow every start.
    """
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    hub_home = os.environ.get("HF_HOME") or Path(user_cache, "huggingface")
    hub_cache = os.environ.get("HF_HUB_CACHE") or Path(hub_home, "hub")
    folder = Path(hub_cache, f"models--{repo.replace('/', '--')}").expanduser()
    try:
        commit = (folder / "refs" / "main").read_text().strip()
    except OSError:
        return None
    return folder / "snapshots" / commit


def _download(repo: str) -> _ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub

    # One request with a short time-out comes first, as a download would retry for half a minute.
    try:
        info = hub.model_info(repo, timeout=_HUB_SECONDS)
        listed = {file.rfilename for file in info.siblings or []}
    except hub.errors.HFValidationError:
        raise _NoModel("is neither a folder nor a name such as owner/model") from None
    except Exception as error:
        if isinstance(error, hub.errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise _NoModel("is not on Hugging Face, or is private: check embedding_model in desk.toml") from None
        raise _NoModel("is not downloaded yet, and Hugging Face cannot be reached") from None
    weights = next((file for file in _WEIGHTS if file in listed), None)
    if not weights or _TOKENIZER not in listed:
        raise _NoModel(f"lacks {_TOKENIZER} or onnx/model.onnx: choose an ONNX export of it")
    return _ModelFiles(
        tokenizer=Path(hub.hf_hub_download(repo, _TOKENIZER)),
        weights=Path(hub.hf_hub_download(repo, weights)),
    )
