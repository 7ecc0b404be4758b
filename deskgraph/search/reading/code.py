"""Keeps the code in an article as it was written, while the text around it is changed."""

import re
import textwrap
from collections.abc import Callable

_CODE = re.compile(
    # A fenced block, which may never be closed. Its indentation is not part of the match's second group.
    r"^([ \t]*+)((?:>[ \t]*+)*+(`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ \t>]*+\3[`~]*+[ \t]*+$|\Z))"
    r"|``(?:[^`\n]|`(?!`))++``|`[^`\n]++`",  # Code within a line.
    re.DOTALL | re.MULTILINE,
)
# A text file holds no NUL, so nothing else looks like this. Group 1 is its indentation, if it starts a line.
_PLACEHOLDER = re.compile(r"(^[ \t]*+)?\0(\d+)\0", re.MULTILINE)


def outside_code(text: str, change: Callable[[str], str]) -> str:
    """Apply a change to all of a text but its code. A block of code follows any change to its indentation."""
    pieces: list[str] = []

    def set_aside(code: re.Match[str]) -> str:
        indent = code[1] or ""
        pieces.append(code[0].removeprefix(indent).replace(f"\n{indent}", "\n"))
        return f"{indent}\0{len(pieces) - 1}\0"

    def put_back(placeholder: re.Match[str]) -> str:
        return textwrap.indent(pieces[int(placeholder[2])], placeholder[1] or "")

    return _PLACEHOLDER.sub(put_back, change(_CODE.sub(set_aside, text.replace("\0", ""))))
