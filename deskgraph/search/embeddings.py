"""Turns texts into unit vectors with a small ONNX model, on this machine."""

import logging
import os
import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deskgraph.search.progress import with_progress
from deskgraph.search.words import mostly_latin

Vectors = NDArray[np.float32]

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")  # smallest first
_MAX_TOKENS = 256
_MAX_CHARS = 4000
_MAX_THREADS = 8
_HUB_SECONDS = 5

_lock = threading.Lock()
_loaded: dict[str, "Embedder | None"] = {}


class _NoModel(Exception):
    """Why the model cannot be had, as the end of a sentence."""


class Embedder:
    """A sentence model that is pooled by the mean. Safe to share between threads."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        import tokenizers

        reader = tokenizers.Tokenizer.from_file(str(tokenizer))
        reader.padding, reader.truncation = None, tokenizers.Truncation(_MAX_TOKENS)
        self._tokenizer = reader.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts run side by side instead, and no idle thread spins
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.size = len(self._embed_one("hello"))
        self._multilingual = self._tokenizer.encode("订单").ids != self._tokenizer.encode("账户").ids
        self.version = f"{weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime_ns}"

    def embed(self, texts: Sequence[str], label: str = "") -> Vectors:
        """One unit row for each text. With a `label`, a terminal shows the progress."""
        if len(texts) < 4:
            rows = [self._embed_one(text) for text in texts]
        else:
            pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
            try:
                rows = list(with_progress(pool.map(self._embed_one, texts), len(texts), label))
            finally:
                pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for them all
        return np.array(rows, dtype=np.float32).reshape(len(texts), self.size)

    def reads(self, text: str) -> bool:
        """Whether the text's vector means anything: to an English model, all Chinese looks alike."""
        return self._multilingual or mostly_latin(text)

    def has_word(self, word: str) -> bool:
        """Whether the word is common enough to be one token, which a misspelt word never is."""
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def embed_tokens(self, text: str) -> tuple[list[str], Vectors]:
        """The word that each token is part of, and a unit row for the token as it is meant in this text."""
        words = re.findall(r"[\w']+|[^\w\s]", _encodable(text))
        pieces = self._tokenizer.encode_batch(words, add_special_tokens=False)
        tokens = [(word, one) for word, piece in zip(words, pieces, strict=True) for one in piece.ids][:_MAX_TOKENS]
        marks = self._tokenizer.encode("").ids
        rows = self._run([*marks[:1], *(one for _, one in tokens), *marks[1:]])[len(marks[:1]) :][: len(tokens)]
        return [word for word, _ in tokens], unit(rows)

    def _embed_one(self, text: str) -> Vectors:
        return unit(self._run(self._tokenizer.encode(_encodable(text)).ids).sum(axis=0))

    def _run(self, tokens: list[int]) -> Vectors:
        # Never in batches: a quantized model scales a batch as a whole, so a vector would depend on its neighbours.
        ids = np.array([tokens], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        rows: Vectors = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        if rows.ndim != 2:
            raise _NoModel("gives no vector for each token, so it is not a sentence model")
        return rows


def _encodable(text: str) -> str:
    return text[:_MAX_CHARS].encode(errors="ignore").decode()  # JSON can carry half of a surrogate pair


def unit(rows: NDArray[Any]) -> Vectors:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9), np.float32)


def meanings(embedder: Embedder | None, texts: Sequence[str], label: str = "") -> Vectors:
    """Like `embed`, with a row of zeros for a text that the model cannot read, and no columns without a model."""
    vectors = np.zeros((len(texts), embedder.size if embedder else 0), np.float32)
    if embedder:
        readable = [place for place, text in enumerate(texts) if embedder.reads(text)]
        vectors[readable] = embedder.embed([texts[place] for place in readable], label)
    return vectors


def load_embedder(name: str) -> Embedder | None:
    """The model in this folder or Hugging Face repository. None for "", and, with one warning, if it cannot be had."""
    if not name:
        return None
    with _lock:
        if name not in _loaded:
            try:
                _loaded[name] = Embedder(*_files(name))
            except Exception as error:  # onnxruntime's errors share no base class
                cause = error if isinstance(error, _NoModel) else f"cannot be loaded ({' '.join(str(error).split())})"
                logging.getLogger("deskgraph").warning(
                    'The embedding model "%s" %s. Routing and help search work on words alone.', name, cause
                )
                _loaded[name] = None
        return _loaded[name]


def model_name(setting: str, desk_folder: Path) -> str:
    """The `embedding_model` setting as `load_embedder` takes it: a relative folder is looked for in the desk."""
    return str(desk_folder / setting) if setting and os.path.isdir(desk_folder / setting) else setting  # noqa: PTH112


def _files(name: str) -> tuple[Path, Path]:
    if not find_spec("onnxruntime"):  # This comes first, so that no model is downloaded in vain.
        raise _NoModel("needs the package onnxruntime, which is not installed and has no build for some platforms")
    if (folder := Path(name).expanduser()).is_dir():
        if files := _files_in(folder):
            return files
        raise _NoModel(f"is a folder that lacks {_TOKENIZER} or model.onnx")
    if name.startswith((".", "~")) or folder.is_absolute():
        raise _NoModel("is not a folder that exists")
    return _files_in(_snapshot(name)) or _download(name)


def _files_in(folder: Path | None) -> tuple[Path, Path] | None:
    if folder and (folder / _TOKENIZER).is_file():
        return next(((folder / _TOKENIZER, folder / file) for file in _WEIGHTS if (folder / file).is_file()), None)
    return None


def _snapshot(repo: str) -> Path | None:
    """The repository's folder in the hub's cache, by its documented layout: importing the client slows every start."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    folder = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub"), f"models--{repo.replace('/', '--')}")
    try:
        return folder.expanduser() / "snapshots" / (folder.expanduser() / "refs" / "main").read_text().strip()
    except OSError:
        return None


def _download(repo: str) -> tuple[Path, Path]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub

    # One request with a short time-out comes first, as a download would retry for half a minute.
    try:
        listed = {file.rfilename for file in hub.model_info(repo, timeout=_HUB_SECONDS).siblings or []}
    except hub.errors.HFValidationError:
        raise _NoModel("is neither a folder nor a name such as owner/model") from None
    except Exception as error:
        if isinstance(error, hub.errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise _NoModel("is not on Hugging Face, or is private: check embedding_model in desk.toml") from None
        raise _NoModel("is not downloaded yet, and Hugging Face cannot be reached") from None
    weights = next((file for file in _WEIGHTS if file in listed), None)
    if not weights or _TOKENIZER not in listed:
        raise _NoModel(f"lacks {_TOKENIZER} or onnx/model.onnx: choose an ONNX export of it")
    return Path(hub.hf_hub_download(repo, _TOKENIZER)), Path(hub.hf_hub_download(repo, weights))
