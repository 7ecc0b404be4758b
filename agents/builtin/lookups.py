"""Answers a question from a read-only tool: its arguments come from the customer, or from other tools."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deskgraph.agents.builtin import arguments, markdown, mentions
from deskgraph.agents.builtin.answers import Ending, Response
from deskgraph.agents.builtin.arguments import Parameter
from deskgraph.agents.builtin.conversation import Call, Conversation, Result
from deskgraph.agents.builtin.matching import subject
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import CUSTOMER, Tool

# The fault is in the value, so another may work. An error's own words are never shown: they are for engineers.
_BAD_VALUE = re.compile(r"^Error: (?:LookupError|KeyError|ValueError|Wrong arguments)|not ?found|no such|unknown", re.I)


class _Stop(Exception):
    """The lookup can go no further in this turn."""

    def __init__(self, answer: Response) -> None:
        self.answer = answer


@dataclass(frozen=True)
class Lookup:
    question: Question
    conversation: Conversation
    reads: Mapping[str, Tool]  # what may be called
    phrases: Phrases

    def answer(self, tool: Tool) -> Response:
        try:
            return self._shown(self._run(tool))
        except _Stop as stop:
            return stop.answer

    def _run(self, tool: Tool, for_tools: Sequence[str] = ()) -> Result:
        args: Json = {}
        wanted = arguments.parameters(tool)
        for parameter in sorted(wanted, key=lambda parameter: parameter.name != CUSTOMER):
            if (value := self._value(parameter, tool, list(args.values()), for_tools)) is not None:
                args[parameter.name] = value
        if tool.identifies and not args and wanted:  # any one of several will do
            raise _Stop(self._ask(wanted[0]))
        call = Call(tool.name, args)
        known = [one for one in self._results if one.call == call and not one.failed] if tool.identifies else []
        result = known[-1] if known else self.conversation.turn.result_of(call)

        theirs = [one for one in wanted if one.name in args and (one.required or tool.identifies)]
        theirs = [one for one in theirs if one.name != CUSTOMER or self._said(one, tool, [])]
        value = result.value
        refused = result.failed or (isinstance(value, dict) and value.get("error"))
        nothing = value is None or (tool.identifies and markdown.is_empty(value))
        if theirs and (_BAD_VALUE.search(result.text) if refused else nothing):
            tried = ", ".join(markdown.escape(args[one.name]) for one in theirs)
            raise _Stop(Response(self.phrases.say("not_found", value=tried)) + self._ask(theirs[0], again=True))
        if refused:
            raise _Stop(Response(self.phrases.say("failed"), Ending.STUCK))
        return result

    def _value(self, parameter: Parameter, tool: Tool, taken: list[Any], for_tools: Sequence[str]) -> Any:
        if (value := self._said(parameter, tool, taken)) is not None:
            return value
        if not (parameter.required or tool.identifies or parameter.name == CUSTOMER):
            return None
        source = self._source(parameter, [*for_tools, tool.name])
        names_someone = source and source.identifies and mentions.EMAIL.search(self.conversation.turn.text)
        if not names_someone and (value := self._remembered(parameter, tool, taken)) is not None:
            return value
        if not source:
            if parameter.required:
                raise _Stop(self._ask(parameter))
            return None
        result = self._run(source, [*for_tools, tool.name])
        if len(found := arguments.in_results(parameter, [result])) == 1:
            return parameter.typed(found[0])
        if source.identifies and not found and isinstance(result.value, str) and len(result.value.split()) == 1:
            return parameter.typed(result.value)
        if source.identifies:  # other people's records are not shown
            raise _Stop(self._ask(parameter))
        raise _Stop(self._shown(result) + (Response() if markdown.is_empty(result.value) else self._ask(parameter)))

    def _said(self, parameter: Parameter, tool: Tool, taken: list[Any]) -> Any:
        """In this question, or in the answer to a request for it."""
        question = self.question
        for what in self._names(parameter):
            if what in question.given:
                return arguments.in_answer(parameter, question.given[what], tool)
        if parameter.name == CUSTOMER:  # never any id that happens to be there
            parameter = Parameter(CUSTOMER, parameter.schema, False, False)
        texts = [question.text, *question.given.values()] if parameter.kind != "query" else [question.text]
        for text in filter(None, [*texts, question.before]):
            if (value := arguments.in_text(parameter, text, tool, taken)) is not None:
                return value
        return None

    def _remembered(self, parameter: Parameter, tool: Tool, taken: list[Any]) -> Any:
        """From earlier in the thread. Only what names a person or a record stays true from question to question."""
        if parameter.kind not in ("id", "email") and "name" not in parameter.name:
            return None
        results = [result for result in self._results if not result.failed]
        if parameter.kind == "email" or not (found := arguments.in_results(parameter, results)):
            found = [one.call.args[parameter.name] for one in results if parameter.name in one.call.args][-1:]
        if len(found) == 1 and not (parameter.kind == "email" and mentions.EMAIL.search(self.conversation.turn.text)):
            return found[0] if isinstance(found[0], list) else parameter.typed(found[0])
        labelled = Parameter(parameter.name, parameter.schema, False, parameter.is_list)
        said = (arguments.in_text(labelled, text, tool, taken) for text in self.question.mentioned)
        return next((value for value in said if value is not None), None)

    def _source(self, parameter: Parameter, busy: Sequence[str]) -> Tool | None:
        """A tool whose result should hold the value: `find_customer` for a customer, `list_orders` for an order."""
        if parameter.kind != "id":
            return None
        for tool in sorted(self.reads.values(), key=lambda tool: not tool.identifies):
            needs = {one.name for one in arguments.parameters(tool) if one.required}
            if tool.name in busy or parameter.name in needs:
                continue
            if parameter.name == CUSTOMER:
                if tool.identifies or (needs and "customer" in tool.name.lower()):
                    return tool
            elif needs <= {CUSTOMER} and subject(parameter.noun) & subject(markdown.spaced(tool.name)):
                return tool
        return None

    def _names(self, parameter: Parameter) -> list[str]:
        """What the parameter is called when it is asked for."""
        if parameter.kind == "email":
            return [self.phrases.say("email"), *self.phrases.spellings("email")]
        return [markdown.escape(markdown.label(parameter.name))]

    def _ask(self, parameter: Parameter, *, again: bool = False) -> Response:
        names = self._names(parameter)
        if not again and any(what in self.question.given for what in names):
            return Response(self.phrases.say("failed"), Ending.STUCK)
        text = self.phrases.say("ask", what=names[0])
        if parameter.choices:
            text += " " + self.phrases.say("choices", choices=", ".join(map(markdown.escape, parameter.choices[:20])))
        return Response(text)

    def _shown(self, result: Result) -> Response:
        value, named = result.value, {one.upper() for one in mentions.ids(self.question.text)}
        if isinstance(value, list) and named:  # of a long list, the records that the question is about
            value = [row for row in value if named & {one.upper() for one in mentions.ids(str(row))}] or value
        if markdown.is_empty(value) or not (shown := markdown.show(value, self.phrases)):
            return Response(self.phrases.say("empty"))
        return Response(f"{self.phrases.say('found')}\n\n{shown}")

    @property
    def _results(self) -> list[Result]:
        return [result for turn in self.conversation.turns for result in turn.results]
