"""Answers a question with a passage of the help centre, word for word."""

import re
from collections.abc import Sequence

from deskgraph.agents.builtin import cues
from deskgraph.agents.builtin.conversation import EngineCall, Exchange
from deskgraph.agents.builtin.markdown import escape
from deskgraph.agents.builtin.matching import coverage
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.responses import Ending, Response
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.ranking import Passage
from deskgraph.search.words import words
from deskgraph.tools.help_search import citation_of, passages_in

_RELATED_COVERAGE = 0.3  # A passage is related to a question if it has this share of the question's words.
# This matches a last sentence that ends in a colon. It leads into a picture or a section that is not shown.
_DANGLING_SENTENCE = re.compile(r"(?:(?<=[.!?]) |\n\n)[^.!?\n`|]{1,200}:\s*$")


def quote(query: str, exchange: Exchange, phrases: Phrases, *, chinese: bool) -> Response:
    """Quote the best passage for a query, or offer the nearest articles if none seems to answer it.

    Raises `CallsNeeded` until the search has run.
    """
    result = exchange.result_of(EngineCall(SEARCH_HELP, {"query": query}))
    if result.failed or not isinstance(result.value, dict):
        return Response(phrases.say("failed"), Ending.STUCK)
    passages = passages_in(result.value)
    if not (passages and result.value.get("answerable")):
        return _offer_nearest(passages, query, phrases)
    passage = best_passage(passages, query, chinese=chinese)
    lead_in = phrases.say("quote", article=_full_title(passage))
    body = _DANGLING_SENTENCE.sub("", passage.text).strip()
    return Response(f"{lead_in}\n\n{body}", sources=(dict(citation_of(passage)),))


def best_passage(passages: Sequence[Passage], query: str, *, chinese: bool) -> Passage:
    """Return the first passage, unless it is in another language and has a twin in the customer's.

    An error code, for one, may be explained in both languages.
    """

    def shared_words(passage: Passage) -> int:
        return len(set(words(query)) & set(words(f"{passage.heading} {passage.text}")))

    readable = [passage for passage in passages if bool(cues.HAN.search(passage.text)) == chinese]
    if readable and 2 * shared_words(readable[0]) >= max(shared_words(passages[0]), 1):
        return readable[0]
    return passages[0]


def searchable_text(passage: Passage) -> str:
    """Return a passage's text together with its title and heading."""
    return f"{passage.title} {passage.heading} {passage.text}"


def _offer_nearest(passages: Sequence[Passage], query: str, phrases: Phrases) -> Response:
    """List the passages by number for the customer to pick from, unless they are on another subject altogether."""
    if not any(coverage(query, searchable_text(passage)) >= _RELATED_COVERAGE for passage in passages):
        return Response(phrases.say("unsure"), Ending.UNSURE)
    numbered = [f"{number}. {_full_title(passage)}" for number, passage in enumerate(passages, 1)]
    return Response("\n".join([phrases.say("is_it_about"), "", *numbered]), Ending.UNSURE)


def _full_title(passage: Passage) -> str:
    """Return "Title › Heading", or just one of them if they are the same."""
    names = [escape(name) for name in (passage.title, passage.heading) if name]
    return " › ".join(dict.fromkeys(names))
