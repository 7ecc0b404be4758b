"""What the router knows of a desk, and how it is learned and cached."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from deskgraph.agents.routing.confidence import Trial, confidence, fit, signs
from deskgraph.agents.routing.examples import Examples
from deskgraph.agents.routing.topics import Topics, subjects
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import Desk, Example
from deskgraph.search import cache
from deskgraph.search.embeddings import Embedder, Vectors, meanings
from deskgraph.search.ranking import MAX_QUESTION_CHARS, Ranking, Scores
from deskgraph.search.words import without_addresses

_HUMAN_DESCRIPTION = "speak to a person, a human agent, a manager"
_MOST_TRIALS = 3000
_TOPICS_WEIGHT = 2.0  # beside 1 for the examples' vote, on a desk with no examples


@dataclass(frozen=True, eq=False)
class Classifier:
    teams: list[str]
    descriptions: list[str]
    subject_vectors: Vectors
    examples: Examples
    topics: Topics
    topics_weight: float
    weights: Scores  # of the signs that a route is right
    embedder: Embedder | None

    def judge(self, texts: Sequence[str]) -> list[tuple[Scores, float]]:
        """For each text, the teams' scores and the chance that the best is right."""
        questions = [self.topics.ranking.question(text) for text in texts]
        vectors = meanings(self.embedder, questions)
        likeness = self.examples.encode(questions, vectors) @ self.examples.rows.T
        # By words alone, "I need a plumber" is near "I need a person". What tells them apart is the unknown word.
        trust = [
            1 if v.any() else 0.3 + 1.2 * self.examples.familiar(q) for q, v in zip(questions, vectors, strict=True)
        ]
        weighed = map(self._weigh, likeness, map(self.topics.lean, questions, vectors), trust)
        return [(scores, confidence(found, self.weights)) for scores, found in weighed]

    def with_articles(self, ranking: Ranking) -> Self:
        return replace(self, topics=Topics(self.descriptions, self.subject_vectors, ranking))

    def with_corrections(self, corrections: Sequence[Example], desk: Desk) -> Self:
        texts = [_readable(one.text) for one in corrections]
        vectors = _remembered(self.embedder, texts, desk, "corrections")
        teams = np.array([self.teams.index(one.team) for one in corrections], np.int64)
        return replace(self, examples=self.examples.plus(texts, vectors, teams))

    def _weigh(self, likeness: Vectors, lean: tuple[Scores, float], trust: float = 1) -> tuple[Scores, Scores]:
        votes = self.examples.vote(likeness, len(self.teams))
        scores = votes + self.topics_weight * lean[0]
        nearest = trust * likeness[self.examples.teams == scores.argmax()].max(initial=0)
        return scores, signs(scores, votes, max(nearest, min(self.topics_weight, 1) * lean[1]))

    def trials(self, texts: Sequence[str], vectors: Vectors) -> list[Trial]:
        """Routes examples without themselves, and again without their team, which is how an off-topic message looks."""
        count = len(self.teams)  # the first rows are the descriptions
        chosen = count + np.random.default_rng(0).permutation(len(texts) - count)[:_MOST_TRIALS]
        # The fewer the examples, the more of what customers really write is unlike any of them.
        # Where teams are few, the others' messages are a poor likeness of that.
        off_topic = min(0.5, (210 / len(texts)) ** 1.5) * min((count - 1) / 10, 1)
        trials = []
        for row, likeness in zip(chosen, self.examples.rows[chosen] @ self.examples.rows.T, strict=True):
            team, (lean, nearness) = self.examples.teams[row], self.topics.lean(texts[row], vectors[row])
            likeness[row] = -np.inf
            scores, found = self._weigh(likeness, (lean, nearness))
            trials.append(Trial(found, scores.argmax() == team, 1))
            if off_topic:
                likeness[self.examples.teams == team], lean[team] = -np.inf, lean.min()
                trials.append(Trial(self._weigh(likeness, (lean, 0))[1], False, off_topic))
        return trials


def train(desk: Desk, embedder: Embedder | None, ranking: Ranking, with_human: bool) -> Classifier:
    about = {name: agent.description for name, agent in desk.agents.items()}
    about |= {HUMAN: _HUMAN_DESCRIPTION} if with_human else {}
    teams = sorted(about, key=lambda name: name != desk.settings.default_agent)  # who wins a tie
    descriptions = [_described(team, about[team]) for team in teams]
    known = [*zip(descriptions, teams, strict=True), *dict.fromkeys((_readable(e.text), e.team) for e in desk.examples)]
    # Examples soon know better than a bare description, and much later than one with articles behind it.
    enough = 30 if len(ranking.topics) else 3
    topics_weight = _TOPICS_WEIGHT / (1 + ((len(known) / len(teams) - 1) / enough) ** 2)

    def model(subject_vectors: Vectors, examples: Examples, weights: Scores) -> Classifier:
        topics = Topics(descriptions, subject_vectors, ranking)
        return Classifier(teams, descriptions, subject_vectors, examples, topics, topics_weight, weights, embedder)

    code = cache.code_version(*map(str, sorted(Path(__file__).parent.glob("*.py"))))
    key = cache.digest(code, ranking.version, known)
    if stored := dict(cache.load(key) or {}):
        subject_vectors, weights = stored.pop("subject_vectors"), stored.pop("weights")
        return model(subject_vectors, Examples(**stored), weights)

    texts = [text for text, _ in known]
    listed = [subject for text in descriptions for subject in subjects(text)]
    vectors, subject_vectors = np.split(_remembered(embedder, texts + listed, desk, "examples"), [len(texts)])
    examples = Examples.of(texts, vectors, np.array([teams.index(team) for _, team in known]))
    untried = model(subject_vectors, examples, fit([]))
    weights = fit(untried.trials(texts, vectors))
    cache.save(key, {"subject_vectors": subject_vectors, "weights": weights, **vars(examples)})
    return replace(untried, weights=weights)


def _described(team: str, description: str) -> str:
    name = team.replace("_", " ").replace("-", " ")
    return description if name in description.lower() else f"{name}: {description}"


def _readable(text: str) -> str:
    return without_addresses(text[:MAX_QUESTION_CHARS])


def _remembered(embedder: Embedder | None, texts: Sequence[str], desk: Desk, kind: str) -> Vectors:
    """The texts' vectors, embedding only those that this desk did not have last time. No text is stored."""
    if not embedder:
        return meanings(None, texts)
    key, names = cache.digest(kind, str(desk.folder), embedder.version), [cache.digest(text) for text in texts]
    stored = cache.load(key)
    rows = dict(zip(stored["names"].astype(str), stored["vectors"], strict=True)) if stored else {}
    new = {name: text for name, text in zip(names, texts, strict=True) if name not in rows}
    rows.update(zip(new, meanings(embedder, list(new.values()), f"Learning from {kind}"), strict=True))
    vectors = np.array([rows[name] for name in names], np.float32).reshape(len(names), embedder.size)
    if new or rows.keys() != set(names):
        cache.save(key, {"names": np.array(names, "S"), "vectors": vectors})
    return vectors
