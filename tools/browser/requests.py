"""A request that Chromium has paused, and the three things that can become of it."""

import base64

from playwright.async_api import APIResponse, CDPSession

from deskgraph.core.vocabulary import Json

# These are not passed on to the page, because Playwright has unpacked the body and stored the cookies already.
_HANDLED_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "set-cookie")


class PausedRequest:
    """A request that waits in Chromium until it is let go, stopped or answered."""

    def __init__(self, session: CDPSession, event: Json) -> None:
        self._session = session
        self._id = event["requestId"]
        request = event["request"]
        self.url: str = request["url"]
        self.method: str = request["method"]
        self.headers: dict[str, str] = {name.lower(): value for name, value in request["headers"].items()}
        body_parts = request.get("postDataEntries", [])
        self.body = b"".join(base64.b64decode(part.get("bytes", "")) for part in body_parts)
        self.frame_id: str = event.get("frameId", "")
        self.is_page: bool = event["resourceType"] == "Document"
        # A page or a script's own request is deliberate. A beacon or a report is not.
        self.is_deliberate: bool = event["resourceType"] in ("Document", "XHR", "Fetch")

    @property
    def only_reads(self) -> bool:
        """Say whether this is a GET, a HEAD or a CORS preflight."""
        is_preflight = self.method == "OPTIONS" and "access-control-request-method" in self.headers
        return self.method in ("GET", "HEAD") or is_preflight

    async def let_go(self) -> None:
        """Let Chromium send the request."""
        await self._session.send("Fetch.continueRequest", {"requestId": self._id})

    async def stop(self) -> None:
        """Fail the request without sending it."""
        # "Aborted" leaves the page as it is. Any other reason would put an error page in its place.
        await self._session.send("Fetch.failRequest", {"requestId": self._id, "errorReason": "Aborted"})

    async def answer(self, response: APIResponse) -> None:
        """Give the page a response that was fetched outside Chromium."""
        headers = [header for header in response.headers_array if header["name"].lower() not in _HANDLED_HEADERS]
        body = await response.body()
        fulfilment = {
            "requestId": self._id,
            "body": base64.b64encode(body).decode(),
            "responseCode": response.status,
            "responsePhrase": "-",
            "responseHeaders": headers,
        }
        await self._session.send("Fetch.fulfillRequest", fulfilment)
