import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from deskgraph.search.embeddings.loading import load_embedder

LOAD = "from deskgraph.search.embeddings.loading import load_embedder as load; print([bool(load(%r)) for _ in 'ab'])"


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def hub():
    """Stands in for Hugging Face. It answers with its `status`, or with none hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.status:
                self.send_error(server.status)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.requests, server.url = None, 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_vector_has_unit_length_and_does_not_depend_on_its_neighbours(embedding_model):
    embedder = load_embedder(embedding_model)
    vectors = embedder.embed(["a refund", "my money back", "the weather", "", "long " * 5000])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    assert np.array_equal(vectors[0], embedder.embed(["a refund"])[0])
    assert embedder.embed([]).shape == (0, embedder.size)
    assert not embedder.reads("我要退款")


def test_a_downloaded_model_is_loaded_without_a_request(embedding_model, hub):
    assert python(LOAD % embedding_model, HF_ENDPOINT=hub.url).stdout == "[True, True]\n"
    assert hub.requests == 0


@pytest.mark.parametrize(("status", "cause"), [(None, "cannot be reached"), (404, "is not on Hugging Face")])
def test_a_model_that_cannot_be_had_gets_one_request_and_one_warning(hub, tmp_path, status, cause):
    hub.status = status
    ran = python(LOAD % "acme/model", HF_ENDPOINT=hub.url, HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0", NO_PROXY="*")
    (warning,) = ran.stderr.splitlines()
    assert (ran.stdout, hub.requests) == ("[False, False]\n", 1)
    assert cause in warning and "words alone" in warning


def test_a_folder_with_a_damaged_model_leaves_search_on_words(centre_of, tmp_path, caplog):
    (tmp_path / "model").mkdir()
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / "model" / name).write_text("cut short")
    centre = centre_of({"a.md": "# Refunds\nA refund takes a week."}, "model")
    assert centre.search("refund").answerable and centre.words_only
    assert "cannot be loaded" in caplog.text


def test_importing_the_router_loads_no_model_library():
    heavy = "{'onnxruntime', 'tokenizers', 'huggingface_hub'}"
    assert python(f"import sys, deskgraph.agents.routing.router; print({heavy} & set(sys.modules))").stdout == "set()\n"
