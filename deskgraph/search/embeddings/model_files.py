"""Finds an ONNX model's files, in a folder or on Hugging Face."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from deskgraph.search.embeddings.embedder import NoModel

_TOKENIZER = "tokenizer.json"
# These are the usual names of the weights, with the smallest first.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_HUB_SECONDS = 5


class ModelFiles(NamedTuple):
    """The two files that make a model."""

    tokenizer: Path
    weights: Path


def find_files(name: str) -> ModelFiles:
    """Find a model's files in a folder or in the hub's cache, or else download them."""
    if not find_spec("onnxruntime"):  # This comes first, so that no model is downloaded in vain.
        raise NoModel("needs the package onnxruntime, which is not installed and has no build for some platforms")
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = _files_in(folder)
        if not files:
            raise NoModel(f"is a folder that lacks {_TOKENIZER} or model.onnx")
        return files
    if name.startswith((".", "~")) or folder.is_absolute():
        raise NoModel("is not a folder that exists")
    return _files_in(_snapshot(name)) or _download(name)


def _files_in(folder: Path | None) -> ModelFiles | None:
    if not folder or not (folder / _TOKENIZER).is_file():
        return None
    for weights in _WEIGHTS:
        if (folder / weights).is_file():
            return ModelFiles(folder / _TOKENIZER, folder / weights)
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


def _download(repo: str) -> ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub

    # One request with a short time-out comes first, as a download would retry for half a minute.
    try:
        info = hub.model_info(repo, timeout=_HUB_SECONDS)
        listed = {file.rfilename for file in info.siblings or []}
    except hub.errors.HFValidationError:
        raise NoModel("is neither a folder nor a name such as owner/model") from None
    except Exception as error:
        if isinstance(error, hub.errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise NoModel("is not on Hugging Face, or is private: check embedding_model in desk.toml") from None
        raise NoModel("is not downloaded yet, and Hugging Face cannot be reached") from None
    weights = next((file for file in _WEIGHTS if file in listed), None)
    if not weights or _TOKENIZER not in listed:
        raise NoModel(f"lacks {_TOKENIZER} or onnx/model.onnx: choose an ONNX export of it")
    return ModelFiles(
        tokenizer=Path(hub.hf_hub_download(repo, _TOKENIZER)),
        weights=Path(hub.hf_hub_download(repo, weights)),
    )
