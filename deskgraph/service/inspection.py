"""Tries a desk out with no database, to find its mistakes before a customer does."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from deskgraph.agents.models.endpoints import read_endpoints
from deskgraph.agents.models.trial import try_all
from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import Desk
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.service.secrets import check_secrets
from deskgraph.tools.tool import Tool


@dataclass(frozen=True)
class Inspection:
    """What a desk that is in order turned out to have."""

    tools_by_agent: dict[str, list[Tool]]
    articles: int
    internal: list[str]  # The paths of the articles that are only for operators.
    skipped: Mapping[str, str]  # The other files in the help folder, each with the reason.
    answered_by: str
    trials: list[str]  # A line on each model that was tried.


async def inspect_desk(desk: Desk, *, try_models: bool) -> Inspection:
    """Start all that the desk needs, and ask each of its models if that is wanted. Raises `BadInput` for a mistake."""
    runtime = DeskRuntime(desk, read_endpoints())
    if try_models and not runtime.chat_model:
        raise BadInput("There is no chat model to try. Set LLM_MODEL. A Python agent's own model is not tried.")
    check_secrets(desk)
    try:
        await runtime.open(strict=True)
        await asyncio.to_thread(runtime.warm)
        trials = await try_all(runtime.models.clients(), desk.settings) if try_models else []
    finally:
        await runtime.close()
    tools = runtime.toolbox.tools
    tools_by_agent = {agent.name: [tools[name] for name in agent.all_tools] for agent in desk.agents.values()}
    centre = runtime.help_centre
    return Inspection(tools_by_agent, len(centre), sorted(centre.internal), centre.skipped, runtime.answered_by, trials)
