"""Decides how an agent would answer a question: from a tool, from the articles, or by calling a person."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskgraph.agents.builtin import arguments, cues, mentions, quotes
from deskgraph.agents.builtin.answers import Answer, Outcome
from deskgraph.agents.builtin.conversation import Conversation
from deskgraph.agents.builtin.lookups import Lookup
from deskgraph.agents.builtin.markdown import spaced
from deskgraph.agents.builtin.matching import STRONG, WEAK, Fit, cover, fits, subject
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.tools.help.centre import HelpCentre
from deskgraph.tools.help.ranking import Passage
from deskgraph.tools.help.words import words
from deskgraph.tools.tool import CUSTOMER, Tool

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

    def answer(self, question: Question) -> Answer:
        """Raises `Needs`."""
        if self.action(question):
            passage = self._nearest(question.text)
            rules = (
                passage and cover(question.text, f"{passage.title} {passage.heading}") and self._quote(question.text)
            )
            return (rules or Answer()) + Answer(self.phrases.say("cannot_act"), Outcome.PERSON)
        if fit := self.lookup(question):
            return self._look_up(question, fit.tool)
        queries = [question.text]
        if question.before:
            queries.insert(len(subject(question.text)) > 1, f"{question.before} {question.text}")
        if quoted := next(filter(None, map(self._quote, queries)), None):
            return quoted
        best = next(iter(self._fits(question.text)), None)
        if best and not best.tool.writes and best.score >= STRONG and not cues.HOW_TO.search(question.text):
            return self._look_up(question, best.tool)
        return Answer(self.phrases.say("unsure"), Outcome.UNSURE)

    def action(self, question: Question) -> Fit | None:
        """The tool that changes things, if the customer plainly asks for what it does."""
        text = question.text
        ranked = self._fits(text)
        if cues.HOW_TO.search(text) or cues.ASKS_ABOUT.search(text):
            return None
        for fit in (fit for fit in ranked if fit.tool.writes):
            verb, said = words(spaced(fit.tool.name), common=True)[:1], words(text)
            is_order = said[:1] == verb and not cues.QUESTION.search(text) and not cues.OWN_RECORDS.match(text)
            is_meant = (verb and verb[0] in said) or (fit is ranked[0] and fit.score >= WEAK)
            if is_order or (is_meant and cues.REQUEST.search(text) and not cues.SHOW.search(text)):
                return fit
        return None

    def lookup(self, question: Question) -> Fit | None:
        """The tool to read, if it is likelier to have the answer than the articles are."""
        text = question.text
        ranked = self._fits(text)
        if question.before and not (ranked and ranked[0].score >= WEAK):
            # "And in May?" asks the same tool again. "Is it free?" is a new question.
            names_a_value = mentions.without_values(text) != " ".join(text.split())
            return self.lookup(Question(question.before)) if names_a_value or cues.GOES_ON.search(text) else None
        fit = next((fit for fit in ranked if not fit.tool.writes), None)
        if not fit or fit.score < WEAK:
            return None
        names_a_record = bool(mentions.ids(text) and self._takes_id(fit.tool, text))
        if question.given or names_a_record:
            return fit
        if cues.HOW_TO.search(text):
            return None
        asks_for_records = cues.SHOW.search(text) or cues.OWN_RECORDS.search(text)
        if not (passage := self._nearest(text)):
            return fit if asks_for_records or fit.score >= STRONG or not self.searches else None
        if ranked[0].tool.writes and not fit.cover:  # "when is my refund due?"
            return None
        lead = cover(text, f"{passage.title} {passage.heading} {passage.text}") - fit.cover
        if asks_for_records:
            return fit if fit.cover or lead <= 0 or fit.score >= STRONG or self._is_titled(passage, text) else None
        return fit if fit.score >= STRONG and lead <= 0 else None

    def fit(self, text: str) -> float:
        return max((fit.score for fit in self._fits(text) if not fit.tool.writes), default=0)

    def _look_up(self, question: Question, tool: Tool) -> Answer:
        if tool.name not in self.reads:
            return Answer(self.phrases.say("sign_in"))
        answer = Lookup(question, self.conversation, self.reads, self.phrases).answer(self.reads[tool.name])
        # The records show what happened, and an article on just this says what to do about it.
        if answer.text.startswith(self.phrases.say("found")) and not self.phrases.said("ask", answer.text):
            passage = self._nearest(question.text)
            if passage and self._is_titled(passage, question.text):
                return answer + (self._quote(question.text) or Answer())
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
        """A look ahead, which is not a search on the record."""
        if self.searches and (found := self.centre.search(text, 3)).answerable:
            return quotes.best(found.passages, text, chinese=self.chinese)
        return None

    def _quote(self, query: str) -> Answer | None:
        return (
            quotes.quote(query, self.conversation.turn, self.phrases, chinese=self.chinese) if self.searches else None
        )

    @staticmethod
    def _is_titled(passage: Passage, text: str) -> bool:
        heading = subject(passage.heading)
        return len(heading) > 1 and heading <= subject(text)
