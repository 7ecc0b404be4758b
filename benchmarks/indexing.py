"""Times the indexing of N and 10 N made-up articles, a start from the cache, and a start after one has changed.

python benchmarks/indexing.py [N]
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

from deskgraph.desk.definition import Desk
from deskgraph.desk.settings import Settings
from deskgraph.search.centre import HelpCentre
from deskgraph.search.embeddings.loading import load_embedder

SETTINGS = Settings(name="Benchmark", default_agent="none")
VERBS = ["export", "rename", "archive", "share", "restore", "approve", "print", "merge"]
THINGS = ["invoice", "report", "contact", "project", "receipt", "budget", "order", "template"]


def article(seed: str) -> str:
    pick = random.Random(seed).choice
    text = f"# How to {pick(VERBS)} a {pick(THINGS)}\n"
    for _ in range(3):
        steps = (f"To {pick(VERBS)} the {pick(THINGS)}, open its {pick(THINGS)} first." for _ in range(4))
        text += f"\n## Before you {pick(VERBS)} it\n\n{' '.join(steps)}\n"
    return text


def write_articles(folder: Path, count: int) -> Desk:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.md").write_text(article(f"{count} {number}"))
    return Desk(folder, SETTINGS, {}, {}, (), folder, "", "")


def report(name: str, desk: Desk, cache: Path) -> float:
    """Index a desk's articles, print what that took, and return its seconds of CPU."""
    before = set(cache.rglob("*.npz"))
    started = time.perf_counter()
    cpu_started = time.process_time()
    HelpCentre(desk).warm()
    wall = time.perf_counter() - started
    cpu = time.process_time() - cpu_started
    print(f"{name:28}{wall:7.2f} s {cpu:7.2f} s of CPU {len(set(cache.rglob('*.npz')) - before):5} indexed")
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=20)
    count = parser.parse_args().count
    load_embedder(SETTINGS.embedding_model)  # Loading the model is not timed.
    with tempfile.TemporaryDirectory() as name:
        cache = Path(name, "cache")
        os.environ["DESKGRAPH_CACHE"] = str(cache)
        small = write_articles(Path(name, "small"), count)
        large = write_articles(Path(name, "large"), 10 * count)
        few = report(f"{count} articles", small, cache)
        many = report(f"{10 * count} articles", large, cache)
        report("again, unchanged", large, cache)
        (large.folder / "0.md").write_text(article("changed"))
        report("again, one article changed", large, cache)
    print(f"10 times the articles took {many / few:.1f} times the CPU")


if __name__ == "__main__":
    main()
