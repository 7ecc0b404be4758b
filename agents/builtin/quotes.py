"""Answers a question with a passage of the help centre, word for word."""

import re
from collections.abc import Sequence

from deskgraph.agents.builtin import cues, mentions
from deskgraph.agents.builtin.conversation import EngineCall, Exchange
from deskgraph.agents.builtin.markdown import escape
from deskgraph.agents.builtin.matching import coverage, subject, words_without_counterparts
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.responses import Ending, Response
from deskgraph.core.text import shorten
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.centre import HelpCentre
from deskgraph.search.ranking import Passage
from deskgraph.search.words import words
from deskgraph.tools.help_search import citation_of, passages_in

_TITLE_CHARS = 200
_RELATED = 0.3  # A passage is worth offering if it has this share of a question's words, or this score in the search.
# This matches a last sentence that ends in a colon. It leads into a picture or a section that is not shown.
_DANGLING_SENTENCE = re.compile(r"(?:(?<=[.!?]) |\n\n)[^.!?\n`|]{1,200}:\s*$")


def quote(query: str, exchange: Exchange, phrases: Phrases, centre: HelpCentre, *, chinese: bool) -> Response:
    """Quote the best passage for a query, or offer the nearest articles if it may not be the answer.

    Raises `CallsNeeded` until the search has run.
    """
    result = exchange.result_of(EngineCall(SEARCH_HELP, {"query": query}))
    if result.failed or not isinstance(result.value, dict):
        return Response(phrases.say("failed"), Ending.STUCK)
    passages = passages_in(result.value)
    passage = next((one for one in passages if _title(one) == query), None)  # The customer has picked it.
    if not passage and passages and result.value.get("answerable"):
        best = best_passage(passages, query, chinese=chinese)
        passage = best if is_sure(query, best, centre) else None
    if not passage:
        return _offer_nearest(passages, query, phrases, centre)
    lead_in = phrases.say("quote", article=escape(_title(passage), _TITLE_CHARS))
    body = _DANGLING_SENTENCE.sub("", passage.text).strip()
    return Response(f"{lead_in}\n\n{body}", sources=(dict(citation_of(passage)),))


def is_sure(question: str, passage: Passage, centre: HelpCentre) -> bool:
    """Say whether a passage speaks of more than half of what a question does, and of the verb in "how do I".

    "How do I remove a user?" is very near to the passage on inviting one, which has no word for removing.
    """
    if names_heading(question, passage):
        return True
    question = mentions.without_values(centre.ranking.question(question))
    # An article's title may name the subjects of its other sections, so it counts only where there is no heading.
    section = f"{passage.heading or passage.title} {passage.text}"
    missing = words_without_counterparts(question, section, centre.embedder)
    verb = words(question.lower().partition("how ")[2])[:1] if cues.HOW_TO.search(question) else []
    return not missing or (2 * len(missing) < len(set(words(question))) and missing.isdisjoint(verb))


def names_heading(text: str, passage: Passage) -> bool:
    """Say whether a text holds every word of a passage's heading. A heading of one word does not count."""
    heading = subject(passage.heading)
    return len(heading) > 1 and heading <= subject(text)


def offered_titles(reply: str, phrases: Phrases) -> list[str]:
    """Return the titles that a reply offers the customer to pick from."""
    offer = phrases.said("is_it_about", reply)
    titles = re.findall(r"^\d\. (.*)", reply[offer.end() :], re.MULTILINE) if offer else []
    return [re.sub(r"\\(.)", r"\1", title) for title in titles]  # They were escaped for Markdown.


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


def _offer_nearest(passages: Sequence[Passage], query: str, phrases: Phrases, centre: HelpCentre) -> Response:
    """List the passages for the customer to pick from, apart from those on another subject altogether."""
    near = {found.path for found in centre.search(query, len(passages)).passages if found.score >= _RELATED}
    related = [one for one in passages if one.path in near or coverage(query, searchable_text(one)) >= _RELATED]
    if not related:
        return Response(phrases.say("unsure"), Ending.UNSURE)
    numbered = [f"{number}. {escape(_title(passage), _TITLE_CHARS)}" for number, passage in enumerate(related, 1)]
    return Response("\n".join([phrases.say("is_it_about"), "", *numbered]), Ending.UNSURE)


def _title(passage: Passage) -> str:
    """Return "Title › Heading", or just one of them if they are the same."""
    names = dict.fromkeys(name for name in (passage.title, passage.heading) if name)
    return shorten(" › ".join(names), _TITLE_CHARS)
