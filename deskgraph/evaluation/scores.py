"""The scores of an evaluation, and its runs as JUnit XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import BaseModel

from deskgraph.desk.settings import Price
from deskgraph.evaluation.cases import Case
from deskgraph.evaluation.runs import Run
from deskgraph.service.usage import Usage, total_usage, usage_by_agent

NEEDS_A_MODEL = "a simulated customer and criteria need a chat model: set LLM_MODEL"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Score(BaseModel):
    """How one variant of a desk did on a file of cases."""

    cases: int
    repeat: int
    pass_rate: float  # The share of all runs that passed.
    pass_all: float  # The share of cases that passed every time, known as pass^k.
    by_tag: dict[str, float]
    turns: int
    handoffs: int
    routed: int  # The handoffs that the router made, each of which saved a model call.
    escalations: int
    usage: dict[str, Usage]
    examiners_usage: Usage  # What playing and judging customers has used. It is not part of `usage`.
    median_seconds: float
    p95_seconds: float
    confusion: dict[str, dict[str, int]]  # Counts of turns, by the expected owner and then the actual one.
    failures: list[tuple[str, list[str]]]


def score(by_case: Sequence[Sequence[Run]], prices: Mapping[str, Price]) -> Score:
    """Score an evaluation, given each case's runs."""
    runs = [run for tries in by_case for run in tries]
    steps = [step for run in runs for step in run.steps]
    examiners_calls = [call for run in runs for call in run.examiners_calls]
    kinds = Counter(step.kind for step in steps)
    seconds = sorted(duration for run in runs for duration in run.seconds)
    tags = sorted({tag for run in runs for tag in run.case.tags})
    failures = [(tries[0].case.name, _misses(tries)) for tries in by_case if _misses(tries)]
    return Score(
        cases=len(by_case),
        repeat=len(by_case[0]),
        pass_rate=_pass_rate(runs),
        pass_all=(len(by_case) - len(failures)) / len(by_case),
        by_tag={tag: _pass_rate([run for run in runs if tag in run.case.tags]) for tag in tags},
        turns=len(seconds),
        handoffs=kinds["handoff"],
        routed=kinds["route"],
        escalations=kinds["escalation"],
        usage=usage_by_agent(steps, prices),
        examiners_usage=total_usage(usage_by_agent(examiners_calls, prices).values()),
        median_seconds=_quantile(seconds, 0.5),
        p95_seconds=_quantile(seconds, 0.95),
        confusion=_confusion(runs),
        failures=failures,
    )


def _misses(tries: Sequence[Run]) -> list[str]:
    """List the expectations that any run of a case missed, each once."""
    return list(dict.fromkeys(miss for run in tries for miss in run.failures))


def _pass_rate(runs: Sequence[Run]) -> float:
    return sum(not run.failures for run in runs) / len(runs)


def _quantile(ordered: Sequence[float], share: float) -> float:
    return ordered[int(len(ordered) * share)] if ordered else 0


def _confusion(runs: Sequence[Run]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for expected, actual in run.routes:
            counts[expected][actual] += 1
    return {expected: dict(owners) for expected, owners in counts.items()}


def junit(variants: Mapping[str, Sequence[Sequence[Run]]], skipped: Sequence[Case]) -> str:
    """Write runs as JUnit XML, with a suite for each variant. A case is a test, which fails if any of its runs did."""
    root = Element("testsuites")
    for name, by_case in variants.items():
        failing = sum(1 for tries in by_case if _misses(tries))
        counts = {"tests": len(by_case) + len(skipped), "failures": failing, "errors": 0, "skipped": len(skipped)}
        suite = SubElement(root, "testsuite", {"name": name} | {key: str(count) for key, count in counts.items()})
        for tries in by_case:
            seconds = sum(sum(run.seconds) for run in tries)
            test = SubElement(suite, "testcase", classname=name, name=tries[0].case.name, time=f"{seconds:.3f}")
            misses = _misses(tries)
            if misses:
                failure = SubElement(test, "failure", message=misses[0])
                failure.text = "\n".join(misses)
        for case in skipped:
            SubElement(SubElement(suite, "testcase", classname=name, name=case.name), "skipped", message=NEEDS_A_MODEL)
    indent(root)
    return _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
