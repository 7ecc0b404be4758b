"""The single topology: one agent, with every agent's prompt and tools."""

from deskgraph.desk.definition import ASSISTANT, Agent, Desk


def assistant(desk: Desk) -> Agent:
    roles = [f"# {agent.name}: {agent.description}\n\n{agent.prompt}" for agent in desk.agents.values()]
    return Agent(
        name=ASSISTANT,
        description="Does everything.",
        prompt="\n\n".join(["You fill all of these roles yourself. There is no other agent to transfer to.", *roles]),
        tools=tuple(dict.fromkeys(tool for agent in desk.agents.values() for tool in agent.tools)),
        policy=desk.policies,
    )
