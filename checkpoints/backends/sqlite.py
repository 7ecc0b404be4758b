"""The store on a SQLite file: one thread writes, a few read, and a commit is on disk when it returns."""

import asyncio
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate

from deskgraph.checkpoints.backends import migrations
from deskgraph.checkpoints.database import Database, P, T, Tx
from deskgraph.core.errors import BadInput, Unavailable

if TYPE_CHECKING:
    from langgraph.checkpoint.sqlite import SqliteSaver

PATIENCE = 5.0  # seconds for which another process may hold the write lock


class _Connection(sqlite3.Connection):
    def commit(self) -> None:
        """LangGraph's saver commits after each statement. Here it is part of a larger transaction."""


class _Tx(Tx):
    for_update = ""  # a writer holds the whole file
    serial = "INTEGER PRIMARY KEY AUTOINCREMENT"

    def __init__(self, path: Path) -> None:
        self.connection = sqlite3.connect(
            path, timeout=0.25, isolation_level=None, check_same_thread=False, factory=_Connection
        )
        for pragma in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            self.connection.execute(f"PRAGMA {pragma}")

    def cursor(self, sql: str, values: Sequence[Any]) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(sql, rows)

    def count_on(self, table: str) -> None:
        """SQLite does so by itself."""

    def saver(self) -> "SqliteSaver":
        from langgraph.checkpoint.sqlite import SqliteSaver

        saver = SqliteSaver(self.connection)
        saver.is_setup = True
        return saver


class Sqlite(Database):
    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser().absolute()
        self._writer = ThreadPoolExecutor(1, "sqlite-writer")
        self._readers = ThreadPoolExecutor(3, "sqlite-reader")
        self._open: dict[int, _Tx] = {}
        self._last_commit = 0.0
        try:
            self._set_up()
        except (OSError, sqlite3.Error, Unavailable) as error:
            self.close()
            cause = error.strerror if isinstance(error, OSError) else error.__cause__ or error
            raise BadInput(f"{self.path} cannot be used as the database ({cause}). Set DESKGRAPH_DB.") from None

    def _set_up(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():  # it will hold customers' words
            self.path.touch(mode=0o600)
        elif not os.access(self.path, os.W_OK):
            raise PermissionError(0, "it is read-only")
        if self._run("BEGIN", migrations.is_current, time.monotonic()):
            return
        from langgraph.checkpoint.sqlite import SqliteSaver

        # Turning on write-ahead logging does not wait for a process that is doing the same.
        for tries_left in reversed(range(100)):
            try:
                with closing(sqlite3.connect(self.path, timeout=PATIENCE)) as connection:
                    connection.execute("PRAGMA page_size = 1024")  # a commit touches many pages, and little of each
                    SqliteSaver(connection).setup()
                break
            except sqlite3.OperationalError as error:
                if not (tries_left and _is_busy(error)):
                    raise
                time.sleep(0.05)
        self._run("BEGIN IMMEDIATE", migrations.migrate, time.monotonic())

    async def read(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._submit(self._readers, "BEGIN", lambda tx: work(tx, *args, **kwargs))

    async def write(self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._submit(self._writer, "BEGIN IMMEDIATE", lambda tx: work(tx, *args, **kwargs))

    async def _submit(self, threads: ThreadPoolExecutor, begin: str, work: Callable[[Tx], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(threads, self._run, begin, work, time.monotonic())

    def _run(self, begin: str, work: Callable[[Tx], T], asked_at: float) -> T:
        while True:
            try:
                result = self._transact(begin, work)
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
                raise
            except sqlite3.DatabaseError as error:
                # Time spent behind our own writes does not count: only a lock that lets none of them through.
                if _is_busy(error) and time.monotonic() < max(asked_at, self._last_commit) + PATIENCE:
                    time.sleep(0.002)
                    continue
                raise Unavailable(f"The database cannot be used just now ({error}). Nothing was stored.") from error
            if begin != "BEGIN":
                self._last_commit = time.monotonic()
            return result

    def _transact(self, begin: str, work: Callable[[Tx], T]) -> T:
        tx = self._tx()
        tx.connection.execute(begin)
        tx.now = round(time.time(), 3)
        try:
            result = work(tx)
            tx.connection.execute("COMMIT")
            return result
        finally:
            tx.connection.rollback()

    def _tx(self) -> _Tx:
        if (thread := threading.get_ident()) not in self._open:
            self._open[thread] = _Tx(self.path)
        return self._open[thread]

    async def tidy(self) -> None:
        def empty_the_log() -> None:  # old pages, with deleted words in them, stay there until it is emptied
            with suppress(sqlite3.OperationalError):
                self._tx().rows("PRAGMA wal_checkpoint(TRUNCATE)")

        await asyncio.get_running_loop().run_in_executor(self._writer, empty_the_log)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        while self._open:
            self._open.popitem()[1].connection.close()


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
