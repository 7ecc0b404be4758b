"""Makes the desk's agent card, from its name and its agents' descriptions."""

from a2a import types
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.utils.constants import PROTOCOL_VERSION_0_3, PROTOCOL_VERSION_1_0, TransportProtocol

from deskgraph.core.text import spaced
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import Desk

_SCHEME = "bearer"


def card_of(desk: Desk, url: str) -> Json:
    """Write the card. The desk's own partners are left out, since a message that came over A2A never goes to one."""
    skills = [
        types.AgentSkill(id=name, name=spaced(name).capitalize(), description=agent.description, tags=["support"])
        for name, agent in desk.agents.items()
        if not agent.partner
    ]
    interfaces = [
        types.AgentInterface(url=url, protocol_binding=TransportProtocol.JSONRPC, protocol_version=version)
        for version in (PROTOCOL_VERSION_1_0, PROTOCOL_VERSION_0_3)
    ]
    bearer = types.SecurityScheme(http_auth_security_scheme=types.HTTPAuthSecurityScheme(scheme="Bearer"))
    card = types.AgentCard(
        name=desk.settings.name,
        description=f"The support desk of {desk.settings.name}.",
        version=desk.version,
        supported_interfaces=interfaces,
        capabilities=types.AgentCapabilities(streaming=True),
        security_schemes={_SCHEME: bearer},
        security_requirements=[types.SecurityRequirement(schemes={_SCHEME: types.StringList()})],
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain", "text/markdown"],
        skills=skills,
    )
    return agent_card_to_dict(card)
