"""The base of the channels that deliver each parcel as one HTTP POST."""

import asyncio
import json
import logging
from abc import abstractmethod
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from deskgraph.checkpoints.outbox import Parcel
from deskgraph.service.channel import Channel, Failure

if TYPE_CHECKING:
    import httpx2

# The client logs each address that it posts to, and a Slack address is a secret.
_is_delivering = ContextVar("is_delivering", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _is_delivering.get())


@dataclass(frozen=True)
class Post:
    """Where one attempt goes, and with which headers. Both may hold secrets."""

    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)


class PostingChannel(Channel):
    """A channel whose payloads are the JSON bodies of its requests."""

    # The statuses by which the other service says that it will never take a parcel.
    refusals: tuple[int, ...] = ()
    # A parcel that has files is sent as a form, with them under this name.
    files_field = "files"

    @abstractmethod
    def post_for(self, parcel: Parcel) -> Post:
        """Return the address and headers for one attempt. Secrets are added here, so the database holds none."""

    async def deliver(self, parcel: Parcel) -> Failure | None:
        _is_delivering.set(True)
        post = self.post_for(parcel)
        try:
            response = await self._client.send(self._request(post, parcel), stream=True)
        except Exception as error:
            return Failure(type(error).__name__)  # The error's text may quote the address.
        await _discard_body(response)
        if response.is_success:
            return None
        retry_after = response.headers.get("retry-after", "")[:9]
        return Failure(
            f"HTTP {response.status_code}",
            is_refusal=response.status_code in self.refusals,
            retry_after=int(retry_after) if retry_after.isdecimal() else 0,
        )

    async def close(self) -> None:
        client = vars(self).pop("_client", None)
        if client:
            await client.aclose()

    def _request(self, post: Post, parcel: Parcel) -> "httpx2.Request":
        if not parcel.files:
            headers = {"Content-Type": "application/json", **post.headers}
            return self._client.build_request("POST", post.url, headers=headers, content=parcel.payload)
        files = [(self.files_field, (file.name, file.data, file.type)) for file in parcel.files]
        fields = json.loads(parcel.payload)
        return self._client.build_request("POST", post.url, headers=post.headers, data=fields, files=files)

    @cached_property
    def _client(self) -> "httpx2.AsyncClient":
        import httpx2  # A desk with no chat model and no channel never needs it.

        return httpx2.AsyncClient(headers={"User-Agent": "deskgraph"}, timeout=None)


async def _discard_body(response: "httpx2.Response") -> None:
    """Read a response's body for a moment, so that the connection can be used again. The status has decided."""
    try:
        with suppress(Exception):
            async with asyncio.timeout(1):
                async for _ in response.aiter_raw():
                    pass
    finally:
        await response.aclose()
