"""Prints the scores of `deskgraph eval`: the failures, and then the variants side by side."""

from collections.abc import Iterator, Mapping

from deskgraph.cli.terminal import out, print_table, safe
from deskgraph.evaluation.scores import Score
from deskgraph.service.usage import Usage, total_usage


def print_scores(scores: Mapping[str, Score]) -> None:
    """Print each variant's failures and scores. A single variant also gets its table of owners."""
    _print_failures(scores)
    print_table(["", *scores], _rows(list(scores.values())), numbers_from=1)
    if len(scores) == 1:
        (only,) = scores.values()
        _print_confusion(only.confusion)


def _print_failures(scores: Mapping[str, Score]) -> None:
    for variant, score in scores.items():
        label = f" [{variant}]" if len(scores) > 1 else ""
        for case_name, misses in score.failures:
            out.print(safe(f"FAIL {case_name}{label}"), style="bold red")
            out.print(safe("\n".join(f"  {miss}" for miss in misses)))
    if any(score.failures for score in scores.values()):
        out.print()


def _rows(scores: list[Score]) -> Iterator[list[str]]:
    """Yield the table's rows. Each has a label, and then a cell for each variant."""
    first = scores[0]
    yield ["cases", *(str(score.cases) for score in scores)]
    yield ["pass rate", *(f"{score.pass_rate:.1%}" for score in scores)]
    for tag in first.by_tag:
        yield [f"  {tag}", *(f"{score.by_tag[tag]:.1%}" for score in scores)]
    if first.repeat > 1:
        yield [f"pass^{first.repeat}", *(f"{score.pass_all:.1%}" for score in scores)]
    yield ["turns", *(str(score.turns) for score in scores)]
    yield ["handoffs", *(str(score.handoffs) for score in scores)]
    yield ["  by the router", *(str(score.routed) for score in scores)]
    yield ["escalations", *(str(score.escalations) for score in scores)]
    yield from _usage_rows(scores)
    yield ["seconds a turn, median", *(f"{score.median_seconds:.2f}" for score in scores)]
    yield ["  95th percentile", *(f"{score.p95_seconds:.2f}" for score in scores)]


def _usage_rows(scores: list[Score]) -> Iterator[list[str]]:
    totals = [total_usage(score.usage.values()) for score in scores]
    yield ["model calls", *(f"{total.calls:,}" for total in totals)]
    yield ["tokens", *(_tokens(total) for total in totals)]
    if any(total.input_tokens for total in totals):  # The built-in engine uses none.
        for agent in sorted({agent for score in scores for agent in score.usage}):
            yield [f"  {agent}", *(_tokens(score.usage.get(agent, Usage())) for score in scores)]
        yield ["cached tokens", *(f"{total.cached_tokens:,}" for total in totals)]
    if any(total.cost for total in totals):
        yield ["cost", *(f"{total.cost or 0:.4f}" for total in totals)]
    examiners = [score.examiners_usage for score in scores]
    if any(used.calls for used in examiners):
        yield ["tokens to play and judge customers", *map(_tokens, examiners)]
    if any(used.cost for used in examiners):
        yield ["  their cost", *(f"{used.cost or 0:.4f}" for used in examiners)]


def _tokens(usage: Usage) -> str:
    return f"{usage.input_tokens + usage.output_tokens:,}"


def _print_confusion(confusion: Mapping[str, Mapping[str, int]]) -> None:
    """Print how often each owner that was expected turned out to be each other one."""
    if not confusion:
        return
    actual_owners = {owner for counts in confusion.values() for owner in counts}
    owners = sorted(actual_owners | set(confusion))
    rows = [[expected, *(confusion[expected].get(owner, 0) for owner in owners)] for expected in sorted(confusion)]
    out.print()
    print_table(["expected \\ got", *owners], rows, numbers_from=1)
