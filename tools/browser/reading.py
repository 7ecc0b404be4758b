"""Reads a page and its frames as text, and finds an element again by its number."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import ElementHandle, Frame

from deskgraph.tools.browser.hosts import Hosts
from deskgraph.tools.tool import ToolError

_SCRIPT_FILES = ("nodes.js", "colours.js", "visibility.js", "read.js")
_FUNCTIONS = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _SCRIPT_FILES)
# The functions are declared inside this one, so that the page's own scripts cannot see or replace them.
_READ_SCRIPT = f"""request => {{
  {_FUNCTIONS}
  return readDocument(request);
}}"""
_FIND_SCRIPT = """number => {
  const element = window[Symbol.for("deskgraph")]?.elements.get(number);
  return element?.isConnected ? element : null;
}"""
# Where an inner frame's text belongs, read.js writes the frame's number between two of these characters.
_FRAME_MARK = "\ue000"


@dataclass
class Reading:
    """What was read from a page or a frame."""

    text: str = ""
    values: list[str] = field(default_factory=list)  # What is in the fields that a person can read.
    passwords: list[str] = field(default_factory=list)


class Reader:
    """Reads one tab's pages, and numbers their elements.

    An element keeps its number, and no number is given twice, so an old one never means something new.
    """

    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self._next_number = 1
        self._frames: dict[int, Frame] = {}  # Each element's number leads to the frame that holds it.

    def forget_page(self) -> None:
        """Forget the numbers that have been given, so that none of them finds an element any more."""
        self._frames.clear()

    async def read(self, frame: Frame, limit: int) -> Reading:
        """Read a frame and the frames inside it, stopping soon after `limit` characters."""
        found = await frame.evaluate(_READ_SCRIPT, {"next": self._next_number, "limit": limit})
        self._next_number = found["next"]
        self._frames |= dict.fromkeys(found["numbers"], frame)
        reading = Reading(found["text"], found["values"], found["passwords"])
        for number in found["frames"]:
            inner = await self._read_inner_frame(number, limit)
            reading.text = reading.text.replace(f"{_FRAME_MARK}{number}{_FRAME_MARK}", inner.text)
            reading.values += inner.values
            reading.passwords += inner.passwords
        reading.text = re.sub(r"\n{2,}", "\n", reading.text).strip()
        return reading

    async def element(self, number: int) -> ElementHandle:
        """Return the element with this number. Raises `ToolError` if the page no longer has it."""
        frame = self._frames.get(number)
        if frame and not frame.is_detached():
            handle = await frame.evaluate_handle(_FIND_SCRIPT, number)
            element = handle.as_element()
            if element:
                return element
        raise ToolError(f"The page has no element {number} now. Call read_page for the present numbers.")

    async def _read_inner_frame(self, number: int, limit: int) -> Reading:
        """Read the frame with this number. One on a host that is not allowed reads as empty."""
        element = await self.element(number)
        frame = await element.content_frame()
        if frame and (self._hosts.allow(frame.url) or frame.url == "about:srcdoc"):
            return await self.read(frame, limit)
        return Reading()
