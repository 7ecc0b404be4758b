"""Carries out the calls of one model reply. Each gets a result, and a write takes effect once."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from deskgraph.agents.history import Call
from deskgraph.core.errors import suggest
from deskgraph.core.steps import Json, present
from deskgraph.desk.definition import HUMAN, Agent
from deskgraph.graphs.state import fingerprint
from deskgraph.graphs.turn import Context, Escalate, Transfer
from deskgraph.tools.running import failed, run_read, run_write
from deskgraph.tools.tool import Tool, ToolError
from deskgraph.tools.transfers import TRANSFER


@dataclass(frozen=True)
class Checked:
    """A call that the agent may make, with the arguments that will be used."""

    id: str
    agent: str
    tool: Tool
    args: Json

    @property
    def fields(self) -> Json:
        return {"id": self.id, "agent": self.agent, "tool": self.tool.name, "args": self.args}


OwnTools = Callable[[Checked], Awaitable[Json]]


async def run_calls(
    context: Context, agent: Agent, tools: Mapping[str, Tool], calls: Sequence[Call], own_tools: OwnTools
) -> Transfer | Escalate | None:
    """Returns the first transfer among them, for the node to make once the others have run."""
    transfer: Checked | None = None
    ordinary: list[Checked] = []
    for call in calls:
        try:
            checked = _check(call, agent, tools, context.state["customer_id"])
            if not checked.tool.name.startswith(TRANSFER):
                ordinary.append(checked)
            elif transfer:
                raise ToolError("Only the first transfer in a reply counts.")
            else:
                transfer = checked
        except ToolError as error:
            asked = {"id": call["id"], "agent": agent.name, "tool": call["name"], "args": call["args"]}
            context.record("tool", asked | failed(str(error)))

    # Reads that stand together run side by side. Writes keep their place in the order.
    for writes, group in groupby(ordinary, lambda checked: checked.tool.writes):
        if writes:
            for checked in group:
                if checked.tool.approval:
                    await _ask_approval(context, checked)
                elif context.state["pending"] or unsettled(context):  # such as the e-mail that confirms a refund
                    context.record("tool", checked.fields | failed("Not run, as a write before it is not settled yet."))
                else:
                    await write(context, checked)
        else:
            await _read_all(context, list(group), own_tools)

    if not transfer:
        return None
    to, reason = transfer.tool.name.removeprefix(TRANSFER), transfer.args["reason"]
    return Escalate("requested", reason, transfer.id) if to == HUMAN else Transfer(to, reason, transfer.id)


def unsettled(context: Context) -> Escalate | None:
    """Nobody may go on past a write that may or may not have happened."""
    unknown = any(write["outcome"].get("unknown") for write in context.state["writes"].values())
    return Escalate("uncertain_write") if unknown else None


def _check(call: Call, agent: Agent, tools: Mapping[str, Tool], customer_id: str | None) -> Checked:
    name = call["name"]
    if name == TRANSFER + agent.name:
        raise ToolError("The thread is yours already. Answer the customer.")
    if name not in tools:
        raise ToolError(f'You have no tool "{name}".{suggest(name, tools)}')
    if "error" in call:
        raise ToolError(call["error"])
    try:
        return Checked(call["id"], agent.name, tools[name], tools[name].arguments(call["args"], customer_id))
    except ToolError:
        raise
    except Exception as error:  # from a validator in the desk's own code
        raise ToolError(f"Wrong arguments. {type(error).__name__}: {error}") from None


async def _read_all(context: Context, calls: Sequence[Checked], own_tools: OwnTools) -> None:
    turn = context.turn

    async def read(call: Checked) -> Json:
        if not call.tool.run:
            return await own_tools(call)

        async def work() -> Json:
            return await run_read(call.tool, call.args, turn.thread_id, turn.team.settings, context.seconds_left)

        return await turn.recorder.read(call.id, call.tool, call.args, work)

    # All are waited for, even if one ends the turn: another may be a specialist in the middle of a write.
    results = await asyncio.gather(*map(read, calls), return_exceptions=True) if calls[1:] else [await read(calls[0])]
    for call, result in zip(calls, results, strict=True):
        if isinstance(result, BaseException):
            raise result
        step = context.record("tool", result | call.fields | present({"identifies": call.tool.identifies}))
        context.sources += step.get("sources", [])


async def _ask_approval(context: Context, call: Checked) -> None:
    state, wanted = context.root.state, fingerprint(call.tool.name, call.args)
    if wanted in state["writes"]:
        await write(context, call)  # which gives the first result again
    elif any(fingerprint(other["tool"], other["args"]) == wanted for other in state["pending"]):
        context.record("tool", call.fields | failed("The same call is waiting for approval already."))
    else:
        context.record("approval", call.fields)


async def write(context: Context, call: Checked) -> None:
    turn, recorder, wanted = context.turn, context.turn.recorder, fingerprint(call.tool.name, call.args)

    async def work() -> Json:
        key = hashlib.sha256(f"{turn.seed} {wanted}".encode()).hexdigest()[:32]
        return await run_write(call.tool, call.args, turn.thread_id, turn.team.settings, key)

    async with recorder.writing:
        recorded, first = recorder.result_of(call.id) or {}, context.root.state["writes"].get(wanted)
        if first or recorded.get("repeat"):
            result = first["outcome"] | {"repeat": True} if first else recorded
        else:
            context.record("tool_start", call.fields)
            result = await recorder.write(call.id, call.tool, call.args, work)
        context.record("tool", result | call.fields | {"writes": True})
        await recorder.save()
