"""A self-hosted customer-support desk on LangGraph.

The names here are the public Python API, which docs/python.md describes. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deskgraph.api.app import create_app
    from deskgraph.core.errors import DeskgraphError
    from deskgraph.runtime.embedded_graph import build_graph
    from deskgraph.service.answers import Answer, Confirmation, Handoff, Message, Source
    from deskgraph.service.service import Service
    from deskgraph.tools.tool import OutcomeUnknown, ToolContext

__all__ = [
    "Answer",
    "Confirmation",
    "DeskgraphError",
    "Handoff",
    "Message",
    "OutcomeUnknown",
    "Service",
    "Source",
    "ToolContext",
    "build_graph",
    "create_app",
]

_HOMES = {
    "build_graph": "runtime.embedded_graph",
    "create_app": "api.app",
    "DeskgraphError": "core.errors",
    "OutcomeUnknown": "tools.tool",
    "Service": "service.service",
    "ToolContext": "tools.tool",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `deskgraph --help` does not wait for LangGraph.
    if name not in __all__:
        raise AttributeError(f"module 'deskgraph' has no attribute {name!r}")
    return getattr(import_module(f"deskgraph.{_HOMES.get(name, 'service.answers')}"), name)
