"""The test desk's tools. Each notes its calls in calls.jsonl, and waits while a file `hold` is beside it."""

import json
import time
from pathlib import Path

HERE = Path(__file__).parent
ORDERS = {"K1": [{"id": "ORD-1001", "total": "49.90"}, {"id": "ORD-1002", "total": "20.00"}], "K2": []}


def _note(tool: str, **args: object) -> None:
    with (HERE / "calls.jsonl").open("a") as file:
        file.write(json.dumps({"tool": tool, **args}) + "\n")
    while (HERE / "hold").exists():
        time.sleep(0.01)


def list_orders(customer_id: str) -> list[dict[str, str]]:
    """List the customer's orders."""
    _note("list_orders", customer_id=customer_id)
    return ORDERS[customer_id]


def list_prices() -> dict[str, float]:
    """List the prices of the kettles."""
    _note("list_prices")
    return {"Small": 49.9, "Large": 79.0}


def refund(customer_id: str, order_id: str, idempotency_key: str) -> str:
    """Refund an order."""
    _note("refund", customer_id=customer_id, order_id=order_id, key=idempotency_key)
    return f"Refunded {order_id}."


def add_credit(amount: float, idempotency_key: str) -> str:
    """Add store credit."""
    _note("add_credit", amount=amount, key=idempotency_key)
    return f"Added {amount:.2f}."


def diagnose(serial: str) -> str:
    """Read a kettle's diagnostics."""
    _note("diagnose", serial=serial)
    if serial == "raises":
        raise ValueError("no such kettle")
    return "fine\n" * 100_000 if serial == "long" else f"{serial} is fine."


def file_bug(title: str) -> str:
    """File a bug for the engineers."""
    _note("file_bug", title=title)
    return "Filed."
