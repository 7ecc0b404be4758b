"""Loads the embedding model that a desk names."""

import logging
import os
import re
import threading
from pathlib import Path

from deskgraph.search.embeddings.embedder import Embedder, NoModel
from deskgraph.search.embeddings.model_files import find_files
from deskgraph.search.embeddings.onnx import OnnxEmbedder

_PROVIDER = re.compile(r"[a-z_]{2,}:")

_lock = threading.Lock()
_loaded: dict[str, Embedder | None] = {}


def load_embedder(name: str) -> Embedder | None:
    """Load a model, once in a process.

    Returns None if the name is empty. It does so too, with one warning, if the model cannot be had.
    """
    if not name:
        return None
    with _lock:
        if name not in _loaded:
            _loaded[name] = _load_or_warn(name)
        return _loaded[name]


def model_name(setting: str, desk_folder: Path) -> str:
    """Turn the `embedding_model` setting into a name for `load_embedder`. A relative path is sought in the desk."""
    if setting and os.path.exists(desk_folder / setting):  # noqa: PTH110
        return str(desk_folder / setting)
    return setting


def _load_or_warn(name: str) -> Embedder | None:
    try:
        return _load(name)
    except NoModel as error:
        cause = str(error)
    except Exception as error:  # The errors of onnxruntime and of providers share no base class.
        on_one_line = " ".join(str(error).split())
        cause = f"cannot be loaded ({on_one_line})"
    logging.getLogger("deskgraph").warning(
        'The embedding model "%s" %s. Routing and help search work on words alone.', name, cause
    )
    return None


def _load(name: str) -> Embedder:
    if name.endswith(".py") or _PROVIDER.match(name):
        from deskgraph.search.embeddings import langchain  # It is slow to import.

        return langchain.from_file(Path(name)) if name.endswith(".py") else langchain.from_provider(name)
    files = find_files(name)
    return OnnxEmbedder(files.tokenizer, files.weights)
