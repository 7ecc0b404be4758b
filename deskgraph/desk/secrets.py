"""The addresses and secrets in a desk's files. A secret is written `${NAME}`, and read from the environment."""

from typing import Annotated

from pydantic import AfterValidator

from deskgraph.core import env
from deskgraph.core.errors import BadInput


def read_secret(setting: str, source: env.Source) -> str:
    """Expand a setting whose value will go into a header or an address. Raises `BadInput`."""
    for name, value in env.referenced_variables(setting, source).items():
        if not (value.isascii() and value.isprintable()):
            raise BadInput(f"{name} holds a character that no secret has. Paste it again, without curly quotes.")
    return env.expand(setting, source)


def read_address(setting: str, source: env.Source) -> str:
    """Expand a setting that must be a web address. Raises `BadInput`."""
    url = read_secret(setting, source)
    if not _is_address(url):
        raise BadInput(f"{env.named(source)}: {setting} must be an address such as https://example.com/path.")
    return url


def _is_address(url: str) -> bool:
    return url.isprintable() and " " not in url and env.is_web_address(url)


def _check_address(setting: str) -> str:
    if not (env.REFERENCE.search(setting) or _is_address(setting.strip())):
        raise ValueError('it must be an address such as "https://example.com/path", or a variable: "${CRM_URL}".')
    return setting.strip()


def _check_reference(setting: str) -> str:
    if not env.REFERENCE.fullmatch(setting.strip()):
        # The error does not quote the setting, which may be the secret itself.
        raise ValueError('a secret does not belong in this file. Name its variable, as in "${CRM_SECRET}".')
    return setting.strip()


Address = Annotated[str, AfterValidator(_check_address)]
Secret = Annotated[str, AfterValidator(_check_reference)]
