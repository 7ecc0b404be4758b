"""How each thread of a canary's trial has gone, as a few named amounts. Threads outside a trial have none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx, marks
from deskgraph.checkpoints.tallies import is_first_need_of_a_person
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import MessageStep, ModelStep, RatingStep, Step, is_message_from

# It gives each amount's weight by its name, and stands for their weighted sum in one thread.
Weights = Mapping[str, float]

ASKED = "asked"  # The customer's messages.
ALONE = "alone"  # It is 1 until the thread needs a person, and then 0.
ANSWERED = "answered"  # The messages that had a reply in their turn.
SECONDS = "seconds"  # What the customer waited for those replies, in all.


class Ratio(NamedTuple):
    """A value that a thread has: one sum over another. With nothing to divide by, it is the first sum itself."""

    of: Weights
    over: Weights | None = None


class Sums(NamedTuple):
    """What is needed for the mean and the spread of a value over some threads."""

    threads: int = 0
    total: float = 0
    squares: float = 0


def rated(rating: str) -> str:
    """Name the number of replies that have this rating."""
    return f"rated {rating}"


def tokens(kind: str, model: str) -> str:
    """Name the number of a model's tokens of one kind."""
    return f"tokens {kind} {model}"


def add(tx: Tx, thread: Thread, steps: Sequence[Step]) -> None:
    """Add a thread's new steps to its amounts."""
    amounts: dict[str, float] = defaultdict(float)
    for step in steps:
        for name, amount in _amounts(tx, thread, step):
            amounts[name] += amount
    tx.many(
        "INSERT INTO outcomes VALUES (?, ?, ?)"
        " ON CONFLICT (thread, name) DO UPDATE SET amount = outcomes.amount + excluded.amount",
        [(thread.number, name, amount) for name, amount in amounts.items()],
    )


def _amounts(tx: Tx, thread: Thread, step: Step) -> Iterator[tuple[str, float]]:
    if step.seq == 1:
        yield ALONE, 1
    if is_first_need_of_a_person(tx, thread, step):
        yield ALONE, -1
    match step:
        case MessageStep(role="customer"):
            yield ASKED, 1
        case MessageStep() if not step.begins_turn:
            first, *later = journal.of_turn(tx, thread.id, step.turn, [MessageStep])
            if is_message_from(first, "customer") and later[0].seq == step.seq:
                yield ANSWERED, 1
                yield SECONDS, step.at - first.at
        case RatingStep():
            yield rated(step.rating), 1
            if step.was:
                yield rated(step.was), -1
        case ModelStep():
            yield from ((tokens(kind, step.model), count) for kind, count in step.usage.items())


def end_trials(tx: Tx) -> bool:
    """Take some threads out of their trials, and off the canary. Returns whether there were any."""
    numbers = [number for (number,) in tx.rows("SELECT number FROM threads WHERE trial IS NOT NULL LIMIT 500")]
    if numbers:
        tx.run(f"UPDATE threads SET trial = NULL WHERE number IN ({marks(numbers)})", *numbers)
        tx.run(f"DELETE FROM outcomes WHERE thread IN ({marks(numbers)})", *numbers)
    return bool(numbers)


def models(tx: Tx, trial: str) -> list[str]:
    """List the models whose tokens a trial's threads have used."""
    prefix = tokens("input", "")
    select = "SELECT DISTINCT name FROM threads JOIN outcomes ON thread = number WHERE trial = ? AND name LIKE ?"
    return [name.removeprefix(prefix) for (name,) in tx.rows(select, trial, f"{prefix}%")]


def sums(tx: Tx, trial: str, ratios: Sequence[Ratio]) -> dict[str, list[Sums]]:
    """Add each ratio up over a trial's threads in which the customer has written. Returns the sums by variant."""
    names = [f"value_{place}" for place in range(len(ratios))]
    columns = [f"{_value(ratio)} AS {name}" for ratio, name in zip(ratios, names, strict=True)]
    values = [value for ratio in ratios for weights in ratio if weights for pair in weights.items() for value in pair]
    by_thread = (
        f"SELECT variant, {', '.join(columns)} FROM threads JOIN outcomes ON thread = number"
        " WHERE trial = ? GROUP BY number, variant HAVING sum(CASE name WHEN ? THEN amount ELSE 0 END) > 0"
    )
    totals = ", ".join(f"count({name}), coalesce(sum({name}), 0), coalesce(sum({name} * {name}), 0)" for name in names)
    rows = tx.rows(f"SELECT variant, {totals} FROM ({by_thread}) AS by_thread GROUP BY variant", *values, trial, ASKED)
    return {variant: [Sums(*cells[at : at + 3]) for at in range(0, len(cells), 3)] for variant, *cells in rows}


def _value(ratio: Ratio) -> str:
    """Write a ratio in SQL, with a parameter for each name and each weight. It is null if it would divide by zero."""

    def weighted_sum(weights: Weights) -> str:
        return f"sum(amount * CASE name {'WHEN ? THEN ? ' * len(weights)}ELSE 0 END)"

    return f"{weighted_sum(ratio.of)} / nullif({weighted_sum(ratio.over)}, 0)" if ratio.over else weighted_sum(ratio.of)
