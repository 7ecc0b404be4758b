"""Reads CSV files as people save them: with any usual separator or letter case, title rows and empty rows."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deskgraph.core.errors import BadInput
from deskgraph.core.files import MAX_FILE_BYTES, read_text

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20


@dataclass(frozen=True)
class CsvRow:
    """One row's cells, by the names of their columns in lower case, and the line that it starts on."""

    line: int
    cells: dict[str, str]


def read_csv(path: Path, columns: Sequence[str]) -> list[CsvRow]:
    """Read the rows under the header that names `columns`. Title rows above it and empty rows are passed over."""
    csv.field_size_limit(MAX_FILE_BYTES)  # Its own limit is less than one pasted log.
    text = read_text(path).replace("\ufeff", "")  # A file that was appended to this one brings its own mark.
    lines = list(io.StringIO(text))
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            header = _as_names(cells)
            if set(columns) <= set(header):
                for name in columns:
                    if header.count(name) > 1:
                        raise BadInput(f'{path}, line {number}: two columns are named "{name}". Rename one.')
                return _read_rows(path, lines, number, header, separator)
    wanted = " and ".join(f'"{name}"' for name in columns)
    raise BadInput(f"{path} has no header row that names {wanted}. Add one as its first line.")


def _as_names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _read_rows(path: Path, lines: list[str], header_line: int, header: list[str], separator: str) -> list[CsvRow]:
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    rows: list[CsvRow] = []
    first_line = header_line + 1
    try:
        for cells in reader:
            last_line = header_line + reader.line_num
            if len(header) == 1 and len(cells) > 1 and any(cells):
                # A list of one column is often typed by hand, with its commas unquoted.
                cells = [lines[first_line - 1]]
            stripped = [cell.strip() for cell in cells]
            where = f"{path}, line {first_line}"
            if any(stripped[len(header) :]):
                raise BadInput(f'{where}: more cells than columns. Quote text that holds "{separator}".')
            quotation_marks = "".join(lines[first_line - 1 : last_line]).count('"')
            if quotation_marks % 2 and "\n" in "".join(cells).strip():
                raise BadInput(f"{where}: a quotation mark is opened and never closed.")
            is_repeated_header = _as_names(cells) == header
            if any(stripped) and not is_repeated_header:
                padded = stripped + [""] * len(header)
                rows.append(CsvRow(first_line, dict(zip(header, padded, strict=False))))
            first_line = last_line + 1
    except csv.Error as error:
        raise BadInput(f"{path}, line {first_line}: {error}.") from None
    return rows
