import numpy as np
import pytest

from deskgraph.search import grouping
from deskgraph.search.embeddings.embedder import Embedder, unit
from deskgraph.search.embeddings.loading import load_embedder

from support.desks import embedding_model_or_skip

SUBJECTS = [
    ["My parcel has not arrived", "Where is my package? It is late", "The delivery of my parcel is overdue"],
    ["I forgot my password", "How do I reset my password?", "Password reset does not work"],
    ["发票在哪里下载", "怎么下载发票"],
    ["Is the kettle dishwasher safe?"],
]
TEXTS = [text for texts in SUBJECTS for text in texts]


def grouped(embedder, texts=TEXTS):
    return {frozenset(texts[place] for place in group) for group in grouping.Grouper().groups(texts, embedder)}


class Crowded(Embedder):
    """A model to which all texts are quite alike, as they are to some real ones."""

    version = "crowded"

    def __init__(self, inner):
        self.inner, self.size, self.reads, self.embedded = inner, inner.size + 1, inner.reads, 0

    def embed(self, texts, label=""):
        self.embedded += len(texts)
        return unit(np.hstack([self.inner.embed(texts), np.full((len(texts), 1), 2)]))


def test_texts_are_grouped_by_meaning_on_any_models_scale_and_by_words_where_it_cannot_read():
    embedder = load_embedder(embedding_model_or_skip())
    assert grouped(embedder) == grouped(Crowded(embedder)) == set(map(frozenset, SUBJECTS))


def test_only_new_texts_are_embedded():
    grouper, embedder = grouping.Grouper(), Crowded(load_embedder(embedding_model_or_skip()))
    grouper.groups(TEXTS, embedder)
    before = embedder.embedded
    grouper.groups([*TEXTS, "One more"], embedder)
    assert embedder.embedded == before + 1


def test_with_no_model_words_do():
    assert frozenset(SUBJECTS[1]) in grouped(None) and grouped(None, []) == set()
    assert grouped(None, ["?", "?", "!!"]) == {frozenset("?"), frozenset(["!!"])}


@pytest.mark.parametrize("seed", range(10))
def test_batches_lose_no_row_and_keep_large_groups_whole(seed, monkeypatch):
    monkeypatch.setattr(grouping, "_BATCH_SIZE", 40)
    monkeypatch.setattr(grouping, "_MOST_GROUPS_CARRIED", 30)
    chance = np.random.default_rng(seed)
    subjects = chance.integers(0, 8, 400)
    noise = chance.normal(size=(400, 200))
    vectors = unit(np.where(subjects[:, None] < 4, chance.normal(size=(8, 200))[subjects] + 0.4 * noise, noise))
    groups = grouping.join_alike(vectors, 0.5)
    assert sorted(np.concatenate(groups)) == list(range(400))
    large = {frozenset(group) for group in groups if len(group) > 1}
    assert large == {frozenset(np.flatnonzero(subjects == subject)) for subject in range(4)}
