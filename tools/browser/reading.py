"""Reads a page and its frames as text, and finds an element again by its number."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import ElementHandle, Frame

from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.tool import ToolError

_READ = Path(__file__).with_name("read.js").read_text(encoding="utf-8")
_FIND = """number => {
  const element = window[Symbol.for("deskgraph")]?.elements.get(number);
  return element?.isConnected ? element : null;
}"""


@dataclass
class Reading:
    text: str = ""
    values: list[str] = field(default_factory=list)  # of the fields that a person can read
    passwords: list[str] = field(default_factory=list)


class Reader:
    """An element keeps its number, and no number is given twice, so an old one never means something new."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts, self._next = hosts, 1
        self._frames: dict[int, Frame] = {}

    def forget_page(self) -> None:
        self._frames.clear()

    async def read(self, frame: Frame, limit: int) -> Reading:
        """It stops soon after `limit` characters."""
        found = await frame.evaluate(_READ, {"next": self._next, "limit": limit})
        self._next = found["next"]
        self._frames |= dict.fromkeys(found["numbers"], frame)
        reading = Reading(found["text"], found["values"], found["passwords"])
        for number in found["frames"]:
            inner, child = Reading(), await (await self.element(number)).content_frame()
            if child and (self._hosts.allow(child.url) or child.url == "about:srcdoc"):
                inner = await self.read(child, limit)
            reading.text = reading.text.replace(f"\ue000{number}\ue000", inner.text)
            reading.values += inner.values
            reading.passwords += inner.passwords
        reading.text = re.sub(r"\n{2,}", "\n", reading.text).strip()
        return reading

    async def element(self, number: int) -> ElementHandle:
        frame = self._frames.get(number)
        if frame and not frame.is_detached() and (found := (await frame.evaluate_handle(_FIND, number)).as_element()):
            return found
        raise ToolError(f"The page has no element {number} now. Call read_page for the present numbers.")
