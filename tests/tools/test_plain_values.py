import datetime
import ipaddress
import json
import sqlite3
from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pydantic
import pytest
import sqlalchemy
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from deskgraph.tools.plain_values import as_text

ROW = {"id": 7, "status": "shipped"}
QUERY = "select 7 as id, 'shipped' as status"
Pair = namedtuple("Pair", "id status")


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    status: Mapped[str]

    def __repr__(self):
        return f"<Order {self.id}>"


class Plain:
    def __init__(self):
        vars(self).update(ROW, _hidden=1)


@dataclass
class Holder:
    row: object


@pydantic.dataclasses.dataclass
class Account:
    name: str
    password: str = pydantic.Field(exclude=True)


class File(BaseModel):
    content: bytes


def sqlite_cursor(query=QUERY, row_factory=sqlite3.Row):
    db = sqlite3.connect(":memory:")
    db.row_factory = row_factory
    return db.execute(query)


def alchemy_result():
    return sqlalchemy.create_engine("sqlite://").connect().execute(sqlalchemy.text(QUERY))


@pytest.mark.parametrize(
    "make",
    [
        sqlite_cursor,
        lambda: sqlite_cursor(row_factory=None),
        lambda: sqlite_cursor().fetchall(),
        alchemy_result,
        lambda: alchemy_result().all(),
        lambda: alchemy_result().mappings().all(),
        lambda: [Pair(**ROW)],
        lambda: [Order(**ROW)],
        lambda: [Plain()],
        lambda: (row for row in [ROW]),
        lambda: pd.DataFrame([ROW]),
        lambda: pd.DataFrame([ROW]).set_index("id"),
        lambda: [pd.DataFrame([ROW]).iloc[0]],
    ],
)
def test_rows_keep_the_names_of_their_columns(make):
    assert json.loads(as_text(make())) == [ROW]


@pytest.mark.parametrize(
    ("value", "read"),
    [
        (Holder(Pair(**ROW)), {"row": ROW}),
        (pd.DataFrame([range(60)], columns=[f"c{n}" for n in range(60)]), [{f"c{n}": n for n in range(60)}]),
        (
            pd.DataFrame({"at": pd.to_datetime(["2026-01-02", None]), "n": [1.5, None]}).iloc[1:],
            [{"at": None, "n": None}],
        ),
        ({datetime.date(2026, 1, 2): Decimal("1.50"), 3: {np.int64(4)}}, {"2026-01-02": "1.50", "3": [4]}),
        ([np.array([[1, 2]]), ipaddress.ip_network("10.0.0.0/8")], [[[1, 2]], "10.0.0.0/8"]),
        (sqlite_cursor("select 1 as id, 2 as id").fetchone(), {"id": 1, "id_1": 2}),
        (Account("Ann", "secret"), {"name": "Ann"}),
        (pd.DataFrame([[1, 9]], columns=["id", "id"]), [{"id": 1, "id_1": 9}]),
        ([np.float32(49.9), np.array(["2026-01-02"], dtype="M8[D]")], [49.9, ["2026-01-02"]]),
        (np.array([(7, "shipped")], dtype=[("id", "i4"), ("status", "U9")]), [ROW]),
        (File(content=b"\xff\xd8"), {"content": "[binary data, 2 bytes, which cannot be shown as text]"}),
    ],
)
def test_what_is_inside_a_value_is_readable_too(value, read):
    assert json.loads(as_text(value)) == read


def test_bytes_are_their_text_or_else_their_size():
    assert as_text("Größe".encode()) == "Größe"
    assert "25,008 bytes" in as_text(b"%PDF-1.7" + b"a" * 25_000)


def test_objects_that_point_at_each_other_come_to_an_end():
    family = [Plain() for _ in range(30)]
    for member in family:
        member.relatives = family
    assert "shipped" in as_text(family[0])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(JSON)
def test_what_json_can_hold_is_unchanged(value):
    assert json.loads(as_text([value])) == [value]


def test_a_huge_result_is_read_only_as_far_as_it_can_be_shown():
    read = []
    rows = map(lambda number: read.append(number) or {"id": number, "name": "A customer"}, range(400_000))  # noqa: C417
    assert json.loads(as_text({"rows": rows}))["rows"][500] == {"id": 500, "name": "A customer"}
    assert len(read) < 3000
