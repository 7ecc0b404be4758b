"""Reads a file of JSON Lines, one bounded line at a time."""

import json
from collections.abc import Iterator
from pathlib import Path

from deskgraph.core.errors import BadInput
from deskgraph.core.files import MAX_FILE_BYTES, encoding_of
from deskgraph.core.nesting import depth
from deskgraph.core.text import clean
from deskgraph.core.vocabulary import Json

_MAX_DEPTH = 64


def numbered_lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number. Errors call the file `name`."""
    number = 0
    try:
        with path.open(encoding=encoding_of(path.read_bytes())) as file:
            while line := file.readline(MAX_FILE_BYTES):
                number += 1
                if len(line) == MAX_FILE_BYTES:
                    raise BadInput(f"{name}, line {number} is longer than the limit of {MAX_FILE_BYTES >> 20} MiB.")
                text = line.strip().lstrip("\ufeff")
                if text:
                    yield number, text
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f"{name} is not text in any usual encoding. Save it as UTF-8 text.") from None


def parse_line(text: str) -> Json:
    """Parse one line into an object that any database can store. Raises `BadInput` with the end of a sentence."""
    try:
        line = json.loads(text)
        json.dumps(line, allow_nan=False)  # Python's parser takes NaN and Infinity, which JSON does not have.
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "out of range")
        raise BadInput(f"not valid JSON ({cause}). Put one object on each line.") from None
    if not isinstance(line, dict) or depth(line) > _MAX_DEPTH:
        raise BadInput(f"each line must be one JSON object, at most {_MAX_DEPTH} levels deep.")
    cleaned: Json = clean(line)
    return cleaned
