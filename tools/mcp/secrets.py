"""Fills a server's settings from the environment, and keeps those values out of all that comes back."""

import json
import logging
from urllib.parse import quote

from deskgraph.core import env

_SHORTEST = 8  # a shorter value, such as a region or a port, turns up by chance in honest results
_LOGGERS = ("httpx2", "client", "mcp.client.stdio", "mcp.client.streamable_http", "mcp.shared.jsonrpc_dispatcher")


class Secrets(logging.Filter):
    def __init__(self, server: str) -> None:
        super().__init__()
        self._server = server
        self._references: dict[str, str] = {}  # by each spelling of a value

    def fill(self, setting: str) -> str:
        """Expand each `${NAME}` in a setting, and remember its value so that it can be hidden."""
        table = f"mcp.{self._server}"
        for name, value in env.referenced_variables(setting, table).items():
            if len(value) >= _SHORTEST:
                spellings = (value, json.dumps(value)[1:-1], quote(value), quote(value, safe=""))
                self._references |= dict.fromkeys(spellings, f"${{{name}}}")
        return env.expand(setting, table)

    def hide(self, text: str) -> str:
        for value in sorted(self._references, key=len, reverse=True):
            text = text.replace(value, self._references[value])
        return text

    def guard_logs(self) -> None:
        """The SDK and its HTTP client log addresses, and whatever they cannot parse."""
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self)

    def release_logs(self) -> None:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args, record.exc_info = self.hide(record.getMessage()), (), None
        return True
