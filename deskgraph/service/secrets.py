"""Checks the secrets with which a desk is served, so that a missing one stops the start and never a customer."""

from deskgraph.desk.definition import Desk
from deskgraph.service import partners
from deskgraph.service.channel import channels_of


def check_secrets(desk: Desk) -> None:
    """Raise `BadInput` if one of the desk's channels, or its `[a2a]` table, lacks what it needs."""
    for channel in channels_of(desk):
        channel.check_secrets()
    if desk.settings.a2a:
        partners.check_table(desk.settings.a2a)
