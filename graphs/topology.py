"""Chooses the agents that are the graph's nodes. Every topology is the same graph, with other agents in it."""

from collections.abc import Iterable
from dataclasses import replace

from deskgraph.agents import prompts
from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import ASSISTANT, LEAD, Agent, Desk
from deskgraph.desk.hierarchy import reached_through


def owners(desk: Desk) -> dict[str, Agent]:
    """Return the agents that can own a thread, by name."""
    match desk.settings.topology:
        case "handoff":
            agents = list(desk.agents.values())
        case "supervisor":
            agents = [_lead(desk)]
        case "single":
            agents = [_assistant(desk)]
    return {agent.name: _held_to_policies_below(agent, desk) for agent in agents}


def _held_to_policies_below(owner: Agent, desk: Desk) -> Agent:
    """Hold an owner to the reviewers of all whom it can consult, since their words reach the customer through it."""
    below = reached_through(owner.consults, desk.agents)
    return replace(owner, policy=_joined_policies([owner, *(desk.agents[name] for name in below)]))


def _joined_policies(agents: Iterable[Agent]) -> str | None:
    return "\n\n".join(dict.fromkeys(agent.policy for agent in agents if agent.policy)) or None


def _lead(desk: Desk) -> Agent:
    """Make the agent who faces the customer. It is the top of a hierarchy, and consults all the desk's own agents."""
    return Agent(
        name=LEAD,
        description="Leads the team.",
        prompt=f"{desk.lead_prompt}\n\n{prompts.LEAD}".strip(),
        consults=tuple(desk.agents),
    )


def _assistant(desk: Desk) -> Agent:
    """Make one agent that has every agent's prompt and tools. Partners cannot be merged, so it consults them."""
    for agent in desk.agents.values():
        if agent.code:
            raise BadInput(f'topology = "single" merges prompts, which agents/{agent.name}.py does not have.')
    own = [agent for agent in desk.agents.values() if not agent.partner]
    roles = [f"# {agent.name}: {agent.description}\n\n{agent.prompt}" for agent in own]
    return Agent(
        name=ASSISTANT,
        description="Does everything.",
        prompt="\n\n".join(["You fill all of these roles yourself. There is no other agent to transfer to.", *roles]),
        tools=tuple(dict.fromkeys(tool for agent in desk.agents.values() for tool in agent.tools)),
        consults=tuple(agent.name for agent in desk.partners.values()),
        skills=tuple({skill.name: skill for agent in desk.agents.values() for skill in agent.skills}.values()),
        policy=_joined_policies(own),
    )
