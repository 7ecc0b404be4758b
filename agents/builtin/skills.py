"""Decides how an agent would answer a question: from a tool, from the articles, or by calling a person."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from deskgraph.agents.builtin import arguments, cues, mentions, quotes
from deskgraph.agents.builtin.answers import Ending, Response
from deskgraph.agents.builtin.conversation import Conversation
from deskgraph.agents.builtin.lookups import Lookup
from deskgraph.agents.builtin.markdown import spaced
from deskgraph.agents.builtin.matching import STRONG, WEAK, Fit, cover, fits, subject
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.search.centre import HelpCentre
from deskgraph.search.ranking import Passage
from deskgraph.search.words import words
from deskgraph.tools.help_search import PASSAGES
from deskgraph.tools.tool import CUSTOMER, Tool

_FAIR = (WEAK + STRONG) / 2
_TAKES_THE_ID = 0.3  # added to the fit of a tool that needs the kind of id which the question holds


@dataclass(frozen=True)
class Skills:
    """One agent's, in one conversation."""

    tools: Mapping[str, Tool]  # the desk's own tools that the agent lists, whether or not this thread is offered them
    reads: Mapping[str, Tool]  # those that may be called
    searches: bool
    conversation: Conversation
    centre: HelpCentre
    phrases: Phrases
    chinese: bool
    company: str

    def answer(self, question: Question) -> Response:
        """Raises `Needs`."""
        if action := self.action(question):
            passage = self._nearest(question.text)
            on_this = passage and _verb(action.tool) in words(f"{passage.title} {passage.heading}")
            rules = self._quote(question.text) if on_this and self.searches else Response()
            return rules + Response(self.phrases.say("cannot_act"), Ending.PERSON)
        if fit := self.lookup(question):
            return self._look_up(question, fit.tool)
        answer = Response(self.phrases.say("unsure"), Ending.UNSURE)
        for query in question.queries if self.searches else []:
            found = self._quote(query)
            is_repeat = question.before and found.text in self.conversation.last_reply
            if found.ending is not Ending.UNSURE and not is_repeat:
                return found
            answer = answer if question.before else found
        return answer

    def action(self, question: Question) -> Fit | None:
        """The tool that changes things, if the customer plainly asks for what it does."""
        text = question.text
        ranked = self._fits(text)
        if cues.HOW_TO.search(text) or cues.ASKS_ABOUT.search(text):
            return None
        for fit in (fit for fit in ranked if fit.tool.writes):
            verb, said = _verb(fit.tool), words(text)
            is_order = said[:1] == [verb] and not cues.QUESTION.search(text) and not cues.OWN_RECORDS.match(text)
            is_meant = (verb in said and fit.score >= WEAK) or (fit is ranked[0] and fit.score >= _FAIR)
            if is_order or (is_meant and cues.REQUEST.search(text) and not cues.SHOW.search(text)):
                return fit
        return None

    def lookup(self, question: Question) -> Fit | None:
        """The tool to read, if it is likelier to have the answer than the articles are."""
        text = question.text
        fit = next((fit for fit in self._fits(text) if not fit.tool.writes and fit.score >= WEAK), None)
        if question.before and not (fit and subject(text)):
            # "And in May?" asks the same tool again. "Is it free?" is a new question.
            goes_on = cues.GOES_ON.search(text) or mentions.without_values(text) != " ".join(text.split())
            again = self.lookup(Question(question.before)) if goes_on else None
            if again and (not fit or self._takes_id(again.tool, text)):
                return again
        if not fit or question.given or (mentions.ids(text) and self._takes_id(fit.tool, text)):
            return fit
        if cues.HOW_TO.search(text):
            return None
        asks_for_records = cues.SHOW.search(text) or cues.OWN_RECORDS.search(text)
        parameters = arguments.parameters(fit.tool)
        if not (passage := self._nearest(text)):
            is_a_search = any(parameter.kind == "query" for parameter in parameters)
            return fit if asks_for_records or fit.score >= STRONG or (fit.cover and is_a_search) else None
        if self._fits(text)[0].tool.writes and not fit.cover:  # "when is my refund due?"
            return None
        # Whichever of the two has more of the question's words.
        is_ahead = fit.cover >= cover(text, f"{passage.title} {passage.heading} {passage.text}")
        if asks_for_records:
            return fit if fit.cover or is_ahead or fit.score >= STRONG or self._is_titled(passage, text) else None
        # An answer now is better than a request for an id, unless the question is about something of theirs.
        must_ask = any(one.required and one.kind == "id" and one.name != CUSTOMER for one in parameters)
        return fit if fit.score >= STRONG and is_ahead and (cues.THEIRS.search(text) or not must_ask) else None

    def fit(self, text: str) -> float:
        return max((fit.score for fit in self._fits(text) if not fit.tool.writes), default=0)

    def _look_up(self, question: Question, tool: Tool) -> Response:
        if tool.name not in self.reads:
            return Response(self.phrases.say("sign_in"))
        answer = Lookup(question, self.conversation, self.reads, self.phrases).answer(self.reads[tool.name])
        # The records show what happened, and an article on just this says what to do about it.
        if answer.text.startswith(self.phrases.say("found")) and not self.phrases.said("ask", answer.text):
            passage = self._nearest(question.text)
            if self.searches and passage and self._is_titled(passage, question.text):
                return answer + self._quote(question.text)
        return answer

    def _fits(self, text: str) -> list[Fit]:
        found = fits(text, [tool for tool in self.tools.values() if not tool.identifies], self.centre.embedder)
        if mentions.ids(text):
            found = [Fit(f.tool, f.score + _TAKES_THE_ID * self._takes_id(f.tool, text), f.cover) for f in found]
        return sorted(found, key=lambda fit: -fit.score)

    def _takes_id(self, tool: Tool, text: str) -> bool:
        """Whether an id in the text is for this tool: by the words around it, or as its like was seen before."""
        results = [result for turn in self.conversation.turns for result in turn.results]
        shapes = set(map(mentions.shape, mentions.ids(text)))
        for parameter in arguments.parameters(tool):
            if parameter.kind == "id" and parameter.name != CUSTOMER and not tool.writes:
                seen = {mentions.shape(str(value)) for value in arguments.in_results(parameter, results)}
                named = subject(f"{parameter.noun} {spaced(tool.name)}") & subject(text)
                abbreviated = any(parameter.noun.upper().startswith(shape.split("-")[0]) for shape in shapes)
                by_pattern = "pattern" in parameter.schema and arguments.in_text(parameter, text, tool)
                if named or abbreviated or by_pattern or seen & shapes:
                    return True
        return False

    def _nearest(self, text: str) -> Passage | None:
        """A look ahead, which is no search on the record. The agent itself may have no search, and another team one."""
        found = self.centre.search(self._unbranded(text), PASSAGES)
        return quotes.best(found.passages, text, chinese=self.chinese) if found.answerable else None

    def _quote(self, text: str) -> Response:
        return quotes.quote(self._unbranded(text), self.conversation.turn, self.phrases, chinese=self.chinese)

    def _unbranded(self, text: str) -> str:
        """The company's name says nothing of the subject, and would pull towards any article that uses it."""
        rest = re.sub(rf"\b{re.escape(self.company)}\b(?!\.\w)", "you", text, flags=re.IGNORECASE)
        return rest if subject(rest) else text

    @staticmethod
    def _is_titled(passage: Passage, text: str) -> bool:
        heading = subject(passage.heading)
        return len(heading) > 1 and heading <= subject(text)


def _verb(tool: Tool) -> str:
    return next(iter(words(spaced(tool.name), common=True)), tool.name)
