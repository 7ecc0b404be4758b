"""Describes the tool `huddle`, and the tool `vote` that its speakers get. The agent loop carries both out."""

from collections.abc import Sequence
from functools import partial

from pydantic import TypeAdapter, ValidationError

from deskgraph.core.errors import suggest
from deskgraph.core.vocabulary import Json, without_empty
from deskgraph.desk.definition import HUDDLE, Desk
from deskgraph.tools.parameters import distinct_texts, list_parameter, object_schema, parameter, required_text
from deskgraph.tools.tool import Tool, ToolError

VOTE = "vote"
MAX_SPEAKERS = 8
MAX_ROUNDS = 3
MAX_CHOICES = 10
MAX_CHOICE_CHARS = 100
_NUMBER = TypeAdapter(float)


def huddle_tool(desk: Desk) -> Tool:
    """Describe `huddle`. Only an agent that the desk's own loop runs can be held to reading, so no other may speak."""
    speakers = {name: agent.description for name, agent in desk.agents.items() if agent.runs_in_loop}
    described = " ".join(f"{name}: {description}" for name, description in speakers.items())
    properties = {
        "question": parameter("string", "What to discuss, with every fact that is needed. They see nothing else."),
        "agents": list_parameter(f"Who speaks, in this order. {described}"),
        "choices": list_parameter("What they vote on. Leave it out for a discussion with no vote."),
        "rounds": parameter("integer", f"How often each may speak, from 1 to {MAX_ROUNDS}. The default is 1."),
    }
    about = "Have colleagues discuss a hard question in turn, and vote on it. The customer does not see this."
    schema = object_schema(properties, required=["question", "agents"])
    return Tool(HUDDLE, about, schema, check=partial(_check_huddle, list(speakers)))


def vote_tool(choices: Sequence[str]) -> Tool:
    """Describe `vote`. The choices are in the task and not here, since tools' descriptions outlast a deleted thread."""
    properties = {
        "choice": parameter("string", "One of the huddle's choices."),
        "confidence": parameter("number", "How sure you are, from 0 to 1."),
        "reason": parameter("string", "Why, in a few sentences, unless your text says so."),
    }
    about = "Cast your vote. That ends your turn to speak."
    schema = object_schema(properties, required=["choice", "confidence"])
    return Tool(VOTE, about, schema, check=partial(_check_vote, choices))


def _check_huddle(speakers: Sequence[str], args: Json) -> Json:
    question = required_text(args, "question", "what to discuss")
    agents = [name.lower() for name in distinct_texts(args, "agents")]
    for name in agents:
        if name not in speakers:
            raise ToolError(f'"{name[:80]}" is not an agent who can join a huddle.{suggest(name, speakers)}')
    if not 1 <= len(agents) <= MAX_SPEAKERS:
        raise ToolError(f'"agents" must name from 1 to {MAX_SPEAKERS} agents.')
    choices = distinct_texts(args, "choices")
    if len(choices) == 1 or len(choices) > MAX_CHOICES or any(len(choice) > MAX_CHOICE_CHARS for choice in choices):
        raise ToolError(
            f'"choices" must be 2 to {MAX_CHOICES} different texts, of up to {MAX_CHOICE_CHARS} characters.'
        )
    rounds = _number(args.get("rounds") or 1)
    if rounds not in range(1, MAX_ROUNDS + 1):
        raise ToolError(f'"rounds" must be a whole number from 1 to {MAX_ROUNDS}.')
    return {"question": question, "agents": agents, "choices": choices, "rounds": int(rounds)}


def _check_vote(choices: Sequence[str], args: Json) -> Json:
    by_spelling = {choice.casefold(): choice for choice in choices}
    choice = by_spelling.get(" ".join(str(args.get("choice")).split()).casefold())
    if not choice:  # They are not listed here, since an amount in a tool's error would count as having a source.
        raise ToolError('"choice" must be one of the choices, exactly as your task spells it.')
    confidence = _number(args.get("confidence"))
    if not 0 <= confidence <= 1:
        raise ToolError('"confidence" must be a number from 0 to 1.')
    return {"choice": choice, "confidence": confidence, **without_empty({"reason": str(args.get("reason") or "")})}


def _number(given: object) -> float:
    """Read a number, which some models write as text. Anything else is NaN, and so lies in no range."""
    try:
        return _NUMBER.validate_python(given)
    except ValidationError:
        return float("nan")
