"""Reads what the desk's tools say that they did. It is the one record that deskgraph does not write."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

APPROVED = ("refund", "cancel")
WRITES = ("credit", "ship", *APPROVED)
TOOLS = ("look_up", *WRITES)


@dataclass(frozen=True)
class Entry:
    event: str
    tool: str
    order: str
    key: str | None
    pid: int


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def entries(self) -> list[Entry]:
        return [Entry(**json.loads(line)) for line in self.path.read_text().splitlines()]

    async def next_start(self, tools: Container[str]) -> Entry:
        """Wait until one of these tools starts."""
        with self.path.open() as file:
            file.read()
            while True:
                line = file.readline()
                if not line:
                    await asyncio.sleep(0.01)
                    continue
                entry = Entry(**json.loads(line))
                if entry.event == "start" and entry.tool in tools:
                    return entry

    def effects(self) -> dict[str, int]:
        """Count how often each order's write took effect. As at a payment provider, a known key has no effect."""
        distinct: dict[str, set[object]] = defaultdict(set)
        for number, entry in enumerate(self.entries()):
            if entry.event == "effect" and entry.tool in WRITES:
                distinct[entry.order].add(entry.key or number)
        return {order: len(times) for order, times in distinct.items()}

    def cut_short(self) -> list[Entry]:
        """Return the last entry of each write whose process died inside it."""
        last = {(entry.pid, entry.order): entry for entry in self.entries() if entry.tool in WRITES}
        return [entry for entry in last.values() if entry.event != "end"]
