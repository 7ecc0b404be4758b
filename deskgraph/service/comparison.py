"""Compares a canary with the main desk, on the threads that were shared out between the two."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from deskgraph.checkpoints import outcomes
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.outcomes import Ratio, Sums
from deskgraph.core import intervals
from deskgraph.core.intervals import Interval
from deskgraph.desk.definition import Desk
from deskgraph.desk.settings import Price
from deskgraph.service.usage import cost_of

MeasureName = Literal["no_person", "helpful", "cost", "tokens", "seconds"]
Conclusion = Literal["better", "worse", "about the same", "too early to tell"]

FEWEST_THREADS = 20  # Each side needs this many before anything is concluded.
# A difference that is surely smaller than this does not matter. For a share it is points, and otherwise relative.
NEGLIGIBLE = 0.05
NEGLIGIBLE_SECONDS = 0.25


class Estimate(BaseModel):
    """One side's mean over its threads. With too few threads, the mean or its interval is null."""

    threads: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None


class Measure(BaseModel):
    """One way in which the two sides are compared."""

    name: MeasureName
    label: str
    is_share: bool = Field(description="Its values are from 0 to 1.")
    main: Estimate
    canary: Estimate
    verdict: Conclusion = Field(description="It is said of the canary.")


class Comparison(BaseModel):
    """The canary beside the main desk. The intervals hold 95 times in 100, however often they are looked at."""

    desk: str = Field(description="The canary's folder, as `[canary]` names it.")
    share: float
    threads: dict[str, int] = Field(description="By variant. Only those in which the customer has written count.")
    measures: list[Measure]


@dataclass(frozen=True)
class _Yardstick:
    """How a measure is worked out for one thread. More of a share is better, and less of anything else."""

    name: MeasureName
    label: str
    ratio: Ratio
    is_share: bool = False


def compare_variants(tx: Tx, desk: Desk) -> Comparison | None:
    """Compare the desk's canary with it, or return None if it has none."""
    table = desk.settings.canary
    if not table:
        return None
    yardsticks = _yardsticks(outcomes.models(tx, desk.trial), desk.settings.prices)
    by_variant = outcomes.sums(tx, desk.trial, [yardstick.ratio for yardstick in yardsticks])
    main, canary = (by_variant.get(variant, [Sums()] * len(yardsticks)) for variant in ("main", "canary"))
    return Comparison(
        desk=table.desk,
        share=table.share,
        threads={"main": main[0].threads, "canary": canary[0].threads},
        measures=[_measure(*row) for row in zip(yardsticks, main, canary, strict=True)],
    )


def _yardsticks(models: list[str], prices: Mapping[str, Price]) -> list[_Yardstick]:
    """List the measures. Unless every model has a price, tokens stand in for the cost."""
    up, down = outcomes.rated("up"), outcomes.rated("down")
    yardsticks = [
        _Yardstick("no_person", "Needed no person", Ratio({outcomes.ALONE: 1}), is_share=True),
        _Yardstick("helpful", "Rated helpful", Ratio({up: 1}, {up: 1, down: 1}), is_share=True),
    ]
    if models and all(model in prices for model in models):
        kinds = ("input", "output", "cached")
        costs = {outcomes.tokens(kind, model): cost_of({kind: 1}, prices[model]) for model in models for kind in kinds}
        yardsticks.append(_Yardstick("cost", "Cost of a thread", Ratio(costs)))
    elif models:
        counted = {outcomes.tokens(kind, model): 1 for model in models for kind in ("input", "output")}
        yardsticks.append(_Yardstick("tokens", "Tokens in a thread", Ratio(counted)))
    waited = Ratio({outcomes.SECONDS: 1}, {outcomes.ANSWERED: 1})
    return [*yardsticks, _Yardstick("seconds", "Seconds to a reply", waited)]


def _measure(yardstick: _Yardstick, main: Sums, canary: Sums) -> Measure:
    mains, canarys = _interval(yardstick, main), _interval(yardstick, canary)
    has_enough = min(main.threads, canary.threads) >= FEWEST_THREADS
    return Measure(
        name=yardstick.name,
        label=yardstick.label,
        is_share=yardstick.is_share,
        main=_estimate(main, mains),
        canary=_estimate(canary, canarys),
        verdict=_conclusion(yardstick, mains, canarys) if mains and canarys and has_enough else "too early to tell",
    )


def _interval(yardstick: _Yardstick, sums: Sums) -> Interval | None:
    if yardstick.is_share:
        return intervals.for_share(sums.total, sums.threads) if sums.threads else None
    return intervals.for_mean(sums.total, sums.squares, sums.threads) if sums.threads > 1 else None


def _estimate(sums: Sums, interval: Interval | None) -> Estimate:
    if interval:
        return Estimate(threads=sums.threads, mean=interval.estimate, low=interval.low, high=interval.high)
    return Estimate(threads=sums.threads, mean=sums.total if sums.threads else None)


def _conclusion(yardstick: _Yardstick, main: Interval, canary: Interval) -> Conclusion:
    """Judge the canary by the interval of its difference from the main desk."""
    difference = intervals.for_difference(main, canary)
    negligible = NEGLIGIBLE if yardstick.is_share else NEGLIGIBLE * main.estimate
    if yardstick.name == "seconds":
        negligible = max(negligible, NEGLIGIBLE_SECONDS)
    is_negligible = -negligible <= difference.low and difference.high <= negligible
    if difference.low <= 0 <= difference.high:
        return "about the same" if is_negligible else "too early to tell"
    if is_negligible and not yardstick.is_share:  # A few more customers helped always matter, and milliseconds do not.
        return "about the same"
    return "better" if (difference.estimate > 0) == yardstick.is_share else "worse"
