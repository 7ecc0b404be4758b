"""Answers a question with a call, whose arguments come from the customer or from other tools."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from deskgraph.agents.builtin import arguments, markdown, mentions
from deskgraph.agents.builtin.conversation import CallResult, Conversation, EngineCall
from deskgraph.agents.builtin.matching import subject
from deskgraph.agents.builtin.parameters import Parameter, parameters_of
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question
from deskgraph.agents.builtin.responses import Ending, Response
from deskgraph.core.text import label, spaced
from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import CUSTOMER, Tool

_MAX_CHOICES_SHOWN = 20
# These errors mean that the value was wrong, so another may work.
# An error's own words are never shown, because they are meant for engineers.
_BAD_VALUE = re.compile(
    r"^Error: (?:LookupError|KeyError|ValueError|Wrong arguments)|not ?found|no such|unknown", re.IGNORECASE
)


class LookupStopped(Exception):
    """The lookup can go no further in this turn, and the response says why."""

    def __init__(self, response: Response) -> None:
        self.response = response


@dataclass(frozen=True)
class Lookup:
    """Looks up the records for one question."""

    question: Question
    conversation: Conversation
    callable_tools: Mapping[str, Tool]
    phrases: Phrases
    is_for_a_write: bool = False

    def respond(self, tool: Tool) -> Response:
        """Show what the tool returns, or say what is missing. Raises `CallsNeeded` until the calls have run."""
        try:
            return self._show(self._run(tool))
        except LookupStopped as stopped:
            return stopped.response

    def _run(self, tool: Tool, waiting_tools: Sequence[str] = ()) -> CallResult:
        """Fill in a tool's arguments and return its result. `waiting_tools` need that result for their own."""
        args = self.arguments_for(tool, waiting_tools)
        result = self._result_of(EngineCall(tool.name, args), tool)
        self._check_result(result, tool, args)
        return result

    def arguments_for(self, tool: Tool, waiting_tools: Sequence[str] = ()) -> Json:
        """Find a tool's arguments. Raises `LookupStopped` if the customer must be asked for one."""
        parameters = parameters_of(tool)
        args: Json = {}
        for parameter in sorted(parameters, key=lambda parameter: parameter.name != CUSTOMER):
            value = self._find_value(parameter, tool, list(args.values()), waiting_tools)
            if value is not None:
                args[parameter.name] = value
        if tool.identifies and parameters and not args:
            # Its parameters are all optional because any one of them will do, so the first is asked for.
            raise LookupStopped(self._ask_once(parameters[0]))
        return args

    def _result_of(self, call: EngineCall, tool: Tool) -> CallResult:
        """Return a call's result. Only a call that identified the customer is reused from an earlier turn."""
        if tool.identifies:
            for result in reversed(self.conversation.results):
                if result.call == call and not result.failed:
                    return result
        return self.conversation.current.result_of(call)

    def _check_result(self, result: CallResult, tool: Tool, args: Json) -> None:
        """Stop the lookup if the call failed, or found nothing for a value that the customer can correct."""
        value = result.value
        is_error = result.failed or (isinstance(value, dict) and value.get("error"))
        if is_error:
            found_nothing = bool(_BAD_VALUE.search(result.text))
        else:
            found_nothing = value is None or (tool.identifies and markdown.is_empty(value))
        correctable = [one for one in parameters_of(tool) if one.name in args and self._is_correctable(one, tool)]
        if found_nothing and correctable:
            tried = ", ".join(markdown.escape(args[parameter.name]) for parameter in correctable)
            line = self.phrases.say("not_found", value=tried)
            raise LookupStopped(Response(line, not_found_line=line).followed_by(self.ask(correctable[0])))
        if is_error:
            raise LookupStopped(Response(self.phrases.say("failed"), Ending.STUCK))

    def _is_correctable(self, parameter: Parameter, tool: Tool) -> bool:
        """Say whether the customer could give another value. Their id counts only if they wrote it themselves."""
        if not (parameter.required or tool.identifies):
            return False
        return parameter.name != CUSTOMER or bool(self._value_in_question(parameter, tool, []))

    def _find_value(self, parameter: Parameter, tool: Tool, taken: list[Any], waiting_tools: Sequence[str]) -> Any:
        """Find an argument in the question, or else earlier in the thread, or else by calling another tool."""
        value = self._value_in_question(parameter, tool, taken)
        if value is not None:
            return value
        if not (parameter.required or tool.identifies or parameter.name == CUSTOMER):
            return None
        waiting_tools = [*waiting_tools, tool.name]
        supplier = self._supplier_of(parameter, waiting_tools)
        # An address in the newest message may be another customer's, so it counts for more than an earlier one.
        identifies_anew = supplier and supplier.identifies and self._message_has_email
        if not identifies_anew:
            value = self._value_in_thread(parameter, tool, taken)
            if value is not None:
                return value
        if supplier:
            return self._value_from_supplier(parameter, supplier, waiting_tools)
        if parameter.required:
            raise LookupStopped(self._ask_once(parameter))
        return None

    def _value_in_question(self, parameter: Parameter, tool: Tool, taken: list[Any]) -> Any:
        """Find a value in the question, or in what the customer wrote when asked for it."""
        question = self.question
        for name in self._labels(parameter):
            if name in question.given:
                return arguments.in_requested_text(parameter, question.given[name], tool, self.conversation.today)
        if parameter.name == CUSTOMER:
            # A required parameter would take any id that happens to be in the text.
            parameter = replace(parameter, required=False, is_list=False)
        texts = [question.text]
        if parameter.kind != "query":
            texts.extend(question.given.values())
        texts.append(question.follows)
        return self._first_value(parameter, [text for text in texts if text], tool, taken)

    def _value_in_thread(self, parameter: Parameter, tool: Tool, taken: list[Any]) -> Any:
        """Find a value earlier in the thread. Only what names a person or a record stays true between questions."""
        if parameter.kind not in ("id", "email") and "name" not in parameter.name:
            return None
        is_email = parameter.kind == "email"
        results = [result for result in self.conversation.results if not result.failed]
        values = [] if is_email else arguments.in_results(parameter, results)
        if not values:
            passed = [result.call.args[parameter.name] for result in results if parameter.name in result.call.args]
            values = passed[-1:]
        if len(values) == 1 and not (is_email and self._message_has_email):
            return values[0] if isinstance(values[0], list) else parameter.convert(values[0])
        # As an optional parameter, it takes only a value that is plainly meant for it.
        return self._first_value(replace(parameter, required=False), self.question.mentioned, tool, taken)

    def _value_from_supplier(self, parameter: Parameter, supplier: Tool, waiting_tools: Sequence[str]) -> Any:
        """Take a value from another tool's result. If there are several, stop and let the customer pick one."""
        result = self._run(supplier, waiting_tools)
        values = arguments.in_results(parameter, [result])
        if len(values) == 1:
            return parameter.convert(values[0])
        if supplier.identifies:
            is_one_word = isinstance(result.value, str) and len(result.value.split()) == 1
            if is_one_word and not values:
                return parameter.convert(result.value)
            # The result may hold other people's records, so it is not shown.
            raise LookupStopped(self._ask_once(parameter))
        response = self._show(result)
        if not markdown.is_empty(result.value):
            response = response.followed_by(self._ask_once(parameter))
        raise LookupStopped(response)

    def _supplier_of(self, parameter: Parameter, waiting_tools: Sequence[str]) -> Tool | None:
        """Find a tool whose result should hold an id, such as `find_customer`, or `list_orders` for an order."""
        if parameter.kind != "id":
            return None
        for tool in sorted(self.callable_tools.values(), key=lambda tool: not tool.identifies):
            required = {one.name for one in parameters_of(tool) if one.required}
            if tool.name in waiting_tools or parameter.name in required:
                continue
            if parameter.name == CUSTOMER:
                if tool.identifies or (required and "customer" in tool.name.lower()):
                    return tool
            elif required <= {CUSTOMER} and subject(parameter.noun) & subject(spaced(tool.name)):
                return tool
        return None

    def _labels(self, parameter: Parameter) -> list[str]:
        """Return what a parameter may be called when it is asked for. The first is in the customer's language."""
        if parameter.kind == "email":
            return [self.phrases.say("email"), *self.phrases.spellings("email")]
        return [markdown.escape(label(parameter.name))]

    def _ask_once(self, parameter: Parameter) -> Response:
        """Ask for a value, or give up if the customer has been asked for it already."""
        if any(name in self.question.given for name in self._labels(parameter)):
            return Response(self.phrases.say("failed"), Ending.STUCK)
        return self.ask(parameter)

    def ask(self, parameter: Parameter) -> Response:
        """Ask the customer for a value."""
        text = self.phrases.say("ask_to_act" if self.is_for_a_write else "ask", what=self._labels(parameter)[0])
        if parameter.choices:
            choices = ", ".join(markdown.escape(choice) for choice in parameter.choices[:_MAX_CHOICES_SHOWN])
            text += " " + self.phrases.say("choices", choices=choices)
        return Response(text, asks_for_value=True)

    def _show(self, result: CallResult) -> Response:
        """Show a result. If the question names records of a list by their ids, show only those."""
        value = result.value
        asked_ids = _upper_case_ids(self.question.text)
        if isinstance(value, list) and asked_ids:
            value = [row for row in value if asked_ids & _upper_case_ids(str(row))] or value
        shown = "" if markdown.is_empty(value) else markdown.show(value, self.phrases)
        if not shown:
            return Response(self.phrases.say("empty"))
        return Response(f"{self.phrases.say('found')}\n\n{shown}", shows_records=True)

    @property
    def _message_has_email(self) -> bool:
        return bool(mentions.EMAIL.search(self.conversation.current.text))

    def _first_value(self, parameter: Parameter, texts: Sequence[str], tool: Tool, taken: list[Any]) -> Any:
        for text in texts:
            value = arguments.in_text(parameter, text, tool, self.conversation.today, taken)
            if value is not None:
                return value
        return None


def _upper_case_ids(text: str) -> set[str]:
    return {one.upper() for one in mentions.ids(text)}
