"""Drafts an article and test cases from a topic's threads. It quotes operators, asks no model, and changes nothing."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import yaml
from pydantic import BaseModel, Field

from deskgraph.agents.builtin.markdown import escape
from deskgraph.core.errors import NotFound
from deskgraph.core.steps import CustomerStep, Step, is_message_from
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import HUMAN, Json, without_empty
from deskgraph.core.words import split, without_accents
from deskgraph.desk.definition import wording_of
from deskgraph.insights.courtesies import PLACEHOLDER, without_courtesies
from deskgraph.insights.misses import Miss, misses_in
from deskgraph.insights.redaction import Redactor
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.search.words import words
from deskgraph.service.service import Service

MOST_THREADS = 50
MOST_ANSWERS = 5
MOST_CASES = 10
_TITLE_CHARS = 100
_SLUG_WORDS = 6


class DraftFile(BaseModel):
    name: str
    text: str


class DraftedFix(BaseModel):
    """Files for a person to read, edit and commit."""

    title: str
    article: DraftFile | None = Field(description="It is null if no operator has answered in any of the threads.")
    cases: DraftFile


@dataclass(frozen=True)
class _Source:
    """A miss, with the whole of its thread."""

    miss: Miss
    steps: list[Step]

    @cached_property
    def customer(self) -> str | None:
        """Return who is signed in. All visitors count as one, since they may be."""
        return next((step.customer_id for step in self.steps if isinstance(step, CustomerStep)), None)

    @cached_property
    def written(self) -> str:
        return "\n".join(step.text for step in self.steps if is_message_from(step, "customer", "operator"))


@dataclass(frozen=True)
class _Exchange:
    """A question and the answer to it, with nobody's details in them."""

    question: str
    answer: str
    miss: Miss


async def draft_fix(service: Service, asked: Sequence[tuple[str, int]]) -> DraftedFix:
    """Draft from these questions, each a thread's id and a message's `seq`. The first gives the title."""
    sources = []
    for thread_id, seq in asked[:MOST_THREADS]:
        with suppress(NotFound):  # The thread has been deleted since the topic was listed.
            steps = await service.steps(thread_id)
            sources += [_Source(miss, steps) for miss in misses_in(thread_id, steps) if miss.seq == seq]
    if not sources:
        raise NotFound("None of these is a question that the desk could not handle. List the topics again.")
    return await asyncio.to_thread(_draft, service.runtime, sources)


def _draft(runtime: DeskRuntime, sources: Sequence[_Source]) -> DraftedFix:
    prompts = [agent.prompt for agent in runtime.desk.agents.values()]
    articles = [article.text for article in runtime.help_centre.published]
    published = "\n".join([runtime.desk.settings.name, *prompts, *articles])
    exchanges = [_redacted(source, sources, published) for source in sources]
    # A question with no placeholder in it makes the better title.
    title = min((exchange.question for exchange in exchanges[:5]), key=lambda text: bool(PLACEHOLDER.search(text)))
    title = shorten(title, _TITLE_CHARS)
    subject = [without_accents(word) for word in split(PLACEHOLDER.sub(" ", title)) if word.isalnum() and words(word)]
    name = "-".join(subject[:_SLUG_WORDS])[:60] or "topic"
    is_answered = any(exchange.answer for exchange in exchanges)
    article = DraftFile(name=f"{name}.md", text=_article(title, exchanges)) if is_answered else None
    cases = DraftFile(name=f"{name}.cases.yaml", text=_cases(name, exchanges))
    return DraftedFix(title=title, article=article, cases=cases)


def _redacted(source: _Source, sources: Sequence[_Source], published: str) -> _Exchange:
    others_wrote = "\n".join(other.written for other in sources if other.customer != source.customer)
    others_asked = "\n".join(other.miss.question for other in sources if other.miss.thread_id != source.miss.thread_id)
    redact = Redactor(source.steps, published, others_wrote, others_asked)
    question = redact(source.miss.question)
    replies = [reply for text in source.miss.answers if (reply := redact(without_courtesies(text, is_answer=True)))]
    # The longest reply is taken for the answer. Another joins it if it is about the question, and does not just ask.
    subject = set(words(question))
    longest = max(replies, key=lambda reply: (not reply.endswith(("?", "？")), len(reply)), default="")
    kept = [reply for reply in replies if reply == longest or (subject & set(words(reply)) and reply[-1] not in "?？")]
    return _Exchange(question, "\n\n".join(dict.fromkeys(kept)), source.miss)


def _article(title: str, exchanges: Sequence[_Exchange]) -> str:
    """Write the answers that were given most often, each under the question that it answered."""
    answered = [exchange for exchange in exchanges if exchange.answer]
    times = Counter(wording_of(exchange.answer) for exchange in answered)
    first_with = {wording_of(exchange.answer): exchange for exchange in reversed(answered)}
    commonest, *others = [first_with[wording] for wording, _ in times.most_common(MOST_ANSWERS)]
    # Search reads the description, so that the customers' own wordings find the article.
    wordings = dict.fromkeys(shorten(exchange.question, _TITLE_CHARS) for exchange in exchanges[:MOST_CASES])
    front_matter = _as_yaml({"title": title, "description": " ".join(wordings)})
    sections = [f"## {escape(exchange.question, _TITLE_CHARS)}\n\n{exchange.answer}" for exchange in others]
    return "\n\n".join([f"---\n{front_matter}---", commonest.answer, *sections]) + "\n"


def _cases(name: str, exchanges: Sequence[_Exchange]) -> str:
    """Write a case for each wording of the question. They expect what should happen, so they fail until it does."""
    by_wording: dict[str, _Exchange] = {}
    for exchange in exchanges:
        by_wording.setdefault(wording_of(exchange.question), exchange)
    wants_article = any(exchange.answer or "no_article" in exchange.miss.signs for exchange in exchanges)
    cases = []
    for exchange in list(by_wording.values())[:MOST_CASES]:
        team = exchange.miss.team
        turn: Json = {"say": exchange.question, "escalation": team == HUMAN, **without_empty({"owner": team})}
        if wants_article and team != HUMAN and exchange.miss.signs != ["corrected"]:
            turn["sources"] = [f"{name}.md"]
        cases.append({"name": shorten(exchange.question, _TITLE_CHARS), "tags": [name], "turns": [turn]})
    return _as_yaml(cases, flow=None)


def _as_yaml(value: object, flow: bool | None = False) -> str:
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, default_flow_style=flow, width=10_000)
