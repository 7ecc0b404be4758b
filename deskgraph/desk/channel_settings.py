"""The tables of `desk.toml` that connect the desk to other services."""

from deskgraph.desk.schema import Section


class WebhookSettings(Section):
    url: str


class ChatwootSettings(Section):
    url: str
