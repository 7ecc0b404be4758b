"""Reads text and CSV files as people save them: any usual encoding, line ending, separator or letter case."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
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
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


def find(folder: Path, name: str) -> Path | None:
    """The entry of `folder` with this name, in any letter case."""
    if (exact := folder / name).exists():
        return exact
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name), None)


def read_text(path: Path) -> str:
    """The file's text, with `\\n` line endings. Raises `BadInput` if it cannot be read as text."""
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
    """The encoding of a file that starts with `data`; UTF-8 when nothing else fits."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if max(even, odd) > min(len(data), 400) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        if _reads_as_chinese(data):
            return "gb18030"
        # Western text has few accents in a row, and a damaged UTF-8 file still has its other characters whole.
        whole = len(re.findall(r"[^\x00-\x7f\ufffd]", lenient := data.decode(errors="replace")))
        if not re.search(rb"[\xc0-\xff]{5}|[\x80-\xff]{8}", data) and whole <= lenient.count("\ufffd"):
            return "cp1252"
    return "utf-8"


def _reads_as_chinese(data: bytes) -> bool:
    """Accented letters often decode as GBK too, but to rare characters, or to ones in the middle of a word."""
    try:
        text = codecs.getincrementaldecoder("gb18030")().decode(data)
    except UnicodeDecodeError:
        return False
    wide = "".join(re.findall(r"[^\x00-\x7f]", text))
    common = len(wide.encode("gb2312", errors="ignore")) // 2
    inside_words = len(re.findall(r"(?<=[A-Za-z])[^\x00-\x7f](?![^\x00-\x7f])", text))
    return common - inside_words > 0.6 * len(wide)


def read_csv(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows under the header that names `columns`. Title rows above it and empty rows are passed over."""
    lines = list(io.StringIO(read_text(path)))
    for start, line in enumerate(lines[:_ROWS_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            header = _names(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []))
            if set(columns) <= set(header):
                if twice := [name for name in columns if header.count(name) > 1]:
                    raise BadInput(f'{path}, line {start + 1}: two columns are named "{twice[0]}". Rename one.')
                return _rows(path, lines, start + 1, header, separator)
    wanted = " and ".join(f'"{name}"' for name in columns)
    raise BadInput(f"{path} has no header row that names {wanted}. Add one as its first line.")


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _rows(path: Path, lines: list[str], start: int, header: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows, line = [], start + 1
    try:
        for cells in reader:
            if len(header) == 1:  # a list of one column is often typed by hand, with its commas unquoted
                cells = cells if len(cells) == 1 else [lines[line - 1]] if any(cells) else []
            if any(cell.strip() for cell in cells[len(header) :]):
                raise BadInput(f'{path}, line {line}: more cells than columns. Quote text that holds "{separator}".')
            if "".join(lines[line - 1 : start + reader.line_num]).count('"') % 2 and "\n" in "".join(cells).strip():
                raise BadInput(f"{path}, line {line}: a quotation mark is opened and never closed.")
            if any(cell.strip() for cell in cells) and _names(cells) != header:
                padded = [cell.strip() for cell in cells] + [""] * len(header)
                rows.append(Row(line, dict(zip(header, padded, strict=False))))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{path}, line {line}: {error}.") from None
    return rows
