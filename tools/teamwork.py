"""Describes the tools with which agents work together, learn and remember. The agent loop carries them out itself."""

from dataclasses import replace

from deskgraph.core.vocabulary import HUMAN, Json, without_empty
from deskgraph.desk.definition import LOAD_SKILL, REMEMBER, WRITE_NOTE, Agent, Desk, ask_name
from deskgraph.tools.delegation import delegate_tool
from deskgraph.tools.parameters import object_schema, parameter, required_text
from deskgraph.tools.tool import Tool, ToolError

TRANSFER = "transfer_to_"
MAX_FACT_CHARS = 300


def transfer_name(team: str) -> str:
    return TRANSFER + team


def teamwork_tools(desk: Desk) -> list[Tool]:
    """Describe a desk's tools for transferring a thread, asking a specialist, delegating and writing a case note."""
    agents = desk.agents.values()
    return [
        _transfer_to_person(desk),
        *(_transfer(agent.name, _about(agent)) for agent in agents),
        *(_ask(agent) for agent in agents),
        delegate_tool(),
        _write_note(),
    ]


def knowledge_tools(desk: Desk) -> list[Tool]:
    """Describe the tools for loading a skill and for remembering a fact about the customer."""
    has_references = any(skill.references for agent in desk.agents.values() for skill in agent.skills)
    return [_load_skill(has_references), _remember()]


def _about(agent: Agent) -> str:
    if agent.partner:
        return f"{agent.description} Another company runs it and reads what you write here, so put in no private data."
    return agent.description


def _transfer(team: str, description: str) -> Tool:
    parameters = object_schema({"reason": parameter("string", "Why, in one sentence.")}, required=[])
    about = f"Hand the conversation to {team}. {description}"
    return Tool(transfer_name(team), about, parameters, check=_check_reason, transfers_to=team)


def _transfer_to_person(desk: Desk) -> Tool:
    """Describe the transfer to `human`. On a desk with queues, it may name one."""
    transfer = _transfer(HUMAN, "Use it when the customer asks for a person, or when no agent can help.")
    if not desk.settings.queues:
        return transfer
    queues = desk.settings.all_queues
    described = [f"{name}: {queue.description}" for name, queue in queues.items() if queue.description]
    about = " ".join(["Which group of people should get it. Leave it out for your usual one.", *described])
    properties = transfer.parameters["properties"] | {"queue": {**parameter("string", about), "enum": list(queues)}}

    def check(args: Json) -> Json:
        queue = str(args.get("queue")).strip().lower()  # A wrong name is no cause to keep the customer from a person.
        return _check_reason(args) | ({"queue": queue} if queue in queues else {})

    return replace(transfer, parameters=object_schema(properties, required=[]), check=check)


def _ask(specialist: Agent) -> Tool:
    task = "What to find out or do, with every fact that is needed. The specialist sees nothing else."
    parameters = object_schema({"task": parameter("string", task)}, required=["task"])
    about = f"Ask the {specialist.name} specialist. {_about(specialist)}"
    return Tool(ask_name(specialist.name), about, parameters, check=_check_task, consults=specialist.name)


def _write_note() -> Tool:
    properties = {
        "key": parameter("string", "A short name for the fact."),
        "text": parameter("string", "The fact."),
        "version": parameter("integer", "The version that you are replacing; 0 for a new note."),
    }
    about = "Keep a fact about this case for other agents and operators. The customer does not see it."
    return Tool(WRITE_NOTE, about, object_schema(properties, required=["key", "text"]), check=_check_note)


def _load_skill(has_references: bool) -> Tool:
    properties = {"name": parameter("string", "The skill's name.")}
    if has_references:
        properties["file"] = parameter("string", "A file that the skill's instructions point to, if you need it.")
    about = "Get the instructions and the tools of one of your skills."
    return Tool(LOAD_SKILL, about, object_schema(properties, required=["name"]), check=_check_skill)


def _remember() -> Tool:
    properties = {"text": parameter("string", "The fact, in one short sentence.")}
    about = (
        "Keep a lasting fact about this customer, such as a preference, for their later conversations. "
        "Never keep a password, a code or a promise."
    )
    return Tool(REMEMBER, about, object_schema(properties, required=["text"]), check=_check_fact, needs_sign_in=True)


def _check_reason(args: Json) -> Json:
    # A badly worded reason is no cause to keep the customer with the wrong agent.
    return {"reason": str(args.get("reason") or "")}


def _check_task(args: Json) -> Json:
    return {"task": required_text(args, "task", "what to do")}


def _check_skill(args: Json) -> Json:
    name = args.get("name")
    file = args.get("file") or ""
    if not (isinstance(name, str) and isinstance(file, str)):
        raise ToolError('"name" must be the name of one of your skills.')
    return {"name": name.strip().lower(), **without_empty({"file": file.strip().removeprefix("./")})}


def _check_fact(args: Json) -> Json:
    text = args.get("text")
    fact = " ".join(text.split()) if isinstance(text, str) else ""
    if not 0 < len(fact) <= MAX_FACT_CHARS:
        raise ToolError(f'"text" must be one fact, of at most {MAX_FACT_CHARS} characters.')
    return {"text": fact}


def _check_note(args: Json) -> Json:
    key = args.get("key")
    text = args.get("text")
    version = str(args.get("version") or 0)
    if not (isinstance(key, str) and key.strip() and isinstance(text, str) and version.isdecimal()):
        raise ToolError('"key" and "text" must be text, and "version" a whole number.')
    return {"key": key.strip(), "text": text, "version": int(version[:9])}
