"""Words the desk's notices for the customer who will read them: in their language, and by their clock."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from deskgraph.core.vocabulary import Json
from deskgraph.desk.notices import language_tag, time_in_words
from deskgraph.desk.settings import Settings


class Addressee:
    """One thread's customer. What the company's site says of them counts before what their browser does."""

    def __init__(self, settings: Settings, context: Json | None, browser: Json | None) -> None:
        self._settings = settings
        self._browser = browser or {}
        wanted = language_tag((context or {}).get("locale")) or language_tag(self._browser.get("language"))
        self._language = wanted if settings.notices.speaks(wanted) else settings.locale
        self.notices = settings.notices.in_language(self._language, settings.locale)

    def team_is_away(self, now: float) -> str:
        """Write the notice that says when the team is back, or "" if it is at work."""
        hours = self._settings.hours
        opens = hours.next_opening(now, self._settings.zone) if hours else None
        if opens is None:
            return ""
        written = time_in_words(datetime.fromtimestamp(opens, self._zone()), self._language)
        return self.notices.closed.replace("{opens}", written)

    def person_is_called(self, now: float) -> str:
        """Write the notice that follows an escalation."""
        return self.team_is_away(now) or self.notices.escalated

    def still_waiting(self, now: float) -> str:
        """Write the notice that no person has come yet."""
        return self.team_is_away(now) or self.notices.still_waiting

    def approval_is_needed(self, now: float) -> str:
        """Write the notice that a call waits for an operator."""
        return f"{self.notices.approval} {self.team_is_away(now)}".rstrip()

    def _zone(self) -> ZoneInfo:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(str(self._browser["zone"]))
        return self._settings.zone
