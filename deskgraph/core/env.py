"""Reads the environment: variables, `.env` files, and the `${NAME}` references in a desk's settings."""

import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text

REFERENCE = re.compile(r"\$\{([^}]*)\}")
Source = str | Path  # Where a setting stands: the name of a table in desk.toml, or an agent's file.
MIN_KEY_CHARS = 16  # For a key that lets others into the desk.

# A `.env` file may spell the variables that start with these in any letter case.
_OUR_PREFIXES = ("LLM_", "OPENAI_", "DESKGRAPH_")
_dotenv_folders: list[Path] = []


def load_dotenv(folder: Path) -> None:
    """Add the folder's `.env` to the environment. A variable that is set already keeps its value."""
    if folder.absolute() not in _dotenv_folders:
        _dotenv_folders.append(folder.absolute())
    path = folder / ".env"
    if not path.is_file():
        return
    from dotenv.parser import parse_stream

    entries = list(parse_stream(io.StringIO(read_text(path))))
    for entry in entries:
        if entry.error or (entry.key and (entry.value is None or "=" in entry.key)):
            text = entry.original.string
            blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
            line = entry.original.line + blank_lines
            raise BadInput(f"{path}, line {line} is not NAME=value. Start a comment with #, and close each quote.")
    for entry in entries:
        if entry.key and entry.value:
            is_ours = entry.key.upper().startswith(_OUR_PREFIXES)
            os.environ.setdefault(entry.key.upper() if is_ours else entry.key, entry.value)


@contextmanager
def new_dotenv_variables() -> Iterator[None]:
    """Add what is new in the `.env` files that this process has looked for. If the block fails, take it out again."""
    added: set[str] = set()
    try:
        for folder in _dotenv_folders:
            before = set(os.environ)
            load_dotenv(folder)
            added |= set(os.environ) - before
        yield
    except BaseException:
        for name in added:  # Otherwise a secret that was refused could not be corrected.
            os.environ.pop(name, None)
        raise


def variable(name: str) -> str:
    """Return a variable's value without the spaces around it, or "" if it is not set."""
    return os.environ.get(name, "").strip()


def named(source: Source) -> str:
    """Say where a setting stands, for an error about it."""
    return str(source) if isinstance(source, Path) else f"[{source}] in desk.toml"


def referenced_variables(setting: str, source: Source) -> dict[str, str]:
    """Return the value of each `${NAME}` in a setting. Raises `BadInput`, naming its `source`, if one is not set."""
    values = {name: variable(name) for name in REFERENCE.findall(setting)}
    for name, value in values.items():
        if not value:
            raise BadInput(f"{named(source)} needs the variable {name}. Set it, or add it to .env.")
    return values


def expand(setting: str, source: Source) -> str:
    """Replace each `${NAME}` in a setting with its value. Raises `BadInput`, naming its `source`, if one is not set."""
    values = referenced_variables(setting, source)
    return REFERENCE.sub(lambda reference: values[reference[1]], setting)


def hide(text: str, variables: Mapping[str, str]) -> str:
    """Replace each of these variables' values in a text with its `${NAME}`."""
    names = {spelling: name for name, value in variables.items() for spelling in _spellings(value)}
    for spelling in sorted(names, key=len, reverse=True):
        text = text.replace(spelling, "${" + names[spelling] + "}")
    return text


def _spellings(value: str) -> tuple[str, ...]:
    """Return the value as it stands, as it is written in JSON, and as it is written in an address."""
    in_json = json.dumps(value)[1:-1]
    return value, in_json, quote(value), quote(value, safe="")


def database_url(given: str | Path | None = None) -> str:
    """Choose the database: the one that is given, else `DESKGRAPH_DB`, else a file in the current folder."""
    return str(given or variable("DESKGRAPH_DB") or "deskgraph.db")


def is_web_address(url: str) -> bool:
    """Say whether this is an http or https URL with a host."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
