"""Finds and reads text files as people save them: in any usual encoding, line ending and letter case."""

import codecs
import re
from pathlib import Path

from deskgraph.core.errors import BadInput

MAX_FILE_BYTES = 64 * 1024 * 1024
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def find(folder: Path, name: str) -> Path | None:
    """Find the entry of a folder that has this name, in any letter case."""
    exact = folder / name
    if exact.exists():
        return exact
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name), None)


def read_text(path: Path) -> str:
    """Read a file's text, with `\\n` line endings. Raises `BadInput` if it cannot be read as text."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. Split it.")
    try:
        text = data.decode(encoding_of(data))
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(f"{path} is not text in UTF-8, UTF-16, GBK or Windows-1252. Save it as UTF-8 text.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    """Guess the encoding of a file that starts with `data`. It is UTF-8 when nothing else fits."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark has a zero in every other byte of Western text.
    even = data[0:400:2].count(0)
    odd = data[1:400:2].count(0)
    if max(even, odd) > min(len(data), 400) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        if _reads_as_chinese(data):
            return "gb18030"
        # Western text has few accents in a row, and a damaged UTF-8 file still has its other characters whole.
        lenient = data.decode(errors="replace")
        whole = len(re.findall(r"[^\x00-\x7f\ufffd]", lenient))
        if not re.search(rb"[\xc0-\xff]{5}|[\x80-\xff]{8}", data) and whole <= lenient.count("\ufffd"):
            return "cp1252"
    return "utf-8"


def _reads_as_chinese(data: bytes) -> bool:
    """Say whether the bytes are GBK. Accented letters often decode as GBK too, but to rare characters or mid-word."""
    try:
        text = codecs.getincrementaldecoder("gb18030")().decode(data)
    except UnicodeDecodeError:
        return False
    wide = "".join(re.findall(r"[^\x00-\x7f]", text))
    common = len(wide.encode("gb2312", errors="ignore")) // 2
    inside_words = len(re.findall(r"(?<=[A-Za-z])[^\x00-\x7f](?![^\x00-\x7f])", text))
    return common - inside_words > 0.6 * len(wide)
