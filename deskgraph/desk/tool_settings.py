"""The tables of `desk.toml` that say where tools come from and what they may do."""

from deskgraph.desk.schema import Section


class ToolSettings(Section):
    writes: bool = False
    approval: bool = False
    identifies: bool = False


class McpSettings(Section):
    command: tuple[str, ...] = ()
    url: str = ""


class BrowserSettings(Section):
    hosts: tuple[str, ...]
