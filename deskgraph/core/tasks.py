"""Runs blocking work, tells whether a task is being stopped, and times it."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_own_thread(call: Callable[[], T]) -> T:
    """Run a blocking call in a new thread. If it hangs, it neither starves a pool nor keeps the process from ending."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(future)


def is_being_cancelled() -> bool:
    """Say whether the current task itself has been cancelled, and not only something that it awaited."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


def milliseconds_since(started: float) -> int:
    """Return the time that has passed since a reading of `time.monotonic`."""
    return round(1000 * (time.monotonic() - started))
