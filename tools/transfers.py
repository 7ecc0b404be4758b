"""The tools with which agents work together. The agent's loop carries them out; here is how they are described."""

from deskgraph.core.steps import Json
from deskgraph.desk.definition import DELEGATE, HUMAN, WRITE_NOTE, Agent
from deskgraph.tools.tool import Tool, ToolError, text_parameters

TRANSFER = "transfer_to_"


def transfer(to: str, description: str) -> Tool:
    def check(args: Json) -> Json:  # a badly worded reason is no cause to keep the customer here
        return {"reason": str(args.get("reason") or "")}

    about = f"Hand the conversation to {to}. {description}"
    return Tool(TRANSFER + to, about, text_parameters({}, {"reason": "Why, in one sentence."}), check=check)


def ask_name(specialist: str) -> str:
    return f"ask_{specialist}_agent"


def ask(specialist: Agent) -> Tool:
    task = "What to find out or do, with every fact that is needed. The specialist sees nothing else."
    about = f"Ask the {specialist.name} specialist. {specialist.description}"
    return Tool(ask_name(specialist.name), about, text_parameters({"task": task}), check=_has_task)


def _has_task(args: Json) -> Json:
    if not (isinstance(args.get("task"), str) and args["task"].strip()):
        raise ToolError('"task" must be text that says what to do.')
    return {"task": args["task"]} | ({"fork": True} if args.get("fork") in (True, "true") else {})


def _is_note(args: Json) -> Json:
    key, text, version = args.get("key"), args.get("text"), args.get("version") or 0
    if not (isinstance(key, str) and key.strip() and isinstance(text, str) and str(version).isdecimal()):
        raise ToolError('"key" and "text" must be text, and "version" a whole number.')
    return {"key": key.strip(), "text": text, "version": int(str(version)[:9])}


def _with(schema: Json, name: str, kind: str, description: str) -> Json:
    return schema | {"properties": schema["properties"] | {name: {"type": kind, "description": description}}}


TO_HUMAN = transfer(HUMAN, "Use it when the customer asks for a person, or when no agent can help.")

DELEGATION = Tool(
    DELEGATE,
    "Hand long reading to a helper that has your read-only tools, and get back a short answer.",
    _with(text_parameters({"task": "What to find out."}), "fork", "boolean", "Let it see this conversation."),
    check=_has_task,
)

NOTE_WRITING = Tool(
    WRITE_NOTE,
    "Keep a fact about this case for other agents and operators. The customer does not see it.",
    _with(
        text_parameters({"key": "A short name for the fact.", "text": "The fact."}),
        *("version", "integer", "The version that you are replacing; 0 for a new note."),
    ),
    check=_is_note,
)
