"""What is kept of a model's prompt, so that it can be written again exactly without being stored with every call.

The history follows from the journal. The desk's part is stored once, as `Instructions`. A `PromptMark` joins the two.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from deskgraph.core.vocabulary import Json


@dataclass(frozen=True)
class Instructions:
    """The part of a prompt that comes from the desk's files. It holds nothing of any customer's."""

    system: str  # It lacks the last paragraph, which tells the time and who is signed in.
    tools: list[Json]
    timezone: str = ""  # It is empty if the prompt has no such paragraph.

    @cached_property
    def as_text(self) -> str:
        return json.dumps({"system": self.system, "tools": self.tools, "timezone": self.timezone})

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.as_text.encode()).hexdigest()[:12]


class PromptMark(NamedTuple):
    """The `prompt` of a model's step."""

    instructions: str  # Their digest.
    quarter: int  # The quarter of an hour that the prompt gave as the time, counted from 1970.
    entries: int  # How long the window of the history was.
    checksum: int  # It shows whether a prompt that has been written again is the same.

    def __str__(self) -> str:
        return f"{self.instructions} {self.quarter:x} {self.entries:x} {self.checksum:x}"


def read_mark(written: str) -> PromptMark | None:
    """Read a step's `prompt`. An older step has none, and an imported one may have anything."""
    with suppress(ValueError):
        digest, quarter, entries, checksum = written.split()
        if len(quarter) <= 7:
            return PromptMark(digest, int(quarter, 16), int(entries, 16), int(checksum, 16))
    return None
