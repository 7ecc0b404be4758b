"""Proposes a write that the customer has asked for, and that they will have to confirm."""

import re
from collections.abc import Callable
from dataclasses import replace

from deskgraph.agents.builtin import cues, markdown, mentions
from deskgraph.agents.builtin.conversation import EngineCall, Exchange
from deskgraph.agents.builtin.lookups import Lookup, LookupStopped
from deskgraph.agents.builtin.parameters import Parameter, parameters_of
from deskgraph.agents.builtin.questions import clipped
from deskgraph.agents.builtin.responses import Ending, Response
from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import Tool

# A check raises one of these on purpose, with words that are meant to reach the customer.
_REFUSAL = re.compile(r"Error: (?:ValueError|LookupError|PermissionError): (.+)", re.DOTALL)
_CLAUSE = re.compile(r".+?(?:[,.;!?](?=\s|$)|[，。；！？]|$)", re.MULTILINE)


def propose(write: Tool, lookup: Lookup, asks_for_it: Callable[[str], bool]) -> Response:
    """Say what is missing, or why the write will not be made. Otherwise it raises `CallsNeeded`, to ask for it."""
    phrases = lookup.phrases
    exchange = lookup.conversation.current
    wanted = _without_refusals(lookup.question.text)
    if not asks_for_it(wanted) or _is_taken_back(exchange):
        return Response(phrases.say("left_undone"))

    lookup = replace(lookup, question=replace(lookup.question, text=wanted), is_for_a_write=True)
    try:
        args = lookup.arguments_for(write)
    except LookupStopped as stopped:
        return stopped.response
    in_doubt = _named_more_than_once(write, args, _without_refusals(clipped(exchange.text)))
    if in_doubt:
        return lookup.ask(in_doubt)

    result = exchange.result_of(EngineCall(write.name, args))
    refusal = _REFUSAL.match(result.text) if result.stopped_by == "check" else None
    if refusal:
        return Response(phrases.say("refused", why=markdown.escape(refusal[1])))
    return Response(phrases.say("cannot_act"), Ending.PERSON)


def _without_refusals(text: str) -> str:
    """Leave out the clauses that say what is not to be done, such as "Don't refund A-1" and "not A-2"."""
    return " ".join(clause.strip() for clause in _CLAUSE.findall(text) if not cues.REFUSES.search(clause))


def _is_taken_back(exchange: Exchange) -> bool:
    """Say whether a later message of a burst calls the request off."""
    return any(cues.TAKES_BACK.match(text) for text in exchange.later_texts)


def _named_more_than_once(write: Tool, args: Json, message: str) -> Parameter | None:
    """Find a parameter whose id could as well be another one in the message."""
    unused = {one.upper() for one in mentions.ids(message)} - {str(value).upper() for value in args.values()}
    shapes = {mentions.shape(one) for one in unused}
    ids = [parameter for parameter in parameters_of(write) if parameter.kind == "id" and parameter.name in args]
    return next((parameter for parameter in ids if mentions.shape(str(args[parameter.name]).upper()) in shapes), None)
