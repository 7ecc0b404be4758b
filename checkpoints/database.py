"""What the store needs from a database. Every query in this folder is written once, against `Tx`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from deskgraph.core.errors import BadInput

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver

P = ParamSpec("P")
T = TypeVar("T")
Row = tuple[Any, ...]


class Tx(ABC):
    """One open transaction. Parameters are written `?`."""

    for_update: str  # ends a SELECT that locks its rows
    serial: str  # the type of a key that the database counts up
    now: float  # by the database's clock, which every replica shares

    @abstractmethod
    def cursor(self, sql: str, values: Sequence[Any]) -> Any: ...

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def saver(self) -> "BaseCheckpointSaver[str]":
        """LangGraph's own checkpointer for this database, working inside this transaction."""

    @abstractmethod
    def count_on(self, table: str) -> None:
        """After rows were inserted with their own `number`, make the next one higher."""

    def run(self, sql: str, *values: Any) -> int:
        """How many rows it changed."""
        return int(self.cursor(sql, values).rowcount)

    def rows(self, sql: str, *values: Any) -> list[Row]:
        return list(self.cursor(sql, values).fetchall())

    def value(self, sql: str, *values: Any) -> Any:
        """The first cell of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None


class Database(ABC):
    """Runs `work(tx, ...)` off the event loop, all or nothing. Raises `Unavailable` when it cannot."""

    @abstractmethod
    async def read(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...

    @abstractmethod
    async def write(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """`work` may be run again after a lost connection, so it must do nothing but use `tx`."""

    @abstractmethod
    async def tidy(self) -> None:
        """Clear away what deleted rows and finished transactions leave behind."""

    @abstractmethod
    def close(self) -> None: ...


def is_postgres(url: str) -> bool:
    return url.startswith(("postgresql://", "postgres://"))


def connect(url: str) -> Database:
    """Open a SQLite file or a PostgreSQL database, and bring its tables up to date."""
    if is_postgres(url):
        try:
            from deskgraph.checkpoints.backends.postgres import Postgres
        except ImportError:
            raise BadInput('PostgreSQL needs an extra. In the checkout, run: pip install ".[postgres]"') from None
        return Postgres(url)
    if "://" in url:
        raise BadInput(f"DESKGRAPH_DB must be a file's path or a postgresql:// URL, not {url.split(':')[0]}://.")
    from deskgraph.checkpoints.backends.sqlite import Sqlite

    return Sqlite(url)


def marks(values: Sequence[Any]) -> str:
    """One `?` for each value."""
    return ", ".join("?" * len(values))
