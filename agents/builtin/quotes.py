"""Answers a question with a passage of the help centre, word for word."""

import re
from collections.abc import Sequence

from deskgraph.agents.builtin import cues
from deskgraph.agents.builtin.answers import Ending, Response
from deskgraph.agents.builtin.conversation import Call, Exchange
from deskgraph.agents.builtin.markdown import escape
from deskgraph.agents.builtin.matching import cover
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.ranking import Passage
from deskgraph.search.words import words

_RELATED = 0.3  # the share of a question's words that a passage must have


def quote(query: str, turn: Exchange, phrases: Phrases, *, chinese: bool) -> Response:
    """Raises `Needs`. If the articles do not seem to answer it, the customer is asked whether the nearest do."""
    result = turn.result_of(Call(SEARCH_HELP, {"query": query}))
    if result.failed or not isinstance(result.value, dict):
        return Response(phrases.say("failed"), Ending.STUCK)
    passages = [Passage(p["path"], p["title"], p["heading"], p["text"], 0) for p in result.value.get("passages", [])]
    if not (passages and result.value.get("answerable")):
        near = [f"{place}. {_name(passage)}" for place, passage in enumerate(_related(passages, query), 1)]
        text = "\n".join([phrases.say("is_it_about"), "", *near]) if near else phrases.say("unsure")
        return Response(text, Ending.UNSURE)
    passage = best(passages, query, chinese=chinese)
    text = f"{phrases.say('quote', article=_name(passage))}\n\n{_whole(passage.text)}"
    return Response(text, sources=({"title": passage.title, "path": passage.path},))


def _name(passage: Passage) -> str:
    return " › ".join(dict.fromkeys(escape(name) for name in (passage.title, passage.heading) if name))


def _related(passages: Sequence[Passage], query: str) -> list[Passage]:
    """None of them, for a question on another subject altogether."""
    shares_words = any(cover(query, f"{one.title} {one.heading} {one.text}") >= _RELATED for one in passages)
    return list(passages) if shares_words else []


def best(passages: Sequence[Passage], query: str, *, chinese: bool) -> Passage:
    """The first, unless it is in another language and has a twin in the customer's, as an error code's may."""

    def shared(passage: Passage) -> int:
        return len(set(words(query)) & set(words(f"{passage.heading} {passage.text}")))

    readable = [passage for passage in passages if bool(cues.HAN.search(passage.text)) == chinese]
    return readable[0] if readable and 2 * shared(readable[0]) >= max(shared(passages[0]), 1) else passages[0]


def _whole(text: str) -> str:
    """Without a last sentence that leads into a picture or a section which is not shown."""
    return re.sub(r"(?:(?<=[.!?]) |\n\n)[^.!?\n`|]{1,200}:\s*$", "", text).strip()
