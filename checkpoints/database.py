"""What the desk needs from a database. Every query in this folder is written once, against `Tx`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

P = ParamSpec("P")
T = TypeVar("T")
Row = tuple[Any, ...]


class Tx(ABC):
    """One open transaction. A query's parameters are written `?` on both databases."""

    kind: Literal["sqlite", "postgres"]  # Only the full-text index is written once for each.
    for_update: str  # It ends a SELECT that locks its rows.
    skip_locked: str  # It does the same, and passes over rows that another process has locked.
    serial: str  # The type of a key that the database counts up.
    now: float  # The time by the database's clock, which every replica shares.

    @abstractmethod
    def cursor(self, sql: str, values: Sequence[Any]) -> Any:
        """Run a statement, and return the driver's cursor."""

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run a statement once for each row of values."""

    @abstractmethod
    def saver(self) -> "BaseCheckpointSaver[str]":
        """Return LangGraph's own checkpointer for this database, working inside this transaction."""

    @abstractmethod
    def continue_numbering(self, table: str) -> None:
        """Make the table's next `number` the highest, after rows were inserted with numbers of their own."""

    def run(self, sql: str, *values: Any) -> int:
        """Run a statement, and return how many rows it changed."""
        return int(self.cursor(sql, values).rowcount)

    def rows(self, sql: str, *values: Any) -> list[Row]:
        """Run a query, and return all of its rows."""
        return list(self.cursor(sql, values).fetchall())

    def value(self, sql: str, *values: Any) -> Any:
        """Run a query, and return the first cell of its first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None


class Database(ABC):
    """Runs `work(tx, ...)` in one transaction, off the event loop. It raises `Unavailable` when it cannot."""

    failed_at = 0.0  # When it last raised `Unavailable`, by `time.monotonic`.

    @abstractmethod
    async def read(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run work that only reads, on one snapshot of the database."""

    @abstractmethod
    async def write(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run work that writes. It may be run again after a lost connection, so it must do nothing but use `tx`."""

    @abstractmethod
    async def tidy(self) -> None:
        """Clear away what deleted rows and finished transactions leave behind."""

    @abstractmethod
    def close(self) -> None:
        """Wait for the work in hand, and close every connection."""


def marks(values: Sequence[Any]) -> str:
    """Write one `?` for each value, between commas."""
    return ", ".join("?" * len(values))
