"""Fills a server's settings from the environment, and keeps those values out of all that comes back."""

import logging

from deskgraph.core import env

_MIN_SECRET_CHARS = 8  # A shorter value, such as a region or a port, turns up by chance in honest results.
_LOGGERS = ("httpx2", "client", "mcp.client.stdio", "mcp.client.streamable_http", "mcp.shared.jsonrpc_dispatcher")


class Secrets(logging.Filter):
    """The values that one server's settings take from the environment. It hides them in text and in logs."""

    def __init__(self, server: str) -> None:
        super().__init__()
        self._server = server
        self._variables: dict[str, str] = {}

    def fill(self, setting: str) -> str:
        """Expand each `${NAME}` in a setting, and remember its value so that it can be hidden."""
        table = f"mcp.{self._server}"
        for name, value in env.referenced_variables(setting, table).items():
            if len(value) >= _MIN_SECRET_CHARS:
                self._variables[name] = value
        return env.expand(setting, table)

    def hide(self, text: str) -> str:
        """Replace each secret in the text with its `${NAME}`."""
        return env.hide(text, self._variables)

    def guard_logs(self) -> None:
        """Start filtering the logs of the SDK and its HTTP client. They log addresses, and what they cannot parse."""
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self)

    def release_logs(self) -> None:
        """Stop filtering the logs."""
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        """Hide the secrets in a log record, and drop its traceback. The record itself is always kept."""
        record.msg = self.hide(record.getMessage())
        record.args = ()
        record.exc_info = None
        return True
