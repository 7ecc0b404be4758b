"""Sample data, in place of a shop's own systems."""


def track_order(order_id: str) -> dict[str, str]:
    """Say where an order is."""
    return {"order": order_id, "status": "with the courier", "expected": "Thursday"}


def list_free_slots() -> list[str]:
    """List the workshop's free times for a repair."""
    return ["Friday 10:00", "Saturday 14:30"]
