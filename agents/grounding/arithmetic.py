"""Says whether an amount in a reply can be worked out from the sources, in a way that the reply itself suggests.

Each way that is allowed lets more wrong amounts through. `benchmarks/figures.py` measures both sides.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, permutations

from deskgraph.agents.grounding.known_values import KnownValues
from deskgraph.agents.grounding.numbers import CENT, ONE, Number

_MOST_STATED = 12  # Every subset of a reply's last amounts is added up, so each one more doubles the work.
_MOST_FACTORS = 12
_FEW_OPERANDS = 12  # Among so few amounts, a reply need not repeat the one that it multiplies.
_COUNT_WORDS = {
    2: "two twice double both half zwei zweimal deux dos 两",
    3: "three thrice triple third drei trois tres",
    4: "four quarter quarterly",
    5: "five",
    6: "six",
    7: "seven",
    8: "eight",
    9: "nine",
    10: "ten",
    11: "eleven",
    12: "twelve year yearly annual annually jahr jährlich año 每年 一年",
}
_COUNT_OF = {word: count for count, words in _COUNT_WORDS.items() for word in words.split()}
_COUNT_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(_COUNT_OF)})(?![a-z])")
_START_OF_LINE = re.compile(r"(?:^|\n)[\s*#]*$")
_ROUGHLY = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|than|ca\.|etwa|rund|environ|unos|cerca de"
    r"|около|примерно)|[~≈约約])\D{0,8}$",
    re.IGNORECASE,
)


class Arithmetic:
    """The sums that one reply may make."""

    def __init__(self, known: KnownValues, reply: str, numbers: Sequence[Number]) -> None:
        self._known = known
        # These are the reply's amounts that have a source so far. Its other amounts may be worked out from them.
        self._stated = [value for number in numbers for value in number.amounts if value in known.quotable]
        plain = [number for number in numbers if not number.amounts]
        percentages = [value for number in plain if number.is_percentage for value in number.values]
        self._percentages = _first_few([*percentages, *sorted(known.percentages)])
        counts = [value // ONE for number in plain if _is_count(number) for value in number.values]
        counts += [_COUNT_OF[word] for word in _COUNT_WORD.findall(reply.lower())]
        self._counts = _first_few(count for count in counts if count > 1)

    def accepts(self, amount: Number) -> bool:
        """Say whether an amount has a source, or follows from one. If it follows, later ones may follow from it."""
        if any(value in self._known.quotable or value == 0 for value in amount.amounts):
            return True
        for value in sorted(amount.amounts, reverse=True):
            if self._is_restated(value, amount) or self._is_sum(value) or self._is_product(value, amount):
                self._stated.append(value)
                return True
        return False

    def _is_restated(self, value: int, amount: Number) -> bool:
        """Say whether a value is an amount that was given in cents, or one that has been rounded."""
        if amount.has_decimals and value in self._known.maybe_in_cents:
            return True
        return _is_any_rounded(value, amount, [*self._known.operands, *self._stated[-_MOST_STATED:]])

    def _is_sum(self, value: int) -> bool:
        """Say whether a value is two amounts' sum or difference, or the total of a run or of some stated amounts."""
        operands = self._known.operands.union(self._stated[-_MOST_STATED:])
        if any(value - operand in operands or value + operand in operands for operand in operands):
            return True
        for column in (*self._known.columns.values(), self._stated):
            running = set(accumulate(column, initial=0))
            if any(total + value in running for total in running):
                return True
        totals = {0}
        for operand in self._stated[-_MOST_STATED:]:
            totals |= {total + operand for total in totals}
        return value in totals

    def _is_product(self, value: int, amount: Number) -> bool:
        """Say whether a value is a multiple or a share that the reply states, or a percentage off or on top."""
        bases = set(self._stated[-_MOST_STATED:])
        has_few_operands = len(self._known.operands) <= _FEW_OPERANDS
        if has_few_operands:
            bases |= self._known.operands
        products = []
        for base in bases:
            products += [base * count for count in self._counts] + [base // count for count in self._counts]
            if has_few_operands:  # As in 25 seats for 12 months, or 10 days of 30.
                pairs = list(permutations(self._counts[:4], 2))
                products += [base * first * second for first, second in pairs]
                products += [base * first // second for first, second in pairs]
            for percentage in self._percentages:
                share = base * percentage // (100 * ONE)
                net = base * 100 * ONE // (100 * ONE + percentage)  # This is a price without the tax that it includes.
                products += [share, base + share, base - share, net, base - net]
        return any(abs(value - product) < CENT for product in products) or (
            _is_rough(amount) and _is_any_rounded(value, amount, products)
        )


def _is_count(number: Number) -> bool:
    numbers_a_list = _START_OF_LINE.search(number.before) and number.found.string.startswith(".", number.found.end())
    return number.written.isdigit() and not (number.is_percentage or numbers_a_list)


def _is_rough(amount: Number) -> bool:
    """Say whether a reply gives an amount as an estimate: "about $50", or "$2.4k"."""
    return bool(_ROUGHLY.search(amount.before) or amount.found["scale"])


def _is_any_rounded(value: int, amount: Number, exact_values: Iterable[int]) -> bool:
    """Say whether a value is one of these, rounded to the last digit that it is written with."""
    step = CENT if amount.has_decimals and not amount.found["scale"] else ONE
    if _is_rough(amount):
        while value % (step * 10) == 0 and step * 10 <= value // 5:
            step *= 10
    return any(abs(value - exact) * 2 <= step for exact in exact_values)


def _first_few(values: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(values))[:_MOST_FACTORS]
