"""The shop's tools and rules, over invented orders that last until the process ends."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import Field

REFUND_LIMIT = Decimal(100)
VOUCHER = Decimal(10)
Money = Annotated[Decimal, Field(gt=0, decimal_places=2)]


@dataclass
class Order:
    order_id: str
    customer_id: str
    item: str
    paid: Decimal
    status: str
    address: str = "4 Mill Lane, Leeds"
    country: str = "GB"
    days_late: int = 0
    refunded: Decimal = Decimal(0)
    has_voucher: bool = False


ORDERS = [
    Order("FP-101", "C1", "Boston fern", Decimal("24.00"), "pending"),
    Order("FP-102", "C1", "Olive tree", Decimal("180.00"), "delivered", days_late=4),
    Order("FP-103", "C1", "Clay pot", Decimal("15.00"), "shipped"),
    Order("FP-201", "C2", "Bonsai", Decimal("95.00"), "pending"),
]


# The tools


def list_orders(customer_id: str) -> list[Order]:
    """List the customer's orders."""
    return [order for order in ORDERS if order.customer_id == customer_id]


def cancel_order(customer_id: str, order_id: str) -> str:
    """Cancel an order that has not been shipped."""
    _own_order(customer_id, order_id).status = "cancelled"
    return f"{order_id} is cancelled."


def change_address(customer_id: str, order_id: str, address: str, country: str) -> str:
    """Send an order that has not been shipped to another address. The country is a code, such as GB."""
    _own_order(customer_id, order_id).address = address
    return f"{order_id} will go to {address}, {country}."


def refund(customer_id: str, order_id: str, amount: Money) -> str:
    """Refund all or a part of a delivered order."""
    _own_order(customer_id, order_id).refunded += amount
    return f"Refunded {amount:.2f} on {order_id}."


def give_voucher(customer_id: str, order_id: str) -> str:
    """Give a voucher for an order that came late."""
    _own_order(customer_id, order_id).has_voucher = True
    return f"A voucher of {VOUCHER:.2f} is on the account."


# The rules. A check raises to refuse a call, and otherwise returns what the customer is asked to confirm.


def may_cancel(customer_id: str, order_id: str) -> str:
    order = _own_order(customer_id, order_id, status="pending")
    return f"Cancel {order_id} ({order.item})."


def may_change_address(customer_id: str, order_id: str, address: str, country: str) -> str:
    order = _own_order(customer_id, order_id, status="pending")
    if country.upper() != order.country:
        raise ValueError("An order cannot be sent to another country.")
    return f"Send {order_id} ({order.item}) to {address!r}, {order.country}."


def may_refund(customer_id: str, order_id: str, amount: Money) -> str:
    order = _own_order(customer_id, order_id, status="delivered")
    left = order.paid - order.refunded
    if amount > left:
        raise ValueError(f"Only {left:.2f} is left to refund on {order_id}.")
    return f"Refund {amount:.2f} on {order_id} ({order.item})."


def is_over_the_limit(customer_id: str, order_id: str, amount: Money) -> bool:
    # The earlier refunds count too, or a large one could be split into small ones.
    return _own_order(customer_id, order_id).refunded + amount > REFUND_LIMIT


def may_give_voucher(customer_id: str, order_id: str) -> str:
    order = _own_order(customer_id, order_id, status="delivered")
    if order.days_late < 3 or order.has_voucher:
        raise ValueError("A voucher is given once, for an order that was three days late or more.")
    return f"Add a voucher of {VOUCHER:.2f} to your account, for the late delivery of {order_id}."


def _own_order(customer_id: str, order_id: str, status: str | None = None) -> Order:
    order = next((order for order in list_orders(customer_id) if order.order_id == order_id), None)
    if order is None:
        raise LookupError(f"This account has no order {order_id}.")
    if status and order.status != status:
        raise ValueError(f"That needs a {status} order, and {order_id} is {order.status}.")
    return order
