"""Cuts a mail's signature, and never a sentence that may be meant for us."""

import re

from mailparser_reply.parser import EmailMessage as SignedText

SEPARATOR = "-- "  # Mail programs put this line above a signature of their own accord.
# The library slows down sharply on long input, and a signature is short.
_SIGNATURE_LINES = 12
_SIGNATURE_LINE_CHARS = 120
# The library's Danish and Swedish closings also match ordinary words, such as "Take" and a path.
_LANGUAGES = ("en", "de", "cs", "es", "fr", "it", "ko", "nl", "pl", "zh")
_DEVICE = re.compile(r"\b(iPhone|iPad|Android|Galaxy|Outlook)\b")
_ASKS_OR_ADDS = re.compile(r"\?( |$)|[？。！]|^(p\.?s|edit)\b", re.IGNORECASE)


def without_signature(text: str) -> str:
    """Cut all that is under a mail program's separator, and then a closing with its name."""
    return without_closing(text.partition(f"\n{SEPARATOR}\n")[0])


def without_closing(text: str) -> str:
    """Cut a closing such as "Best regards", if only a name and its particulars follow."""
    lines = text.rstrip().split("\n")
    pattern = SignedText("", list(_LANGUAGES), keep_hyphen_lists=True).SIGNATURE_REGEX
    # Each line is tried as the start, since the library also takes "Thank you, but it still fails" for one.
    for start in range(max(1, len(lines) - _SIGNATURE_LINES), len(lines)):
        ending = [line.strip()[:_SIGNATURE_LINE_CHARS] for line in lines[start:]]
        found = pattern.search("\n".join(["text", *ending]))
        if found and not found.string[len("text") : found.start()].strip() and _is_only_a_signature(ending):
            return "\n".join(lines[:start]).rstrip()
    return text.rstrip()


def may_begin_signature(line: str) -> bool:
    """Say whether a line is a name, a closing, a separator or a phone's own line, and not a sentence."""
    return not _is_sentence(line) or _DEVICE.search(line) is not None


def _is_only_a_signature(lines: list[str]) -> bool:
    closing, *rest = [line for line in lines if line] or [""]
    is_bare = len(closing.split()) <= 5 and len(closing.partition(",")[2].split()) <= 2
    name = rest[0] if rest else ""
    is_name = len(name.split()) <= 4 and not name.endswith((".", "!", ":")) and not name[:1].islower()
    return is_bare and is_name and not _ASKS_OR_ADDS.search(closing) and not any(map(_is_sentence, rest))


def _is_sentence(line: str) -> bool:
    """Tell a sentence from a name, a title or an address, most of whose words have capitals."""
    words = [word for word in (token.strip(".,:;!") for token in line.split()) if word.isalpha()]
    is_mostly_small = len(words) > 1 and 2 * sum(word.islower() for word in words) >= len(words)
    return is_mostly_small or _ASKS_OR_ADDS.search(line) is not None
