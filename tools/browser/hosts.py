"""The hosts that the browser may reach, as a test of an address and as rules for Chromium's network stack."""

from collections.abc import Iterable
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443}


class Hosts:
    def __init__(self, listed: Iterable[str]) -> None:
        self.listed = tuple(listed)
        self._origins: list[tuple[str, str, int]] = []
        for entry in self.listed:
            host, _, port = entry.rpartition(":")
            host, port = (host, port) if port.isdigit() else (entry, "")
            self._origins += [(scheme, host, int(port or usual)) for scheme, usual in _PORTS.items()]

    def allow(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            host, port = parts.hostname or "", _PORTS.get(parts.scheme) if parts.port is None else parts.port
        except ValueError:
            return False
        if "\\" in parts.netloc:  # a browser ends the host there, and Python does not
            return False
        return any(
            (scheme, number) == (parts.scheme, port)
            and (host.endswith(name[1:]) if name.startswith("*.") else host == name.strip("[]"))
            for scheme, name, number in self._origins
        )

    def refusal(self, url: str) -> str:
        return f"{url[:200]} is not allowed. The browser opens only http and https pages on: {', '.join(self.listed)}."

    @property
    def bypass_rules(self) -> str:
        """The first cancels Chromium's own exception for this machine. As each names a scheme, none fits ws://."""
        return ";".join(["<-loopback>", *(f"{scheme}://{host}:{port}" for scheme, host, port in self._origins)])
