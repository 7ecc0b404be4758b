"""Writes what a tool returned as text that a model can read, with the name of every column."""

import dataclasses
import json
from collections.abc import Generator, Iterable, Mapping
from datetime import datetime
from enum import Enum
from itertools import islice, takewhile
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

# A result is cut long before either limit, so what lies past them is never written out.
MAX_ROWS = 10_000
_MAX_CHARS = 30_000
_MAX_OBJECTS = 500  # An object may lead to a whole program's.


@dataclasses.dataclass
class _Walk:
    """How far the conversion of one result has got."""

    opened: list[Any] = dataclasses.field(default_factory=list)  # The plain objects, so that none is opened twice.
    chars: int = 0  # The text will have at least this many.

    def while_there_is_room(self, items: Iterable[Any]) -> Iterable[Any]:
        return takewhile(lambda _: self.chars < _MAX_CHARS, items)


def as_text(value: Any) -> str:
    """Return a string as it is, and anything else as JSON if it can be."""
    if type(value) is str:
        return value
    if isinstance(value, Generator):  # It does its work only now, so an error here is the tool's own.
        value = list(islice(value, MAX_ROWS))
    try:
        plain = _plain(value, _Walk())
        return plain if isinstance(value, str | bytes) else json.dumps(plain, ensure_ascii=False)
    except Exception:
        # The tool has done its work, so this must not look like a failure.
        return repr(value)


def _plain(value: Any, walk: _Walk) -> Any:
    """Convert a value to the types that JSON has."""
    walk.chars += 2
    if isinstance(value, Enum):
        return _plain(value.value, walk)
    if isinstance(value, float | datetime) and value != value:  # A data frame's empty cell is not equal to itself.
        return None
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        walk.chars += len(value)
        return value[:_MAX_CHARS]
    if isinstance(value, bytes | bytearray | memoryview):
        return _plain(_text_in(bytes(value)), walk)
    fields = _fields_of(value)
    if fields is not None:
        return {_key(name): _plain(item, walk) for name, item in walk.while_there_is_room(fields.items())}
    rows = _rows_of(value)
    if rows is not None:
        return [_plain(row, walk) for row in walk.while_there_is_room(islice(rows, MAX_ROWS))]
    if hasattr(value, "tolist") and hasattr(value, "dtype"):
        return _plain(_numpy_value(value), walk)
    return _single_value(value, walk)


def _fields_of(value: Any) -> Mapping[Any, Any] | None:
    """Return the columns of a record, or None if the value is not one. Libraries are known by their attributes."""
    kind = type(value)
    if isinstance(value, Mapping):
        return value
    if _is_pydantic(value):  # It may exclude fields, or compute some.
        return None
    if getattr(getattr(value, "dtype", None), "names", None) and value.ndim == 0:  # A row of NumPy's.
        return _named(value.dtype.names, value)
    if hasattr(kind, "_asdict"):  # A named tuple, or a row of SQLAlchemy's.
        return _named(value._fields, value)
    if hasattr(kind, "__mapper__"):  # SQLAlchemy's ORM. Relationships are left alone, as each would be a query.
        return {column.key: _loaded(value, column.key) for column in kind.__mapper__.column_attrs}
    if hasattr(getattr(kind, "_meta", None), "concrete_fields"):  # Django's ORM.
        return {column.attname: getattr(value, column.attname) for column in kind._meta.concrete_fields}
    if dataclasses.is_dataclass(kind):
        return {column.name: getattr(value, column.name) for column in dataclasses.fields(kind)}
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__") and not hasattr(value, "columns"):
        # A row of sqlite3's, a pandas series, or anything else that acts as a dict.
        return _named(value.keys(), value.values() if callable(getattr(value, "values", None)) else value)
    return None


def _is_pydantic(value: Any) -> bool:
    return hasattr(type(value), "__pydantic_serializer__")


