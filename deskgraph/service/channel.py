"""What the outbox needs to know of a service that it tells about threads."""

import re
from dataclasses import dataclass, field
from typing import Protocol

from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core import env
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import Json, Step
from deskgraph.desk.channel_settings import REFERENCE, is_address


@dataclass(frozen=True)
class Post:
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)


class Destination(Protocol):
    name: str  # of its table in desk.toml
    longest_wait: float  # seconds between two attempts
    refusals: tuple[int, ...]  # the statuses by which it says that it will never take this parcel

    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        """What it is to be told about one step. `thread` is as it stands now, which may be later."""

    def post(self, parcel: Parcel) -> Post:
        """Where one attempt goes. Secrets are added here, so the database holds none."""


def filled(table: str, setting: str) -> str:
    """With the environment's value for each `${NAME}`."""

    def value_of(reference: re.Match[str]) -> str:
        if not (value := env.variable(name := reference[1])):
            raise BadInput(f"[{table}] in desk.toml needs the variable {name}. Set it, or add it to .env.")
        if not (value.isascii() and value.isprintable()):
            raise BadInput(f"{name} holds a character that no secret has. Paste it again, without curly quotes.")
        return value

    return REFERENCE.sub(value_of, setting)


def address(table: str, setting: str) -> str:
    if not is_address(url := filled(table, setting)):
        raise BadInput(f"[{table}] in desk.toml: {setting} must be an address such as https://example.com/path.")
    return url
