"""Remembers a SIGHUP until the process is ready to reload. Several that come before then count as one."""

import signal
import sys

_heard: set[int] = set()


def listen() -> None:
    """Remember the signal from now on. Until then, it would end the process."""
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda number, _: _heard.add(number))


def take() -> bool:
    """Say whether the signal has come since the last call."""
    has_come = bool(_heard)
    if has_come:
        _heard.clear()
    return has_come
