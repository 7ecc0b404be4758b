"""The desk's partners as tools, so that a message to one is recorded, timed and sent once, as any write is."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import httpx2
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH, TransportProtocol
from a2a.utils.errors import A2AError

from deskgraph.core import env
from deskgraph.core.errors import BadInput
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import Desk, Partner
from deskgraph.desk.secrets import read_address, read_secret
from deskgraph.tools.a2a.exchange import exchange
from deskgraph.tools.lost_answers import is_answer_lost
from deskgraph.tools.tool import CallContext, OutcomeUnknown, Output, Tool, ToolError
from deskgraph.tools.toolset import Toolset

CARD_SECONDS = 10
MAX_ANSWER_MB = 4
_BINDINGS: list[str] = [TransportProtocol.JSONRPC, TransportProtocol.HTTP_JSON]


class PartnerToolset(Toolset):
    """A tool for each partner. No model is offered these: the partner's own node, or a consultation, runs them."""

    def __init__(self, desk: Desk) -> None:
        self._partners = {name: agent.partner for name, agent in desk.partners.items() if agent.partner}
        tools = [Tool(name, "", {}, partial(self._send, each), writes=True) for name, each in self._partners.items()]
        super().__init__(desk.settings, tools)

    async def open(self, *, strict: bool) -> None:
        """Raise `BadInput` if an address or a key is not set. With `strict`, also if a partner's card is of no use."""
        for partner in self._partners.values():
            _address_and_key(partner)
            if strict:
                try:
                    async with self._client(partner):
                        pass
                except ToolError as error:
                    raise BadInput(f"{partner.path}: {error}") from None

    async def _send(self, partner: Partner, args: Json, context: CallContext) -> Output:
        async with self._client(partner) as client:
            try:
                answer = await exchange(client, context.idempotency_key, args["texts"], args["place"])
            except Exception as error:
                kind = OutcomeUnknown if is_answer_lost(error) or _is_unreadable_answer(error) else ToolError
                raise kind(_explain(error, partner)) from None
        return replace(answer, text=env.hide(answer.text, env.referenced_variables(partner.key, partner.path)))

    @asynccontextmanager
    async def _client(self, partner: Partner) -> AsyncIterator[Client]:
        """Read the partner's card, and give a client for the address in it. Raises `ToolError`."""
        url, key = _address_and_key(partner)
        headers = {"User-Agent": "deskgraph", **({"Authorization": f"Bearer {key}"} if key else {})}
        async with _BoundedClient(headers=headers, timeout=None, verify=await asyncio.to_thread(_tls)) as http:
            # The card has a time limit of its own, since a partner that is stuck here has surely been sent nothing.
            seconds = min(CARD_SECONDS, self._settings.tool_timeout / 2)
            card_path = "" if url.endswith(".json") else AGENT_CARD_WELL_KNOWN_PATH
            try:
                card = await A2ACardResolver(http, url, card_path).get_agent_card(http_kwargs={"timeout": seconds})
            except A2AError as error:
                raise ToolError(f"Its card cannot be read. {_explain(error, partner)}") from None

            # A card must not send the key, or a customer's words, to a host that the desk has never named.
            offered = [each for each in card.supported_interfaces if each.protocol_binding in _BINDINGS]
            usable = [each for each in offered if _origin(each.url) == _origin(url)]
            if not usable:
                named = f"only {shorten(offered[0].url, 200)}, on another host" if offered else "no address for HTTP"
                raise ToolError(f'Its card names {named}. "a2a" must have the same scheme, host and port as that.')
            card.ClearField("supported_interfaces")
            card.supported_interfaces.extend(usable)
            config = ClientConfig(streaming=False, httpx_client=http, supported_protocol_bindings=_BINDINGS)
            yield ClientFactory(config).create(card)


class _BoundedClient(httpx2.AsyncClient):
    """Gives up on an answer that is too long. The SDK would read all of it into memory."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["stream"] = True
        body = bytearray()
        async with aclosing(await super().send(request, **options)) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_ANSWER_MB * 1_000_000:
                    raise httpx2.DecodingError(f"The answer has more than {MAX_ANSWER_MB} MB.", request=request)
        return httpx2.Response(response.status_code, content=bytes(body), request=request)


def _is_unreadable_answer(error: Exception) -> bool:
    """Say whether the partner took the message, and answered with something that is not A2A."""
    is_garbled = isinstance(error.__cause__, ValueError | httpx2.DecodingError)
    return is_garbled or not isinstance(error, A2AError | ToolError)


def _address_and_key(partner: Partner) -> tuple[str, str]:
    return read_address(partner.url, partner.path), read_secret(partner.key, partner.path)


def _origin(url: str) -> tuple[str, str, int | None] | None:
    if not (url.isprintable() and env.is_web_address(url)):
        return None
    parsed = httpx2.URL(url)
    return parsed.scheme, parsed.host, parsed.port


def _explain(error: Exception, partner: Partner) -> str:
    """Write an error for the journal. The partner's own words may be in it, and those may quote the key."""
    text = str(error).partition("\nFor more information")[0] or type(error).__name__
    return shorten(env.hide(text, env.referenced_variables(partner.url + partner.key, partner.path)), 500)


@cache
def _tls() -> ssl.SSLContext:
    """Read the certificate authorities, which is slow."""
    return httpx2.create_ssl_context()
