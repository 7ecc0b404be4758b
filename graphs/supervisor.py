"""The supervisor topology: a lead faces the customer, and asks the desk's agents as specialists."""

from deskgraph.agents import prompts
from deskgraph.desk.definition import LEAD, Agent, Desk
from deskgraph.tools.transfers import ask_name


def lead(desk: Desk) -> Agent:
    return Agent(
        name=LEAD,
        description="Leads the team.",
        prompt=f"{desk.lead_prompt}\n\n{prompts.LEAD}".strip(),
        tools=tuple(ask_name(name) for name in desk.agents),
        policy=desk.policies,
    )
