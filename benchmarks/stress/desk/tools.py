"""A read and the four kinds of write. Each notes its start, its effect and its end in a ledger that outlives it."""

import json
import os
import time
from pathlib import Path

# Half of it passes before the effect and half after, so that a kill may land on either side.
SECONDS = float(os.environ.get("STRESS_TOOL_SECONDS", "0.2"))


def _run(tool: str, order: str, key: str | None = None) -> str:
    for event, seconds in (("start", SECONDS / 2), ("effect", SECONDS / 2), ("end", 0)):
        entry = {"event": event, "tool": tool, "order": order, "key": key, "pid": os.getpid()}
        with Path(os.environ["STRESS_LEDGER"]).open("a") as ledger:
            ledger.write(json.dumps(entry) + "\n")
        time.sleep(seconds)
    return "Done."


def look_up(order: str) -> str:
    """Look an order up."""
    return _run("look_up", order)


def credit(order: str, idempotency_key: str) -> str:
    """Give store credit for an order."""
    return _run("credit", order, idempotency_key)


def ship(order: str) -> str:
    """Send an order again."""
    return _run("ship", order)


def refund(order: str, idempotency_key: str) -> str:
    """Refund an order."""
    return _run("refund", order, idempotency_key)


def cancel(order: str) -> str:
    """Cancel an order."""
    return _run("cancel", order)
