"""Chooses the agents that are the graph's nodes. Every topology is the same graph, with other agents in it."""

from deskgraph.agents import prompts
from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import ASSISTANT, LEAD, Agent, Desk


def owners(desk: Desk) -> dict[str, Agent]:
    """Return the agents that can own a thread, by name."""
    match desk.settings.topology:
        case "handoff":
            return dict(desk.agents)
        case "supervisor":
            return {LEAD: _lead(desk)}
        case "single":
            return {ASSISTANT: _assistant(desk)}


def _lead(desk: Desk) -> Agent:
    """Make the agent who faces the customer. It is the top of a hierarchy, and consults all the desk's own agents."""
    return Agent(
        name=LEAD,
        description="Leads the team.",
        prompt=f"{desk.lead_prompt}\n\n{prompts.LEAD}".strip(),
        consults=tuple(desk.agents),
        policy=desk.policies,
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
        policy=desk.policies,
    )
