"""Spreads the requests to a model's endpoint over several HTTP clients, with a few connections to each.

httpcore looks at every connection in a pool for every request, so a thousand conversations through one pool would
spend their time there. Under a light load there is only ever the first client.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from ssl import SSLContext

import httpx2

REQUESTS_PER_CLIENT = 16


class Connections:
    """The HTTP clients of one endpoint. Another is made whenever all of them are full."""

    def __init__(self, headers: dict[str, str]) -> None:
        self._headers = headers
        self._clients_by_loop: dict[asyncio.AbstractEventLoop, dict[httpx2.AsyncClient, int]] = {}

    @contextmanager
    def client(self) -> Iterator[httpx2.AsyncClient]:
        """Lend a client for one request."""
        open_requests = self._open_requests
        client = self._client_with_room()
        open_requests[client] = open_requests.get(client, 0) + 1
        try:
            yield client
        finally:
            open_requests[client] -= 1

    async def close(self) -> None:
        """Close every client."""
        for client in list(self._open_requests):
            await client.aclose()

    @property
    def _open_requests(self) -> dict[httpx2.AsyncClient, int]:
        """Count the open requests of each client. A client works only on the event loop that first used it."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients_by_loop:
            living = {other: clients for other, clients in self._clients_by_loop.items() if not other.is_closed()}
            self._clients_by_loop = living | {loop: {}}
        return self._clients_by_loop[loop]

    def _client_with_room(self) -> httpx2.AsyncClient:
        """Return the first client that is not full, or else a new one."""
        for client, requests in self._open_requests.items():
            if requests < REQUESTS_PER_CLIENT:
                return client
        return httpx2.AsyncClient(headers=self._headers, verify=self._tls, timeout=None, follow_redirects=True)

    @cached_property
    def _tls(self) -> SSLContext:
        return httpx2.create_ssl_context()
