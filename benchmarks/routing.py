"""Times the router from cold, and again from its cache, beside MiniLM in fp32 with scikit-learn's logistic regression.

python benchmarks/routing.py FOLDER     # train.csv and test.csv, with the columns text and label
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from deskgraph.agents.routing.router import Router
from deskgraph.core.csv_files import read_csv
from deskgraph.desk.definition import Agent, Desk, Example
from deskgraph.desk.settings import Settings
from deskgraph.search.centre import HelpCentre
from deskgraph.search.embeddings.embedder import Vectors, unit
from deskgraph.search.embeddings.loading import load_embedder

SETTINGS = Settings(name="Benchmark", default_agent="none")
OFF_TOPIC = {"no_nodes_detected", "oos"}
BATCH = 32

Answers = list[tuple[str, float]]


def examples(path: Path) -> list[Example]:
    rows = [row.cells for row in read_csv(path, ["text", "label"])]
    return [Example(row["text"], re.sub(r"[^a-z0-9]+", "_", row["label"].lower()).strip("_")) for row in rows]


def router(train: Sequence[Example], texts: Sequence[str], model: str) -> Answers:
    agents = {team: Agent(team, team.replace("_", " "), "") for team in sorted({one.team for one in train})}
    settings = SETTINGS.model_copy(update={"embedding_model": model})
    desk = Desk(Path.cwd(), settings, agents, {}, tuple(train), None, "", "")
    with threadpool_limits(1, "blas"):  # The `deskgraph` command runs it so too.
        return [(route.team, route.confidence) for route in Router(desk, HelpCentre(desk)).route_many(texts)]


def baseline(train: Sequence[Example], texts: Sequence[str], tokenizer: str, weights: str) -> Answers:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    vectors = embed_fp32([*(one.text for one in train), *texts], tokenizer, weights)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    chances = model.fit(vectors[: len(train)], [one.team for one in train]).predict_proba(vectors[len(train) :])
    return [(model.classes_[row.argmax()], row.max()) for row in chances]


def embed_fp32(texts: Sequence[str], tokenizer: str, weights: str) -> Vectors:
    """Embed texts in batches of like length, as sentence-transformers does, so that little time goes on padding."""
    import onnxruntime
    import tokenizers

    encoded = tokenizers.Tokenizer.from_file(tokenizer).compile().encode_batch(list(texts), padding=None)
    tokens = [one.ids for one in encoded]
    session = onnxruntime.InferenceSession(weights)
    order = np.argsort([len(one) for one in tokens])
    vectors = np.zeros((len(texts), 384), np.float32)
    for start in range(0, len(texts), BATCH):
        batch = order[start : start + BATCH]
        ids = np.array([np.pad(tokens[row], (0, len(tokens[batch[-1]]) - len(tokens[row]))) for row in batch])
        mask = (ids > 0).astype(np.int64)
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
        vectors[batch] = (states * mask[..., None]).sum(axis=1)
    return unit(vectors)


def report(name: str, run: Callable[[], Answers], test: Sequence[Example]) -> tuple[float, float]:
    """Run a router, print its accuracy, and return its seconds on the clock and of CPU."""
    started = time.perf_counter()
    cpu_started = time.process_time()
    answers = run()
    wall = time.perf_counter() - started
    cpu = time.process_time() - cpu_started
    right = np.array([team == one.team for (team, _), one in zip(answers, test, strict=True)])
    sure = np.array([confidence >= 0.9 for _, confidence in answers])
    on_topic = np.array([one.team not in OFF_TOPIC for one in test])
    print(
        f"{name:15}{wall:7.1f} s {cpu:7.1f} s of CPU   accuracy {right[on_topic].mean():.1%}   "
        f"sure {sure[on_topic].mean():.1%} at {right[sure].sum() / max(sure.sum(), 1):.1%}",
        flush=True,
    )
    return wall, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=SETTINGS.embedding_model, help="the router's embedding_model")
    args = parser.parse_args()
    folder = args.folder
    train = [one for one in examples(folder / "train.csv") if one.team not in OFF_TOPIC]
    test = examples(folder / "test.csv")
    texts = [one.text for one in test]
    if not load_embedder(args.model):  # Downloads are not timed.
        raise SystemExit(1)
    from huggingface_hub import hf_hub_download

    files = [hf_hub_download(SETTINGS.embedding_model, name) for name in ("tokenizer.json", "onnx/model.onnx")]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["DESKGRAPH_CACHE"] = cache
        base = report("baseline", lambda: baseline(train, texts, *files), test)
        for name in ("router, cold", "router, cached"):
            wall, cpu = report(name, lambda: router(train, texts, args.model), test)
            print(f"{'':15}{wall / base[0]:7.2f} x {cpu / base[1]:7.2f} x the baseline's")


if __name__ == "__main__":
    main()
