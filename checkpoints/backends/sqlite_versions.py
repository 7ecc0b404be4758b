"""What the version of the SQLite library means for the desk: whether it will do, and whether it needs a lock."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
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
    path = lock_file_of(database)
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        _copy_rights(database, path)
    return partial(_holding, path, seconds)


def lock_file_of(database: Path) -> Path:
    """Return the path of the file that `wal_lock` locks."""
    return Path(f"{database.resolve()}-lock")


@contextmanager
def _holding(lock_file: Path, seconds: float) -> Iterator[None]:
    # A `FileLock` would do the same, but its checks on the path would add a tenth to the cost of a turn.
    from filelock import lock_descriptor, unlock_descriptor

    deadline = time.monotonic() + seconds
    descriptor = os.open(lock_file, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{lock_file} is locked")
            time.sleep(0.002)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def _copy_rights(database: Path, lock_file: Path) -> None:
    """Let whoever may write the database take the lock, even if a command that root ran has created the file."""
    shutil.copymode(database, lock_file)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        owner = database.stat()
        with suppress(PermissionError):  # Some mounts let not even root give a file away.
            os.chown(lock_file, owner.st_uid, owner.st_gid)
