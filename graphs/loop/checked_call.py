"""Checks a call that a model asked for, and makes the step for its result."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskgraph.core.errors import suggest
from deskgraph.core.step_parts import ToolCall, ToolResult
from deskgraph.core.steps import ToolStep
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.state import CallFields, fingerprint
from deskgraph.tools.teamwork import transfer_name
from deskgraph.tools.tool import Tool, ToolError


@dataclass(frozen=True)
class CheckedCall:
    """A call that the agent may make, with the arguments that will be used."""

    id: str
    agent: str
    tool: Tool
    args: Json

    @property
    def fields(self) -> CallFields:
        return CallFields(id=self.id, agent=self.agent, tool=self.tool.name, args=self.args)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.tool.name, self.args)


def check_call(call: ToolCall, agent: str, tools: Mapping[str, Tool], customer_id: str | None) -> CheckedCall:
    """Check that the agent has the tool and that the arguments fit it. Raises `ToolError` for the model to read."""
    name = call["name"]
    if name == transfer_name(agent):
        raise ToolError("The thread is yours already. Answer the customer.")
    if name not in tools:
        raise ToolError(f'You have no tool "{name}".{suggest(name, tools)}')
    if "error" in call:
        raise ToolError(call["error"])
    try:
        args = tools[name].arguments(call["args"], customer_id)
    except ToolError:
        raise
    except Exception as error:  # A validator in the desk's own code may raise anything.
        raise ToolError(f"Wrong arguments. {type(error).__name__}: {error}") from None
    return CheckedCall(call["id"], agent, tools[name], args)


def result_step(
    call: CallFields,
    result: ToolResult,
    *,
    writes: bool = False,
    identifies: bool = False,
    repeat: bool = False,
    declined: bool = False,
    refused: bool = False,
    overtaken: bool = False,
) -> ToolStep:
    """Make the step that gives a call its result."""
    # The result may be a whole step from the record, of which only the result's own fields are wanted.
    outcome = {name: getattr(result, name) for name in ToolResult.model_fields}
    return ToolStep(
        id=call["id"],
        agent=call["agent"],
        tool=call["tool"],
        args=call["args"],
        **outcome,
        writes=writes,
        identifies=identifies,
        repeat=repeat,
        declined=declined,
        refused=refused,
        overtaken=overtaken,
    )
