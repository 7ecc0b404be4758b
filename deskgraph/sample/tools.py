"""CloudLedger's tools, over the invented customers in data/.

This is a demo. No money moves and no file is written: a refund is remembered until the process ends.
"""

import csv
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import Field

Record = dict[str, str]


def _read(name: str) -> list[Record]:
    with (Path(__file__).parent / "data" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


_CUSTOMERS = {customer["customer_id"]: customer for customer in _read("customers.csv")}
_INVOICES = _read("invoices.csv")
_LARGEST_UNAPPROVED_REFUND = 100
_refunds: dict[str, str] = {}  # the idempotency key that refunded each invoice


def find_customer(email: str) -> Record:
    """Find a customer by the e-mail address of their account."""
    for customer in _CUSTOMERS.values():
        if customer["email"] == email.strip().lower():
            return _only(customer, "customer_id", "company", "email")
    raise LookupError(f"No customer has the e-mail address {email}.")


def get_subscription(customer_id: str) -> Record:
    """Show the customer's subscription: their current plan, seats, price, status and renewal date.

    查询客户当前的订阅：套餐、席位、价格、状态、续费和到期日期。
    """
    return _only(_customer(customer_id), "plan", "seats", "billed", "price", "currency", "status", "renews_on")


def list_invoices(
    customer_id: str, month: Annotated[int | None, Field(ge=1, le=12, description="Only this month.")] = None
) -> list[Record]:
    """List the customer's invoices, newest first: what they were charged or billed, when, and which payments were paid.

    查询客户的账单和扣款记录：扣了几次钱、扣费金额、付款状态。
    """
    invoices = [one for one in _invoices_of(customer_id) if month in (None, int(one["date"][5:7]))]
    return sorted(invoices, key=lambda invoice: invoice["date"], reverse=True)


def refund_invoice(customer_id: str, invoice_id: str, idempotency_key: str) -> Record:
    """Refund one of the customer's paid invoices in full, to the card that paid it.

    为客户的一张已付账单办理全额退款。
    """
    invoice = _invoice(customer_id, invoice_id)
    # A real tool passes the key to its payment provider, which then treats a second attempt as the first.
    if _refunds.setdefault(invoice["invoice_id"], idempotency_key) != idempotency_key:
        raise ValueError(f"{invoice['invoice_id']} has been refunded already.")
    outcome = {"status": "refunded", "arrives_in": "5 to 10 business days", "note": "This is a demo: no money moved."}
    return _only(invoice, "invoice_id", "amount", "currency") | outcome


def may_refund(customer_id: str, invoice_id: str) -> str:
    """Refuse a refund that the records rule out, or else say what it will do. No model can get past this."""
    invoice = _invoice(customer_id, invoice_id)
    if invoice["status"] != "paid":
        raise ValueError(f"{invoice['invoice_id']} cannot be refunded, as its status is {invoice['status']}.")
    return f"Refund {invoice['amount']} {invoice['currency']} for {invoice['invoice_id']} to the card that paid it."


def is_large_refund(customer_id: str, invoice_id: str) -> bool:
    """Say whether a refund needs an operator's approval."""
    return Decimal(_invoice(customer_id, invoice_id)["amount"]) > _LARGEST_UNAPPROVED_REFUND


def _invoice(customer_id: str, invoice_id: str) -> Record:
    invoice_id = invoice_id.strip().upper()
    for invoice in _invoices_of(customer_id):
        if invoice["invoice_id"] == invoice_id:
            return invoice
    raise LookupError(f"This account has no invoice {invoice_id}.")


def _customer(customer_id: str) -> Record:
    if (customer := _CUSTOMERS.get(customer_id.strip().upper())) is None:
        raise LookupError(f"There is no customer {customer_id}.")
    return customer


def _invoices_of(customer_id: str) -> list[Record]:
    owner = _customer(customer_id)["customer_id"]
    return [
        _only(invoice, "invoice_id", "date", "description", "amount", "currency")
        | {"status": "refunded" if invoice["invoice_id"] in _refunds else invoice["status"]}
        for invoice in _INVOICES
        if invoice["customer_id"] == owner
    ]


def _only(record: Record, *fields: str) -> Record:
    return {field: record[field] for field in fields}
