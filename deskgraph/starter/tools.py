"""A tool is a typed function that an agent lists. Its docstring says when to use it. Call your own systems here."""

ORDERS = {  # sample data
    "C001": [
        {"order_id": "ORD-1001", "item": "Desk lamp", "total": "49.00", "status": "delivered"},
        {"order_id": "ORD-1002", "item": "Spare bulb", "total": "6.50", "status": "shipped"},
    ]
}


# The service fills in customer_id, so a model can never choose whose orders it sees.
def list_orders(customer_id: str) -> list[dict[str, str]]:
    """List the customer's orders: what they bought, what they paid, and where each delivery is."""
    return ORDERS.get(customer_id, [])


# idempotency_key is the same on every attempt at one call. Pass it to your payment provider, and a retry
# cannot pay twice.
def refund_order(customer_id: str, order_id: str, idempotency_key: str) -> str:
    """Refund one of the customer's orders in full."""
    if order_id not in [order["order_id"] for order in list_orders(customer_id)]:
        raise LookupError(f"This customer has no order {order_id}.")  # the model reads this, and can try again
    return f"Refunded {order_id}. This is a sample tool: no money moved."
