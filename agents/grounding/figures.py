"""Checks that each amount of money and each record id in a reply has a source."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from deskgraph.agents.grounding.arithmetic import Arithmetic
from deskgraph.agents.grounding.ids import KnownIds, record_ids
from deskgraph.agents.grounding.known_values import KnownValues
from deskgraph.agents.grounding.numbers import Number, as_value, numbers
from deskgraph.agents.grounding.sources import unescaped
from deskgraph.agents.grounding.spelling import normalized

MOST_NAMED = 20  # Looking for a figure that is not there is the slow part, so the check stops at this many.


class Grounds:
    """The figures that a reply may use. The texts are read only if a reply has a figure in it."""

    def __init__(self, texts: Callable[[], Sequence[str]], exempt: Sequence[re.Pattern[str]] = ()) -> None:
        self._read_texts = texts
        self._exempt = exempt

    def unfounded(self, reply: str) -> list[str]:
        """Return the ids and amounts in a reply that are not in the sources, and do not follow from them."""
        missing = (figure for figure, is_founded in self._verdicts(reply) if not is_founded)
        return list(dict.fromkeys(islice(missing, MOST_NAMED)))

    def founded(self, report: str) -> str:
        """List the figures of a colleague's report that have a source, so that whoever reads it may use them."""
        figures = [figure for figure, is_founded in self._verdicts(report) if is_founded]
        figures += [number.written for number in numbers(normalized(report)) if number.values & self._values.quotable]
        return " ; ".join(dict.fromkeys(figures))

    def _verdicts(self, reply: str) -> Iterator[tuple[str, bool]]:
        """Yield each figure of a reply as it is written, and whether it has a source."""
        for pattern in self._exempt:
            reply = pattern.sub(lambda found: " ; " if found[0] else "", reply)
        for token in dict.fromkeys(record_ids(reply)):
            yield token, token in self._ids or self._is_known_number(token)
        text = normalized(reply)
        found = list(numbers(text))
        amounts = [number for number in found if number.amounts and not self._is_known_date_or_time(number)]
        if amounts:
            arithmetic = Arithmetic(self._values, text, found)
            yield from ((amount.written, arithmetic.accepts(amount)) for amount in amounts)

    def _is_known_number(self, token: str) -> bool:
        """Say whether a bare number is in the sources in another format, as 1234567 is in 1,234,567."""
        return token.isdigit() and as_value(token) in self._values.quotable

    def _is_known_date_or_time(self, number: Number) -> bool:
        return not number.mark and number.written.removeprefix("0") in self._values.dates_and_times

    @cached_property
    def _texts(self) -> list[str]:
        return [unescaped(text) for text in self._read_texts()]

    @cached_property
    def _ids(self) -> KnownIds:
        return KnownIds(self._texts)

    @cached_property
    def _values(self) -> KnownValues:
        return KnownValues(self._texts)
