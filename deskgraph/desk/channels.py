"""Finds the installed channels, and reads a `desk.toml` together with their tables.

A channel is registered in pyproject.toml, as an entry point that has the name of its table. That lets the layers
below `channels/` work with every channel and name none.
"""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import create_model

from deskgraph.desk.schema import check, read_toml
from deskgraph.desk.settings import Settings


@cache
def installed_channels() -> Mapping[str, Any]:
    """Return each subclass of `Channel`, by the name of its table."""
    return {entry.name: entry.load() for entry in entry_points(group="deskgraph.channels")}


def read_settings(path: Path) -> tuple[Settings, dict[str, Any]]:
    """Read a `desk.toml`. Returns the desk's own settings, and the checked table of each channel that it uses."""
    given, text = read_toml(path)
    if all(key.strip().lower() in Settings.model_fields for key in given):
        return check(given, Settings, path, text), {}
    settings = check(given, _settings_with_channels(), path, text)
    tables = {name: getattr(settings, name) for name in installed_channels()}
    return settings, {name: table for name, table in tables.items() if table}


@cache
def _settings_with_channels() -> type[Settings]:
    tables: dict[str, Any] = {name: (channel.table_type, None) for name, channel in installed_channels().items()}
    return create_model("Settings", __base__=Settings, **tables)
