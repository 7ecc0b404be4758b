"""Cuts what a mail quotes, and its signature. When in doubt it keeps the words, since a lost question is the worse."""

import re

import quotequail
from mailparser_reply.parser import EmailMessage as SignedText

# Both libraries slow down sharply on long input. A quotation starts early, and a signature is short.
_LINES_SEARCHED = 400
_SIGNATURE_LINES = 12
_SIGNATURE_LINE_CHARS = 120
# The library's Danish and Swedish closings also match ordinary words, such as "Take" and a path.
_SIGNATURE_LANGUAGES = ("en", "de", "cs", "es", "fr", "it", "ko", "nl", "pl", "zh")


def without_quotation(text: str) -> str:
    """Cut the earlier mail that a reply quotes. Whatever is written between or under the quoted lines stays."""
    lines = text.split("\n")
    parts = quotequail.unwrap("\n".join(lines[:_LINES_SEARCHED]))
    if parts:
        lines = f"{parts.get('text_top', '')}\n\n{parts.get('text_bottom', '')}".split("\n")
    own_lines = [line for line in lines if not line.startswith(">")]
    return "\n".join(own_lines).strip()


def without_signature(text: str) -> str:
    """Cut a text's closing and all that follows it."""
    lines = text.rstrip().split("\n")
    last_lines = [line[:_SIGNATURE_LINE_CHARS] for line in lines[-_SIGNATURE_LINES:]]
    # Each line is tried as the start, since the library also takes "Thank you, but it still fails" for one.
    pattern = SignedText("", list(_SIGNATURE_LANGUAGES), keep_hyphen_lists=True).SIGNATURE_REGEX
    for start in range(max(1, len(lines) - len(last_lines)), len(lines)):
        ending = [line.strip() for line in last_lines[start - len(lines) :]]
        found = pattern.search("\n".join(["text", *ending]))
        if found and not found.string[len("text") : found.start()].strip() and _is_only_a_signature(ending):
            return "\n".join(lines[:start]).rstrip()
    return text.rstrip()


def _is_only_a_signature(lines: list[str]) -> bool:
    """Say whether these lines are a separator, or a bare closing with a name under it, and ask nothing."""
    closing, *rest = [line for line in lines if line] or [""]
    if closing == "--":
        return True
    name = rest[0] if rest else ""
    is_bare = len(closing.split()) <= 5 and len(closing.partition(",")[2].split()) <= 2
    is_name = len(name.split()) <= 4 and not name.endswith((".", "!")) and not name[:1].islower()
    return is_bare and is_name and not any(re.search(r"\?( |$)|？|^P\.?S\b", line) for line in lines)
