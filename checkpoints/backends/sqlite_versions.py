"""What the version of the SQLite library means for the desk: whether it will do, and whether it needs a lock."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from deskgraph.core.errors import BadInput

# RETURNING and DROP COLUMN came with 3.35.0, and until 3.35.5 DROP COLUMN could corrupt the file.
OLDEST = (3, 35, 5)


def require_supported() -> None:
    """Raise `BadInput` if the SQLite library that this Python uses is too old."""
    if sqlite3.sqlite_version_info < OLDEST:
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        needed = ".".join(map(str, OLDEST))
        raise BadInput(
            f"This Python uses SQLite {found}, and deskgraph needs {needed} or later."
            " Use a Python with a newer SQLite, or set DESKGRAPH_DB to a postgresql:// URL."
        )


def has_wal_reset_bug() -> bool:
    """Say whether this SQLite has the bug that sqlite.org/wal.html#walresetbug describes."""
    version = sqlite3.sqlite_version_info
    has_backport = (3, 44, 6) <= version < (3, 45, 0) or (3, 50, 7) <= version < (3, 51, 0)
    return version < (3, 51, 3) and not has_backport


def wal_lock(database: Path, seconds: float) -> Callable[[], AbstractContextManager[object]]:
    """Return a function that takes the lock which every write and every WAL checkpoint must hold.

    With the WAL-reset bug, a commit is lost if it restarts the write-ahead log just as another connection begins to
    checkpoint it. SQLite's own write lock does not keep the two apart, since an automatic checkpoint runs without it,
    and so does a TRUNCATE that finds it taken. A lock on a file beside the database does, across processes too.

    The function raises `TimeoutError` after `seconds`. On a SQLite without the bug it locks nothing.
    """
    if not has_wal_reset_bug():
        return nullcontext
    from filelock import FileLock

    lock = FileLock(f"{database.resolve()}-lock", timeout=seconds)
    return partial(lock.acquire, poll_interval=0.002)
