"""Adds up model calls, their tokens and what they cost."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from pydantic import BaseModel, Field

from deskgraph.core.steps import ModelStep, Step
from deskgraph.desk.settings import Price


class Usage(BaseModel):
    """What some model calls have used."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = Field(default=None, description="It is known only if the desk has `[prices]` for the model.")

    def add(self, tokens: Mapping[str, int], price: Price | None) -> None:
        """Add tokens: `input`, `output`, and the `cached` share of the input."""
        self.input_tokens += tokens.get("input", 0)
        self.output_tokens += tokens.get("output", 0)
        self.cached_tokens += tokens.get("cached", 0)
        if price:
            self.cost = round((self.cost or 0) + cost_of(tokens, price), 9)

    def add_calls(self, steps: Iterable[Step], prices: Mapping[str, Price]) -> None:
        """Add the model calls among these steps."""
        for step in steps:
            if isinstance(step, ModelStep):
                self.calls += 1
                self.add(step.usage, prices.get(step.model))


def usage_by_agent(steps: Iterable[Step], prices: Mapping[str, Price]) -> dict[str, Usage]:
    """Add up the model calls among these steps. A helper's calls count for the agent that delegated."""
    by_agent: dict[str, Usage] = defaultdict(Usage)
    for step in steps:
        if isinstance(step, ModelStep):
            by_agent[step.agent].add_calls([step], prices)
    return dict(by_agent)


def total_usage(parts: Collection[Usage]) -> Usage:
    """Add up the usage of several agents. The cost is of those that have one."""
    costs = [part.cost for part in parts if part.cost is not None]
    return Usage(
        calls=sum(part.calls for part in parts),
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cached_tokens=sum(part.cached_tokens for part in parts),
        cost=sum(costs) if costs else None,
    )


def cost_of(tokens: Mapping[str, int], price: Price) -> float:
    """Return what these tokens cost."""
    discount = 0 if price.cached is None else price.input - price.cached
    at_full_price = tokens.get("input", 0) * price.input + tokens.get("output", 0) * price.output
    return (at_full_price - tokens.get("cached", 0) * discount) / 1e6
