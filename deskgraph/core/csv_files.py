"""Reads CSV files as people save them: with any usual separator or letter case, title rows and empty rows."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deskgraph.core.errors import BadInput
from deskgraph.core.files import MAX_FILE_BYTES, read_text

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
_HEADER_CHARS = 10_000
# This matches the byte order mark of a file that was appended to one whose last line had no end.
_APPENDED_HEADER = re.compile(r'(?<=[^\n,;\t|])\ufeff(?="\w+"[,;\t|])')


@dataclass(frozen=True)
class CsvRow:
    """One row's cells, by the names of their columns in lower case, and the line that it starts on."""

    line: int
    cells: dict[str, str]


class _Header(NamedTuple):
    """A row that names the columns."""

    line: int
    names: list[str]
    separator: str


def read_csv(path: Path, columns: Sequence[str]) -> list[CsvRow]:
    """Read the rows under the header that names `columns`. Title rows above it and empty rows are passed over.

    Another file may have been appended, with a header of its own. Its rows are read by that header.
    """
    csv.field_size_limit(MAX_FILE_BYTES)  # Its own limit is less than one pasted log.
    lines = list(io.StringIO(_APPENDED_HEADER.sub("\n", read_text(path)).replace("\ufeff", "")))
    headers = (_header_in(line, number, columns) for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1))
    header = next(filter(None, headers), None)
    if not header:
        wanted = " and ".join(f'"{name}"' for name in columns)
        raise BadInput(f"{path} has no header row that names {wanted}. Add one as its first line.")
    rows: list[CsvRow] = []
    while header:
        for name in columns:
            if header.names.count(name) > 1:
                raise BadInput(f'{path}, line {header.line}: two columns are named "{name}". Rename one.')
        rows_under_it, header = _read_rows(path, lines, header, columns)
        rows += rows_under_it
    return rows


def _header_in(line: str, number: int, columns: Sequence[str]) -> _Header | None:
    """Read a line as a header, if it names all the columns."""
    line = line[:_HEADER_CHARS]
    if all(name in line.lower() for name in columns):
        for separator in _SEPARATORS:
            names = _as_names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if set(columns) <= set(names):
                return _Header(number, names, separator)
    return None


def _as_names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _read_rows(
    path: Path, lines: list[str], header: _Header, columns: Sequence[str]
) -> tuple[list[CsvRow], _Header | None]:
    """Read the rows under a header, and return them with the next header that differs from it, if there is one."""
    names = header.names
    following = (lines[index] for index in range(header.line, len(lines)))
    reader = csv.reader(following, delimiter=header.separator, skipinitialspace=True)
    rows: list[CsvRow] = []
    first_line = header.line + 1
    try:
        for cells in reader:
            last_line = header.line + reader.line_num
            is_repeated_header = _as_names(cells) == names
            # With one column wanted, a row such as "text, please" could not be told from a header.
            if len(columns) > 1 and not is_repeated_header:
                next_header = _header_in(lines[first_line - 1], first_line, columns)
                if next_header:
                    return rows, next_header
            if len(names) == 1 and len(cells) > 1 and any(cells):
                # A list of one column is often typed by hand, with its commas unquoted.
                cells = [lines[first_line - 1]]
            stripped = [cell.strip() for cell in cells]
            where = f"{path}, line {first_line}"
            if any(stripped[len(names) :]):
                raise BadInput(f'{where}: more cells than columns. Quote text that holds "{header.separator}".')
            quotation_marks = "".join(lines[first_line - 1 : last_line]).count('"')
            if quotation_marks % 2 and "\n" in "".join(cells).strip():
                raise BadInput(f"{where}: a quotation mark is opened and never closed.")
            if any(stripped) and not is_repeated_header:
                padded = stripped + [""] * len(names)
                rows.append(CsvRow(first_line, dict(zip(names, padded, strict=False))))
            first_line = last_line + 1
    except csv.Error as error:
        raise BadInput(f"{path}, line {first_line}: {error}.") from None
    return rows, None
