"""Counts a huddle's votes. No model does this, so the same votes always give the same result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

# A result is weak below either of these. They are a convention, and were not fitted to any data.
CLEAR_SHARE = Decimal("0.6")
CLEAR_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Ballot:
    """One agent's vote."""

    choice: str
    confidence: float
    agents_weight: float = 1

    @property
    def weight(self) -> Decimal:
        """Return what the vote counts for. It is a decimal, so that 0.1 and 0.2 together tie with 0.3."""
        return Decimal(str(self.confidence)) * Decimal(str(self.agents_weight))


def count(ballots: Sequence[Ballot], invited: int) -> str:
    """Say in one line how the vote went. The line starts with the winning choice, if there is one."""
    weights: dict[str, Decimal] = defaultdict(Decimal)
    for ballot in ballots:
        weights[ballot.choice] += ballot.weight
    if not any(weights.values()):
        return "There is no result, as no vote with any weight was cast."
    ranked = sorted(weights, key=lambda choice: (-weights[choice], choice))
    totals = ", ".join(f"{choice} {float(weights[choice]):.3g}" for choice in ranked)
    winner, *others = ranked
    if others and weights[others[0]] == weights[winner]:
        return f"The vote is a tie, so nothing is decided. The weights: {totals}."

    surest = max(ballot.confidence for ballot in ballots if ballot.choice == winner and ballot.weight)
    doubts = {
        f"it has less than {CLEAR_SHARE:.0%} of the weight": weights[winner] < CLEAR_SHARE * sum(weights.values()),
        "none of its voters is sure of it": surest < CLEAR_CONFIDENCE,
        f"only {len(ballots)} of {invited} voted": 2 * len(ballots) <= invited,
    }
    weaknesses = " and ".join(doubt for doubt, holds in doubts.items() if holds)
    verdict = f"has the most weight, but this is a weak result: {weaknesses}" if weaknesses else "wins the vote"
    return f"{winner} {verdict}. The weights: {totals}."
