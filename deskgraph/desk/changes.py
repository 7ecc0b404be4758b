"""Notices when one of a desk's files is saved, for `deskgraph serve --reload`."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

from watchfiles import Change, DefaultFilter, awatch

from deskgraph.core.errors import BadInput
from deskgraph.core.files import find
from deskgraph.desk.canary import canary_folder
from deskgraph.desk.definition import Desk
from deskgraph.desk.schema import read_toml

_PARTS = {"desk.toml", "examples.csv", "lead.md", "agents", "reviewers", "skills", ".env"}
_is_not_litter = DefaultFilter()  # It knows caches, virtual environments, and editors' temporary files.


async def changes(current_desk: Callable[[], Desk]) -> AsyncIterator[None]:
    """Yield after each change to the desk or its canary. The caller may reload, and so bring in another canary."""
    while True:
        folders = _folders_of(current_desk())
        async with aclosing(awatch(*folders, watch_filter=partial(_is_a_part, folders))) as saves:
            async for _ in saves:
                yield
                if _folders_of(current_desk()) != folders:
                    break


def _folders_of(desk: Desk) -> list[Path]:
    """List the desk's folder, and the canary's that desk.toml now names. That one may have been refused so far."""
    with suppress(BadInput, ValueError, LookupError, TypeError):
        settings, _ = read_toml(find(desk.folder, "desk.toml") or desk.folder / "desk.toml")
        return [desk.folder, canary_folder(desk, settings["canary"]["desk"])]
    return [desk.folder]


def _is_a_part(folders: list[Path], change: Change, file: str) -> bool:
    """Say whether a file is read at a load. The database and a tool's data are not. Articles need no reload."""
    path = Path(file)
    inside = [path.relative_to(folder) for folder in folders if folder in path.parents]
    return any(
        _is_not_litter(change, str(name)) and (name.suffix == ".py" or name.parts[0].lower() in _PARTS)
        for name in inside
    )
