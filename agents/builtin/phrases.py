"""Gives the engine its fixed lines, in the customer's language and with any rewording that the desk has made."""

import re

from deskgraph.desk.phrases import SLOT, PhraseTable, packaged_phrases

CHINESE = "zh"


class Phrases:
    """Says the fixed lines, and recognises them in earlier messages."""

    def __init__(self, desk_name: str, overrides: PhraseTable, *, chinese: bool) -> None:
        self._desk_name = desk_name
        english_lines = packaged_phrases() | dict(overrides)
        chinese_lines = packaged_phrases()[CHINESE] | overrides.get(CHINESE, {})
        self._languages = [english_lines, chinese_lines]
        self._lines = chinese_lines if chinese else english_lines

    def say(self, key: str, **slots: object) -> str:
        """Return a line in the customer's language, with its slots filled."""
        values = {"desk": self._desk_name, **slots}
        return SLOT.sub(lambda slot: str(values[slot[1]]), self._lines[key])

    def spellings(self, key: str) -> list[str]:
        """Return a line in each language, with its slots unfilled."""
        return [lines[key] for lines in self._languages]

    def said(self, key: str, text: str) -> re.Match[str] | None:
        """Find a line, in any language, in an earlier reply or report. The match has a named group for each slot.

        A stored thread holds only the text of a reply, so this is how the engine remembers what it said.
        """
        for line in self.spellings(key):
            found = re.search(self._pattern(line), text)
            if found:
                return found
        return None

    def _pattern(self, line: str) -> str:
        """Build a pattern for a line with anything in its slots, and with white space or nothing on either side."""
        pieces = SLOT.split(line.replace("{desk}", self._desk_name))
        fixed_words = pieces[::2]
        slots = pieces[1::2]
        pattern = re.escape(fixed_words[0])
        for slot, words_after in zip(slots, fixed_words[1:], strict=True):
            if f"(?P<{slot}>" in pattern:
                pattern += f"(?P={slot})"  # A slot that comes twice has the same value both times.
            else:
                pattern += f"(?P<{slot}>.{{1,300}}?)"
            pattern += re.escape(words_after)
        return rf"(?<!\S){pattern}(?!\S)"
