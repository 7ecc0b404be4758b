"""Reads a Markdown file that starts with settings between two "---" lines, as agents and skills do."""

import re
from pathlib import Path
from typing import Any

from deskgraph.core.errors import BadInput
from deskgraph.desk.schema import parse_yaml

# The opening "---", the YAML, and the text after the closing "---".
_FRONT_MATTER = re.compile(r"(\s*---)[ \t]*(\n.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


def split_front_matter(path: Path, text: str, usual_keys: str) -> tuple[Any, str]:
    """Return a file's parsed settings, and the text under them. An error says that it needs the `usual_keys`."""
    parts = _FRONT_MATTER.match(text)
    if not parts:
        raise BadInput(f'{path}, line 1: it must start with {usual_keys} between two "---" lines.')
    opening, yaml_text, body = parts.groups()
    # The blank lines above the front matter are kept, so that an error names the right line.
    given = parse_yaml(path, opening.removesuffix("---") + yaml_text)
    return given or {}, body.strip()
