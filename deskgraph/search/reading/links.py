"""Keeps the links that work from a chat, and removes pictures."""

import re

from deskgraph.search.reading.icons import icon_text

# This matches the "(address)" of a link or an image. The address may have brackets of its own.
_TARGET = r"\(((?:[^()\n]|\([^()\n]*+\)){0,2000}+)\)"
LINK = re.compile(rf"\[([^\[\]]*+)\]{_TARGET}")
_IMAGE = re.compile(f"!{LINK.pattern}")
# This matches a line that gives a link's address by name. Authors also hide comments in these.
_DEFINITION = re.compile(r"""^[ \t]*+\[([^\[\]\n^]++)\]: *+<?([^\s>]*+)>?(?: ++["'(][^\n]*["')])? *+$""", re.MULTILINE)
_BY_NAME = re.compile(r"(?a)(?<![\w\]])\[([^\[\]]++)\](?:\[([^\[\]\n]*+)\])?(?!\()")


def links_for_chat(markdown: str) -> str:
    """Keep each link with a full address. One between articles leads nowhere from a chat, so only its words stay."""
    lines = [_IMAGE.sub(_icon if "|" in line else "", line) for line in _written_out(markdown).split("\n")]
    return LINK.sub(_link_or_words, "\n".join(lines))


def _written_out(markdown: str) -> str:
    """Write the address into each link that only names it. If only the site knows that name, keep the words."""
    addresses = {name.lower(): address for name, address in _DEFINITION.findall(markdown)}

    def with_address(link: re.Match[str]) -> str:
        address = addresses.get(" ".join((link[2] or link[1]).lower().split()))
        if address is None:
            return link[0] if link[2] is None else link[1]
        return f"[{link[1]}]({address[:2000]})"

    return _BY_NAME.sub(with_address, _DEFINITION.sub("", markdown))


def _icon(image: re.Match[str]) -> str:
    """Write a picture in a table as text."""
    return icon_text("img", {"alt": image[1], "src": image[2]})


def _link_or_words(link: re.Match[str]) -> str:
    label, address = link.groups()
    is_full = label.strip() and address.startswith(("https://", "http://", "mailto:"))
    return link[0] if is_full else label
