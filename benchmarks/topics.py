"""Scores the grouping of questions into topics beside k-means on the same vectors, and times it at two sizes.

python benchmarks/topics.py FOLDER          # train.csv and test.csv, with the columns text and label
python benchmarks/topics.py FOLDER --fit    # chooses the thresholds in search/grouping.py, on train.csv alone
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from threadpoolctl import threadpool_limits

from deskgraph import Service
from deskgraph.checkpoints import indexer, journal, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.core.csv_files import read_csv
from deskgraph.core.steps import EscalationStep, MessageStep, OpenStep, Step, customer_message
from deskgraph.desk.location import SAMPLE
from deskgraph.desk.settings import Settings
from deskgraph.insights.topics import TopicFinder
from deskgraph.search import grouping
from deskgraph.search.embeddings.embedder import Embedder, Vectors
from deskgraph.search.embeddings.loading import load_embedder
from deskgraph.service.statistics import Period

Places = list[int]
SEEDS = range(5)


class Questions:
    """A file's questions, with their labels and vectors."""

    def __init__(self, path: Path, embedder: Embedder) -> None:
        rows = [row.cells for row in read_csv(path, ["text", "label"])]
        self.texts = [row["text"] for row in rows]
        self.labels = [row["label"] for row in rows]
        self.vectors = embedder.embed(self.texts)

    def even(self, size: int, seed: int) -> Places:
        """Choose questions at random, in a random order."""
        return random.Random(seed).sample(range(len(self.texts)), min(size, len(self.texts)))

    def skewed(self, size: int, seed: int) -> Places:
        """Choose questions as a real desk gets them: the second subject half as often as the first, and so on."""
        chance = np.random.default_rng(seed)
        rank = {label: place for place, label in enumerate(chance.permutation(sorted(set(self.labels))), 1)}
        weights = np.array([1 / rank[label] for label in self.labels])
        return list(chance.choice(len(weights), size, replace=False, p=weights / weights.sum()))

    def meanings(self, places: Places) -> Vectors:
        return self.vectors[places]

    def words(self, places: Places) -> Vectors:
        return grouping.word_vectors([self.texts[place] for place in places])


# It puts a number on each row. It is told how many subjects there really are.
Method = Callable[[Vectors, int], Sequence[int]]


def ours(least: float, vectors: Vectors, subjects: int) -> list[int]:
    numbers = np.zeros(len(vectors), int)
    for number, places in enumerate(grouping.join_alike(vectors, least)):
        numbers[places] = number
    return list(numbers)


def k_means(times_too_many: float, vectors: Vectors, subjects: int) -> list[int]:
    groups = min(len(vectors), round(subjects * times_too_many))
    return list(KMeans(groups, n_init=3, random_state=0).fit_predict(vectors))


def scores(
    questions: Questions, samples: list[Places], vectors_of: Callable[[Places], Vectors], method: Method
) -> list[float]:
    """Return the means over some samples: the adjusted Rand index, the adjusted mutual information, and the groups."""
    found = []
    for places in samples:
        labels = [questions.labels[place] for place in places]
        numbers = method(vectors_of(places), len(set(labels)))
        found.append(
            [adjusted_rand_score(labels, numbers), adjusted_mutual_info_score(labels, numbers), len(set(numbers))]
        )
    return [mean(column) for column in zip(*found, strict=True)]


def samples_of(questions: Questions) -> dict[str, list[Places]]:
    return {
        "3,080 even": [questions.even(3080, 0)],
        "300 even": [questions.even(300, seed) for seed in SEEDS],
        "300 skewed": [questions.skewed(300, seed) for seed in SEEDS],
    }


def fit(questions: Questions, embedder: Embedder) -> None:
    samples = samples_of(questions).values()
    for name, vectors_of, tried in (
        (
            "ALIKE_IN_MEANING",
            questions.meanings,
            {a: grouping.least_likeness(embedder, a) for a in (0.4, 0.45, 0.5, 0.55, 0.6)},
        ),
        ("ALIKE_IN_WORDS", questions.words, {alike: alike for alike in (0.1, 0.15, 0.2, 0.25, 0.3)}),
    ):
        for alike, least in tried.items():
            score = mean(mean(scores(questions, each, vectors_of, partial(ours, least))[:2]) for each in samples)
            print(f"{name} = {alike:<5} {score:.3f}", flush=True)


def compare(questions: Questions, embedder: Embedder) -> None:
    methods: dict[str, tuple[Callable[[Places], Vectors], Method]] = {
        "deskgraph": (questions.meanings, partial(ours, grouping.least_likeness(embedder))),
        "k-means, told the number": (questions.meanings, partial(k_means, 1)),
        "k-means, told half of it": (questions.meanings, partial(k_means, 0.5)),
        "k-means, told twice it": (questions.meanings, partial(k_means, 2)),
        "deskgraph, on words alone": (questions.words, partial(ours, grouping.ALIKE_IN_WORDS)),
    }
    for title, samples in samples_of(questions).items():
        print(f"{title:<28} Rand   information  groups")
        for name, (vectors_of, method) in methods.items():
            rand, information, groups = scores(questions, samples, vectors_of, method)
            print(f"  {name:<26} {rand:.2f}   {information:.2f}         {groups:.0f}", flush=True)


def store(tx: Tx, texts: Sequence[str]) -> None:
    """Store an escalated and answered thread for each question."""
    thread_ids = [f"thread-{number}" for number in range(len(texts))]
    for thread_id, text in zip(thread_ids, texts, strict=True):
        escalation = EscalationStep(reason="no_answer", brief="")
        reply = MessageStep(role="operator", author="ana", text="I have looked into it.")
        steps: list[Step] = [OpenStep(owner="billing"), customer_message(text), escalation, reply]
        journal.append(tx, threads.get_or_create(tx, thread_id), steps)
    indexer.index(tx, thread_ids)


async def seconds_to_find(texts: Sequence[str]) -> tuple[float, float]:
    """Time the whole of `deskgraph insights`, and then a second look in the same process, as the console takes."""
    with tempfile.TemporaryDirectory() as folder:
        async with Service(SAMPLE, f"{folder}/threads.db", background=False) as service:
            await service._db.write(store, texts)
            finder = TopicFinder(service)
            times = [time.monotonic()]
            for _ in range(2):
                await finder.find(Period.of(None, None, 1), 50, 50)
                times.append(time.monotonic())
    return times[1] - times[0], times[2] - times[1]


def time_two_sizes(questions: Questions) -> None:
    """Time all the questions at once, and each tenth of them: five before and five after, as the machine may drift."""
    size = len(questions.texts) // 10
    texts = [questions.texts[place] for place in questions.even(10 * size, 0)]
    tenths = [texts[start : start + size] for start in range(0, len(texts), size)]
    timings = [asyncio.run(seconds_to_find(each)) for each in [*tenths[:5], texts, *tenths[5:]]]
    whole = timings.pop(5)
    for look, large, *smalls in zip(("first look", "second look"), whole, *timings, strict=True):
        small = mean(smalls)
        print(f"{look}: {size:,} threads {small:.1f} s, {10 * size:,} threads {large:.1f} s, ratio {large / small:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    embedder = load_embedder(Settings.model_fields["embedding_model"].default)
    assert embedder, "The embedding model cannot be loaded."
    train = Questions(args.folder / "train.csv", embedder)
    if args.fit:
        fit(train, embedder)
        return
    compare(Questions(args.folder / "test.csv", embedder), embedder)
    time_two_sizes(train)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):  # The `deskgraph` command runs it so too.
        main()
