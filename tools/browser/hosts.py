"""The hosts that the browser may reach, as a test of an address and as rules for Chromium's network stack."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class _AllowedOrigin:
    scheme: str
    host: str  # It may begin with `*.`, and an IPv6 address is in brackets.
    port: int

    def matches(self, scheme: str, host: str, port: int | None) -> bool:
        if scheme != self.scheme or port != self.port:
            return False
        if self.host.startswith("*."):
            return host.endswith(self.host.removeprefix("*"))
        return host == self.host.strip("[]")


class Hosts:
    """The `hosts` setting, whose entries look like `shop.example`, `*.help.example` or `[::1]:81`."""

    def __init__(self, listed: Iterable[str]) -> None:
        self.listed = tuple(listed)
        self._origins = [origin for entry in self.listed for origin in _origins_of(entry)]

    def allow(self, url: str) -> bool:
        """Say whether the browser may reach this address."""
        try:
            parts = urlsplit(url)
            host = parts.hostname or ""
            port = _USUAL_PORTS.get(parts.scheme) if parts.port is None else parts.port
        except ValueError:
            return False
        if "\\" in parts.netloc:  # A browser ends the host at a backslash, and Python does not.
            return False
        return any(origin.matches(parts.scheme, host, port) for origin in self._origins)

    def refusal(self, url: str) -> str:
        """Write what a model is told about an address that is not allowed."""
        return f"{url[:200]} is not allowed. The browser opens only http and https pages on: {', '.join(self.listed)}."

    @property
    def bypass_rules(self) -> str:
        """Return the rules by which Chromium skips the refusing proxy for these hosts alone."""
        # Each rule names a scheme, so none of them fits ws://.
        rules = [f"{origin.scheme}://{origin.host}:{origin.port}" for origin in self._origins]
        # The first rule cancels Chromium's own exception for this machine.
        return ";".join(["<-loopback>", *rules])


def _origins_of(entry: str) -> list[_AllowedOrigin]:
    """Return an entry's http and https origins, on the port that it names or else on their usual ones."""
    host, _, port = entry.rpartition(":")
    if port.isdigit():
        return [_AllowedOrigin(scheme, host, int(port)) for scheme in _USUAL_PORTS]
    return [_AllowedOrigin(scheme, entry, usual_port) for scheme, usual_port in _USUAL_PORTS.items()]
