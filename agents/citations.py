"""Works out which of the articles that an agent found its reply has used."""

import json
from collections.abc import Sequence

from deskgraph.core.step_parts import BUILTIN, Citation
from deskgraph.core.steps import ModelStep, ToolStep
from deskgraph.core.words import language_of
from deskgraph.desk.definition import SEARCH_HELP
from deskgraph.search.words import mostly_latin, words
from deskgraph.tools.help_search import passages_in

_MOST_CHARS_READ = 4000
_FIRST_WORDS = 2  # A reply that shares fewer words than this with an article has not used it, unless it is as short.
_FURTHER_WORDS = 3  # Each article after the first must account for this many words that those before it do not.


def sources_of(reply: ModelStep, results: Sequence[ToolStep]) -> list[Citation]:
    """Return the articles that a reply drew on, given the results that its agent has read."""
    # The articles behind a colleague's report have been chosen already.
    reported = [source for result in results if result.tool != SEARCH_HELP for source in result.sources]
    if reply.model == BUILTIN:
        cited = reply.sources or reported  # The built-in engine names what it quotes.
    else:
        cited = _articles_used(reply.text, [result for result in results if result.tool == SEARCH_HELP]) + reported
    return list({source["path"]: source for source in cited}.values())


def _articles_used(reply: str, results: Sequence[ToolStep]) -> list[Citation]:
    """Return the articles that account for the reply's words, starting with the one that accounts for most.

    A reply in another language than the search's best article shares no words with it, and cites it all the same.
    """
    if not results:
        return []
    unexplained = set(words(reply[:_MOST_CHARS_READ]))
    citations: dict[str, Citation] = {}
    shared: dict[str, set[str]] = {}
    for result in results:
        for citation in result.sources:
            path = citation["path"]
            citations[path] = citation
            shared.setdefault(path, set()).update(unexplained.intersection(words(_text_from(path, result))))
    first_words = 1 if len(unexplained) <= _FIRST_WORDS else _FIRST_WORDS
    used: list[Citation] = []
    while shared:
        best = max(shared, key=lambda path: len(shared[path] & unexplained))
        explained = shared.pop(best) & unexplained
        if len(explained) < (_FURTHER_WORDS if used else first_words):
            break
        used.append(citations[best])
        unexplained -= explained
    return used or _translated(reply, results)


def _translated(reply: str, results: Sequence[ToolStep]) -> list[Citation]:
    """Return the best article of the last search that found one, if it is in another language than the reply."""
    for result in reversed(results):
        if result.sources:
            best = result.sources[0]
            return [] if _language(reply) == _language(_text_from(best["path"], result)) else [best]
    return []


def _language(text: str) -> str:
    return language_of(text) if mostly_latin(text[:_MOST_CHARS_READ]) else "not in Latin letters"


def _text_from(path: str, result: ToolStep) -> str:
    """Return what a result holds of one article."""
    if result.cut_at is not None:
        return result.result[:_MOST_CHARS_READ]
    passages = [passage for passage in passages_in(json.loads(result.result)) if passage.path == path]
    return " ".join(f"{passage.title} {passage.heading} {passage.text}" for passage in passages)
