"""What a caller with no key may use: requests, uploads, and for an anonymous visitor, text sent to the model.

Each function raises `TooMany`, which undoes its transaction. So a refused request uses nothing up.
"""

import ipaddress
import logging
import math

from deskgraph.checkpoints import journal, rates, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.core.errors import BudgetSpent, TooMany
from deskgraph.core.steps import MessageStep
from deskgraph.desk.settings import Limits, Settings

_PROMPT_CHARS = 2000  # Every turn counts this much for its prompt and tools, so that short messages are not free.
_PICTURE_CHARS = 4000  # A picture costs about as many tokens as this much text.
_SMALLEST_UPLOAD_KIB = 256  # A file counts as at least this much, since its preview and its text take room too.
_STEPS_IN_A_HISTORY = 200
_OTHER_WAYS = 'You can still ask for a person with "human": true, or sign in.'
log = logging.getLogger("deskgraph")


def network_of(address: str) -> str:
    """Return what counts as one address. Anyone on IPv6 has a whole /64 to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def count_request(tx: Tx, address: str, thread_id: str, limits: Limits) -> None:
    """Count a request against its address, and against its thread if it has one."""
    allowances = [("address", network_of(address), limits.address_per_minute)]
    if thread_id:
        allowances.append(("thread", thread_id, limits.token_per_minute))
    for kind, who, allowed in allowances:
        if rates.add(tx, f"{kind} {who}", 1, rates.MINUTE) > allowed:
            raise TooMany(f"More than {allowed} requests in a minute from this {kind}. Wait a minute, then resend.")


def charge_visitor(tx: Tx, address: str, thread_id: str, message: MessageStep, settings: Settings) -> None:
    """Count the characters that a visitor's message will have a model read: the message, and the history before it."""
    history_chars = min(settings.history_chars, journal.recent_chars(tx, thread_id, _STEPS_IN_A_HISTORY))
    chars = _PROMPT_CHARS + history_chars + len(message.text)
    for file in message.attachments:
        chars += _PICTURE_CHARS if file.get("picture") else len(file.get("text", ""))
    visitor = f"visitor {network_of(address)}"
    limits = settings.limits
    rest_of_day = _rest_of_day(tx)

    def is_over(who: str, minutes: int, allowed: int) -> bool:
        # The first message of a period always passes, however low the allowance. One of 0 is no limit.
        return bool(allowed) and rates.add(tx, who, chars, minutes) > max(allowed, chars)

    if is_over(visitor, rates.MINUTE, limits.visitor_chars_per_minute):
        raise TooMany("Too much text has come from this address in a minute. Wait a minute, then resend.")
    if is_over(visitor, rates.DAY, limits.visitor_chars_per_day):
        raise BudgetSpent(f"This address has used up today's allowance for visitors. {_OTHER_WAYS}", rest_of_day)
    if is_over("all visitors", rates.DAY, limits.all_visitors_chars_per_day):
        log.warning("A visitor was refused, because all_visitors_chars_per_day is used up.")
        raise BudgetSpent(f"The desk has used up today's allowance for visitors. {_OTHER_WAYS}", rest_of_day)


def charge_upload(tx: Tx, address: str, thread_id: str, size: int, limits: Limits) -> None:
    """Count a customer's upload against them, and a visitor's against all visitors too."""
    customer_id = threads.get(tx, thread_id).customer_id
    allowances = {f"customer {customer_id}": limits.upload_mib_per_day}
    if customer_id is None:
        allowances = {
            f"visitor {network_of(address)}": limits.upload_mib_per_day,
            "all visitors": limits.all_visitors_upload_mib_per_day,
        }
    kib = max(_SMALLEST_UPLOAD_KIB, math.ceil(size / 1024))
    for who, mib in allowances.items():
        if mib and rates.add(tx, f"uploads of {who}", kib, rates.DAY) > mib * 1024:
            raise BudgetSpent("Today's allowance for files is used up. You can still write.", _rest_of_day(tx))


def _rest_of_day(tx: Tx) -> int:
    return math.ceil(-tx.now % (rates.DAY * 60))
