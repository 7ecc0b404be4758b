"""Reads a mailed reply to a confirmation. A mail is seldom a bare "yes", and a cut signature must not hide a "no"."""

from dataclasses import replace

from deskgraph.channels.mail.reading import Letter
from deskgraph.channels.mail.signatures import may_begin_signature, without_closing
from deskgraph.core.consent import is_only_yes
from deskgraph.core.steps import MessageStep


def as_answer(letter: Letter, earlier: MessageStep, desks_own_yes: str) -> Letter:
    """Cut a letter down to its yes, if all else in it is a closing or what the customer's earlier mail had too.

    Any other letter is left with every word that is not quoted, so that the agent reads why it is no yes.
    """
    own_words = "\n\n".join(letter.passages)
    usual_lines = set(_lines_of((earlier.envelope or {}).get("whole") or earlier.text))
    lines = _lines_of(own_words)
    if len(lines) > 1 and lines[0] in usual_lines and lines[0].endswith(","):  # It is their greeting.
        lines = lines[1:]
    for start in range(1, len(lines)):
        if may_begin_signature(lines[start]) and usual_lines.issuperset(lines[start:]):
            lines = lines[:start]
            break
    answer = without_closing("\n".join(lines))
    usual_files = {file["size"] for file in earlier.attachments if file.get("picture")}  # Such as a logo.
    has_new_file = any(not file.preview or len(file.data) not in usual_files for file in letter.files)
    if has_new_file or not is_only_yes(answer, desks_own_yes):
        return replace(letter, text=own_words or letter.text)
    return replace(letter, text=answer, files=[])


def _lines_of(text: str) -> list[str]:
    # A mail's plain form names its pictures by ids that differ each time.
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("[cid:")]
