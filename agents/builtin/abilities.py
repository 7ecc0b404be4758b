"""Decides how an agent would answer a question: with a tool, from the articles, or by calling a person."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from deskgraph.agents.builtin import arguments, cues, mentions, proposals, quotes
from deskgraph.agents.builtin.conversation import Conversation
from deskgraph.agents.builtin.lookups import Lookup
from deskgraph.agents.builtin.matching import STRONG_FIT, WEAK_FIT, ToolFit, coverage, rank_tools, subject
from deskgraph.agents.builtin.parameters import Parameter, parameters_of
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.agents.builtin.responses import Ending, Response
from deskgraph.core.text import spaced
from deskgraph.search.centre import HelpCentre
from deskgraph.search.ranking import Passage
from deskgraph.search.words import words
from deskgraph.tools.help_search import PASSAGES
from deskgraph.tools.tool import CUSTOMER, Tool

_FAIR_FIT = (WEAK_FIT + STRONG_FIT) / 2
_ID_BONUS = 0.3  # This is added to the score of a tool that takes the kind of id which the question holds.


@dataclass(frozen=True)
class Abilities:
    """What one agent can do in one conversation."""

    tools: Mapping[str, Tool]  # The tools that the agent lists, whether or not this thread is offered them.
    callable_tools: Mapping[str, Tool]  # The read-only ones that the engine may call now.
    proposable: Mapping[str, Tool]  # The writes that it may ask for now, since the customer must confirm each call.
    can_search: bool
    conversation: Conversation
    centre: HelpCentre
    phrases: Phrases
    chinese: bool
    company: str
    is_opaque: bool = False  # What a Python agent or a partner can do is not known, so its description speaks for it.

    def respond(self, question: Question) -> Response:
        """Respond to a question as this agent. Raises `CallsNeeded` until the calls for it have run."""
        if question.is_title:
            return quotes.quote(question.text, self.conversation.current, self.phrases, self.centre, chinese=False)
        write = self.requested_write(question)
        if write and write.tool.name in self.proposable:
            return proposals.propose(self.proposable[write.tool.name], self._lookup(question), self._asks_for_a_write)
        if write:
            return self._leave_to_person(question, write.tool)
        lookup = self.best_lookup(question)
        if lookup:
            return self._respond_from_records(question, lookup.tool)
        return self._respond_from_articles(question)

    def requested_write(self, question: Question) -> ToolFit | None:
        """Return a tool that changes things, if the customer plainly asks for what it does."""
        text = cues.LEAD_IN.sub("", question.text)
        if cues.HOW_TO.search(text) or cues.ASKS_ABOUT.search(text):
            return None
        text_words = words(text)
        could_be_command = not cues.QUESTION.search(text) and not cues.OWN_RECORDS.match(text)
        is_request = cues.REQUEST.search(text) and not cues.SHOW.search(text)
        ranked = self._rank_tools(text)
        for fit in ranked:
            if not fit.tool.writes:
                continue
            verb = _verb_of(fit.tool)
            is_command = could_be_command and text_words[:1] == [verb]
            is_named = verb in text_words and fit.score >= WEAK_FIT
            is_best = fit is ranked[0] and fit.score >= _FAIR_FIT
            if is_command or (is_request and (is_named or is_best)):
                return fit
        return None

    def best_lookup(self, question: Question) -> ToolFit | None:
        """Return the read-only tool to call, if it is likelier to have the answer than the articles are."""
        text = question.text
        fit = next((fit for fit in self._rank_reads(text) if fit.score >= WEAK_FIT), None)
        if question.follows and not (fit and subject(text)):
            earlier = self._continued_lookup(question)
            if earlier and (not fit or self._takes_id(earlier.tool, text)):
                return earlier
        if not fit:
            return None
        if question.given or (mentions.ids(text) and self._takes_id(fit.tool, text)):
            return fit
        return fit if self._beats_articles(fit, text) else None

    def lookup_score(self, text: str) -> float:
        """Return the score of the read-only tool that fits a text best."""
        return max((fit.score for fit in self._rank_reads(text)), default=0)

    def _continued_lookup(self, question: Question) -> ToolFit | None:
        """Return the earlier question's tool if a follow-up asks it again: "And in May?" does, "Is it free?" not."""
        text = question.text
        names_a_value = mentions.without_values(text) != " ".join(text.split())
        if cues.GOES_ON.search(text) or names_a_value:
            return self.best_lookup(Question(question.follows))
        return None

    def _beats_articles(self, fit: ToolFit, text: str) -> bool:
        """Say whether a tool is a better source for this question than the nearest article."""
        if cues.HOW_TO.search(text):
            return False
        asks_for_records = bool(cues.SHOW.search(text) or cues.OWN_RECORDS.search(text))
        is_strong = fit.score >= STRONG_FIT
        shares_words = fit.coverage > 0
        parameters = parameters_of(fit.tool)
        passage = self._nearest_passage(text)
        if not passage:
            is_a_search = any(parameter.kind == "query" for parameter in parameters)
            return asks_for_records or is_strong or (shares_words and is_a_search)
        if self._rank_tools(text)[0].tool.writes and not shares_words:
            return False  # It asks about a change, as "When is my refund due?" does.
        covers_as_much = fit.coverage >= coverage(text, quotes.searchable_text(passage))
        if asks_for_records:
            return shares_words or covers_as_much or is_strong or quotes.names_heading(text, passage)
        # An answer now is better than a request for an id, unless the question is about something of theirs.
        must_ask = any(parameter.required and _is_record_id(parameter) for parameter in parameters)
        if must_ask and not cues.THEIRS.search(text):
            return False
        return is_strong and covers_as_much

    def _leave_to_person(self, question: Question, write: Tool) -> Response:
        """Say that the engine cannot make a change, after quoting the article on it if there is one."""
        refusal = Response(self.phrases.say("cannot_act"), Ending.PERSON)
        passage = self._nearest_passage(question.text)
        if self.can_search and passage and _verb_of(write) in words(f"{passage.title} {passage.heading}"):
            return self._quote_if_sure(question.text, passage).followed_by(refusal)
        return refusal

    def _asks_for_a_write(self, text: str) -> bool:
        return self.requested_write(Question(text)) is not None

    def _lookup(self, question: Question) -> Lookup:
        return Lookup(question, self.conversation, self.callable_tools, self.phrases)

    def _respond_from_records(self, question: Question, tool: Tool) -> Response:
        if tool.name not in self.callable_tools:
            return Response(self.phrases.say("sign_in"))
        response = self._lookup(question).respond(self.callable_tools[tool.name])
        if response.shows_records and not response.asks_for_value:
            # The records show what happened, and an article on just this says what to do about it.
            passage = self._nearest_passage(question.text)
            if self.can_search and passage and quotes.names_heading(question.text, passage):
                return response.followed_by(self._quote(question.text))
        return response

    def _respond_from_articles(self, question: Question) -> Response:
        """Try each of the question's queries. A follow-up does not get the passage that was just quoted."""
        unsure = Response(self.phrases.say("unsure"), Ending.UNSURE)
        if not self.can_search:
            return unsure
        for query in question.queries:
            response = self._quote(query)
            if not question.follows:
                return response
            is_repeat = response.text in self.conversation.last_reply
            if response.ending is not Ending.UNSURE and not is_repeat:
                return response
        return unsure

    def _rank_tools(self, text: str) -> list[ToolFit]:
        """Rank the agent's tools for a text, apart from those that identify a customer."""
        candidates = [tool for tool in self.tools.values() if not tool.identifies]
        has_ids = bool(mentions.ids(text))
        fits = []
        for fit in rank_tools(text, candidates, self.centre.embedder):
            bonus = _ID_BONUS if has_ids and self._takes_id(fit.tool, text) else 0
            fits.append(replace(fit, score=fit.score + bonus))
        return sorted(fits, key=lambda fit: (-fit.score, -fit.coverage))

    def _rank_reads(self, text: str) -> list[ToolFit]:
        return [fit for fit in self._rank_tools(text) if not fit.tool.writes]

    def _takes_id(self, tool: Tool, text: str) -> bool:
        """Say whether an id in the text is for this read-only tool, by the words around it or by its shape."""
        if tool.writes:
            return False
        shapes = {mentions.shape(one) for one in mentions.ids(text)}
        for parameter in filter(_is_record_id, parameters_of(tool)):
            seen_values = arguments.in_results(parameter, self.conversation.results)
            seen_shapes = {mentions.shape(str(value)) for value in seen_values}
            is_named = subject(f"{parameter.noun} {spaced(tool.name)}") & subject(text)
            # The ORD of ORD-1001 is short for the noun of `order_id`.
            is_abbreviated = any(parameter.noun.upper().startswith(shape.split("-")[0]) for shape in shapes)
            fits_pattern = "pattern" in parameter.schema and arguments.in_text(
                parameter, text, tool, self.conversation.today
            )
            if is_named or is_abbreviated or fits_pattern or seen_shapes & shapes:
                return True
        return False

    def _nearest_passage(self, text: str) -> Passage | None:
        """Look ahead at the passage that a search would find, without recording a search.

        It looks even if this agent cannot search, because another team may be able to.
        """
        found = self.centre.search(self._without_company(text), PASSAGES)
        if not found.answerable:
            return None
        return quotes.best_passage(found.passages, text, chinese=self.chinese)

    def _quote(self, text: str) -> Response:
        query = self._without_company(text)
        return quotes.quote(query, self.conversation.current, self.phrases, self.centre, chinese=self.chinese)

    def _quote_if_sure(self, text: str, passage: Passage) -> Response:
        return self._quote(text) if quotes.is_sure(self._without_company(text), passage, self.centre) else Response()

    def _without_company(self, text: str) -> str:
        """Replace the company's name, which says nothing of the subject and favours any article that uses it."""
        rest = re.sub(rf"\b{re.escape(self.company)}\b(?!\.\w)", "you", text, flags=re.IGNORECASE)
        return rest if subject(rest) else text


def _is_record_id(parameter: Parameter) -> bool:
    return parameter.kind == "id" and parameter.name != CUSTOMER


def _verb_of(tool: Tool) -> str:
    """Return the first word of a tool's name, such as "cancel" for `cancel_booking`."""
    name_words = words(spaced(tool.name), common=True)
    return name_words[0] if name_words else tool.name
