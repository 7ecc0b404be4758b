"""Tells this machine from others, by a host's name or address."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """Say whether a name or an address is this machine's own."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
