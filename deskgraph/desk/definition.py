"""A loaded desk: plain values that every layer may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deskgraph.core.words import split
from deskgraph.desk.settings import Settings

# The graph's nodes that are not agents, apart from `human`.
INTAKE = "intake"
APPROVAL = "approval"

LEAD = "lead"  # The agent who faces the customer in the supervisor topology.
ASSISTANT = "assistant"  # The only agent in the single topology.

# The built-in tools that an agent may list.
SEARCH_HELP = "search_help_center"
DELEGATE = "delegate"
WRITE_NOTE = "write_note"
BROWSER_TOOLS = ("open_url", "read_page", "click", "type_text", "submit_form", "screenshot")


@dataclass(frozen=True)
class AgentCode:
    """What the file of a Python agent defines."""

    agent: object  # A compiled graph, or a node function.
    writes: bool


@dataclass(frozen=True)
class Agent:
    """An agent, as its file in `agents/` describes it."""

    name: str
    description: str
    prompt: str
    tools: tuple[str, ...] = ()
    handoffs: tuple[str, ...] = ()  # The agents that it may transfer to. A transfer to `human` is always allowed.
    model: str | None = None
    provider: str | None = None  # Whose that model is, if it is not the main model's provider.
    policy: str | None = None  # What its reviewer holds its drafts to, if it names one.
    code: AgentCode | None = None  # If it is set, this runs in place of the agent loop.


@dataclass(frozen=True)
class Example:
    """A past message, and who took it: an agent's name, or `human`."""

    text: str
    team: str

    @property
    def wording(self) -> str:
        return wording_of(self.text)


def wording_of(text: str) -> str:
    """Return a message's words without case or punctuation. Two messages with the same wording count as one."""
    return " ".join(split(text))


@dataclass(frozen=True)
class Desk:
    """One company's support, as `load_desk` read it from a folder."""

    folder: Path
    settings: Settings
    agents: Mapping[str, Agent]
    functions: Mapping[str, object]  # What tools.py defines and an agent lists, by name.
    examples: tuple[Example, ...]
    help_folder: Path | None
    lead_prompt: str
    version: str  # It changes with the settings, prompts, examples, tools.py and the helper files that it imports.
    channels: Mapping[str, Any] = field(default_factory=dict)  # The table of each channel that the desk uses.

    @property
    def first_agent(self) -> str:
        """Return the name of the agent who answers a new thread."""
        return {"supervisor": LEAD, "single": ASSISTANT}.get(self.settings.topology, self.settings.default_agent)

    @property
    def owners(self) -> tuple[str, ...]:
        """Return the names of the agents that can own a thread."""
        return tuple(self.agents) if self.settings.topology == "handoff" else (self.first_agent,)

    @property
    def speakers(self) -> set[str]:
        """Return every name under which a model may write."""
        return {*self.agents, LEAD, ASSISTANT}

    @property
    def policies(self) -> str | None:
        """Join every reviewer's policy, for a topology in which one agent speaks for all."""
        policies = [agent.policy for agent in self.agents.values() if agent.policy]
        return "\n\n".join(dict.fromkeys(policies)) or None
