"""Finds the folder of the desk that is to be run."""

from pathlib import Path

from deskgraph.core import env
from deskgraph.core.files import find

SAMPLE = Path(__file__).parent.parent / "sample"


def desk_folder(given: str | Path | None = None) -> Path:
    """Choose the folder: the one that is given, else `DESKGRAPH_DESK`, else the current one, else the sample's."""
    chosen = given or env.variable("DESKGRAPH_DESK")
    if chosen:
        return Path(chosen).expanduser()
    return Path() if find(Path(), "desk.toml") else SAMPLE
