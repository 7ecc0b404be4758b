"""The engine's fixed lines, in the customer's language and with the desk's own wording in their place."""

import re

from deskgraph.desk.phrases import SLOT, PhraseTable, packaged_phrases

CHINESE = "zh"


class Phrases:
    def __init__(self, desk_name: str, overrides: PhraseTable, *, chinese: bool) -> None:
        self._desk_name = desk_name
        self._languages = [
            packaged_phrases() | dict(overrides),
            packaged_phrases()[CHINESE] | overrides.get(CHINESE, {}),
        ]
        self._lines = self._languages[chinese]

    def say(self, key: str, **slots: object) -> str:
        filled = {"desk": self._desk_name, **slots}
        return SLOT.sub(lambda slot: str(filled[slot[1]]), self._lines[key])

    def spellings(self, key: str) -> list[str]:
        """The line in each language."""
        return [lines[key] for lines in self._languages]

    def said(self, key: str, text: str) -> re.Match[str] | None:
        """The line in `text`, in any language, with its slots as named groups. The engine has no other memory."""
        for line in self.spellings(key):
            pieces, pattern = SLOT.split(line.replace("{desk}", self._desk_name)), ""
            for words, slot in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
                pattern += re.escape(words)
                if slot:
                    pattern += f"(?P={slot})" if f"(?P<{slot}>" in pattern else f"(?P<{slot}>.{{1,300}}?)"
            if found := re.search(rf"(?<!\S){pattern}(?!\S)", text):
                return found
        return None
