"""Makes text safe to store, with no character that a database refuses, and short enough to show."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, Literal

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SHORT_PIECE = re.compile(r".{1,200}\S{0,50}", re.DOTALL)  # It ends where a word does, if it can.
# A path starts with a drive, a variable or a server, and a backslash that escapes nothing. It may hold spaces.
_CODE_OR_PATH = re.compile(
    r"```.*?```|`[^`]{1,500}`"
    r"|(?P<path>(?:\b[A-Za-z]:|%\w{1,40}%|(?<![\w\\:])\\\\[\w.-]{1,80})\\(?!\\)"
    r"(?:(?!\*\*)[^\s`]| (?=[\w() ]{1,30}\\)){0,300})",
    re.DOTALL,
)
_ACRONYMS = re.compile(r"\b(?:id|url|sku|vat|eta|api)\b")


def clean(value: Any) -> Any:
    """Replace NUL and lone surrogates in every text inside a value."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {clean(key): clean(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean(item) for item in value]
    return value


def normalize(text: str, form: Literal["NFKC", "NFKD"] = "NFKC") -> str:
    """Put a text in one of Unicode's normal forms. It goes in pieces, as a heap of accents takes quadratic time."""
    if text.isascii():
        return text
    pieces = (unicodedata.normalize(form, piece) for piece in _SHORT_PIECE.findall(text))
    return "".join(pieces)


def shorten(text: str, limit: int) -> str:
    """Make a text into one line of at most `limit` characters."""
    longest_read = limit * 4  # A huge text is not split whole.
    line = " ".join(text[:longest_read].split())
    is_whole = len(line) <= limit and len(text) <= longest_read
    return line if is_whole else line[: limit - 1] + "…"


def with_paths_escaped(markdown: str) -> str:
    """Escape the Windows paths in Markdown, whose backslashes, stars and underscores would be read as markup."""

    def escaped(found: re.Match[str]) -> str:
        return re.sub(r"[\\*_]", r"\\\g<0>", found["path"]) if found["path"] else found[0]

    return _CODE_OR_PATH.sub(escaped, markdown) if "\\" in markdown else markdown


def spaced(name: str) -> str:
    """Split a name into lower-case words: `invoice_id` and `invoiceId` both become "invoice id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().split())


def label(name: str) -> str:
    """Return a name as the customer sees it: `invoice_id` becomes "invoice ID"."""
    return _ACRONYMS.sub(lambda word: word[0].upper(), spaced(name))


def written_call(tool: str, args: Mapping[str, Any]) -> str:
    """Write a tool call as people read it: `refund(invoice_id="INV-1")`."""
    listed = (f"{name}={json.dumps(args[name], ensure_ascii=False, sort_keys=True)}" for name in sorted(args))
    return f"{tool}({', '.join(listed)})"
