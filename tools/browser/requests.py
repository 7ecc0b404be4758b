"""A request that Chromium has paused, and the three things that can become of it."""

import base64

from playwright.async_api import APIResponse, CDPSession

from deskgraph.core.vocabulary import Json

# Playwright has unpacked the body and stored the cookies already.
_SPENT_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "set-cookie")


class Paused:
    def __init__(self, session: CDPSession, event: Json) -> None:
        self._session, self._id, request = session, event["requestId"], event["request"]
        self.url: str = request["url"]
        self.method: str = request["method"]
        self.headers: dict[str, str] = {name.lower(): value for name, value in request["headers"].items()}
        self.body = b"".join(base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", []))
        self.frame: str = event.get("frameId", "")
        self.is_page: bool = event["resourceType"] == "Document"
        self.is_deliberate: bool = event["resourceType"] in ("Document", "XHR", "Fetch")  # not a beacon or a report

    @property
    def only_reads(self) -> bool:
        is_preflight = self.method == "OPTIONS" and "access-control-request-method" in self.headers
        return self.method in ("GET", "HEAD") or is_preflight

    async def let_go(self) -> None:
        await self._session.send("Fetch.continueRequest", {"requestId": self._id})

    async def stop(self) -> None:
        """As "aborted", which leaves the page as it is; any other reason would put an error page in its place."""
        await self._session.send("Fetch.failRequest", {"requestId": self._id, "errorReason": "Aborted"})

    async def answer(self, response: APIResponse) -> None:
        headers = [header for header in response.headers_array if header["name"].lower() not in _SPENT_HEADERS]
        reply = {"responseCode": response.status, "responsePhrase": "-", "responseHeaders": headers}
        body = base64.b64encode(await response.body()).decode()
        await self._session.send("Fetch.fulfillRequest", {"requestId": self._id, "body": body, **reply})
