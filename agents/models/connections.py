"""HTTP clients for a model's endpoint, a few connections to each.

httpcore looks at every connection in a pool for every request, so a thousand conversations through one pool spend
their time there. Under a light load there is only ever the first client.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from ssl import SSLContext

import httpx2

AT_ONCE = 16


class Connections:
    def __init__(self, headers: dict[str, str]) -> None:
        self._headers = headers
        self._busy: dict[httpx2.AsyncClient, int] = {}

    @cached_property
    def _tls(self) -> SSLContext:
        return httpx2.create_ssl_context()

    @contextmanager
    def client(self) -> Iterator[httpx2.AsyncClient]:
        client = next((client for client, requests in self._busy.items() if requests < AT_ONCE), None)
        client = client or httpx2.AsyncClient(
            headers=self._headers, verify=self._tls, timeout=None, follow_redirects=True
        )
        self._busy[client] = self._busy.get(client, 0) + 1
        try:
            yield client
        finally:
            self._busy[client] -= 1

    async def close(self) -> None:
        for client in list(self._busy):
            await client.aclose()