def _loaded(record: Any, column: str) -> Any:
    """Read a column of an ORM's object. One that is deferred or expired cannot be read once its session is closed."""
    try:
        return getattr(record, column)
    except Exception:
        return "[not loaded]"


def _named(names: Iterable[Any], cells: Iterable[Any]) -> dict[Any, Any]:
    """Pair a row's cells with the names of its columns. A join may give two columns one name."""
    columns: dict[Any, Any] = {}
    for place, (name, cell) in enumerate(zip(names, cells, strict=True)):
        columns[f"{name}_{place}" if name in columns else name] = cell
    return columns


def _rows_of(value: Any) -> Iterable[Any] | None:
    """Return the items of a table or a collection, or None if the value is neither."""
    kind = type(value)
    if hasattr(kind, "to_dicts"):  # Polars.
        return list(value.head(MAX_ROWS).to_dicts())
    if hasattr(kind, "reset_index"):  # In pandas, an index is a column too, unless it only numbers the rows.
        frame = value.head(MAX_ROWS)
        only_numbers_rows = frame.index.names == [None] and frame.index.dtype.kind == "i"
        frame = frame.reset_index(drop=only_numbers_rows, allow_duplicates=True)
        return (_named(frame.columns, row) for row in frame.itertuples(index=False, name=None))
    if hasattr(kind, "fetchmany") and getattr(value, "description", None):  # A cursor, whose rows may be bare tuples.
        names = [column[0] for column in value.description]
        return [_named(names, row) if type(row) is tuple else row for row in value.fetchmany(MAX_ROWS)]
    if isinstance(value, Iterable) and not _is_pydantic(value) and getattr(value, "ndim", None) != 0:
        has_own_text = _overrides(value, "__str__") and not hasattr(value, "dtype")  # An array's text leaves most out.
        return None if has_own_text else value  # An IP network, say, is better read than listed.
    return None


def _numpy_value(value: Any) -> Any:
    """Convert one of NumPy's values. Its text has 49.9 where `tolist` has 49.900001525878906, and a date as a date."""
    kind = getattr(value.dtype, "kind", "")
    if kind == "f":
        return float(str(value))
    return str(value) if kind in ("M", "m") else value.tolist()


def _single_value(value: Any, walk: _Walk) -> Any:
    """Convert a date, a decimal or a Pydantic model as Pydantic does. Another object gives its text, or its fields."""

    def unknown(item: Any) -> Any:
        has_text = _overrides(item, "__str__") or _overrides(item, "__repr__")
        was_opened = len(walk.opened) >= _MAX_OBJECTS or any(item is other for other in walk.opened)
        if has_text or was_opened or not hasattr(item, "__dict__"):
            return str(item)
        walk.opened.append(item)
        return {name: _plain(each, walk) for name, each in vars(item).items() if not name.startswith("_")}

    if isinstance(value, BaseModel):  # Pydantic would write out a huge list whole, and no other thread runs meanwhile.
        lists = {name: items[:MAX_ROWS] for name, items in vars(value).items() if type(items) is list}
        value = value.model_copy(update=lists)
    chars_before = walk.chars
    try:
        converted = to_jsonable_python(value, fallback=unknown)
    except ValueError:  # A model holds binary data, for example.
        return _plain(value.model_dump(), walk) if isinstance(value, BaseModel) else str(value)
    walk.chars = chars_before  # The next line counts all of it.
    return _plain(converted, walk)


def _overrides(value: Any, method: str) -> bool:
    return getattr(type(value), method) is not getattr(object, method)


def _key(name: Any) -> str:
    plain = _plain(name, _Walk())
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _text_in(data: bytes) -> str:
    """Return the text that bytes hold, or else say what they are. A model cannot read a file's raw bytes."""
    text = data.decode(errors="replace")
    is_text = "\ufffd" not in text and "\0" not in text and not text.startswith("%PDF-")
    return text if is_text else f"[binary data, {len(data):,} bytes, which cannot be shown as text]"
