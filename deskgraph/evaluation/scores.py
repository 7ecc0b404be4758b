"""The scores of an evaluation, and its runs as JUnit XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import BaseModel

from deskgraph.desk.settings import Price
from deskgraph.evaluation.runs import Run
from deskgraph.service.usage import Usage, usage_by_agent

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Score(BaseModel):
    cases: int
    repeat: int
    pass_rate: float  # of all runs
    pass_all: float  # pass^k: the share of cases that passed every time
    by_tag: dict[str, float]
    turns: int
    handoffs: int
    routed: int  # the handoffs that the router made, each a model call saved
    escalations: int
    usage: dict[str, Usage]
    median_seconds: float
    p95_seconds: float
    confusion: dict[str, dict[str, int]]  # by the owner expected, then the one that it had
    failures: list[tuple[str, list[str]]]


def score(by_case: Sequence[Sequence[Run]], prices: Mapping[str, Price]) -> Score:
    runs = [run for tries in by_case for run in tries]
    steps = [step for run in runs for step in run.steps]
    kinds, seconds = Counter(step.kind for step in steps), sorted(s for run in runs for s in run.seconds)
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for expected, owner in (route for run in runs for route in run.routes):
        confusion[expected][owner] += 1
    tags = sorted({tag for run in runs for tag in run.case.tags})
    misses = [(tries[0].case.name, [miss for run in tries for miss in run.failures]) for tries in by_case]
    return Score(
        cases=len(by_case),
        repeat=len(by_case[0]),
        pass_rate=_passed(runs),
        pass_all=sum(not found for _, found in misses) / len(by_case),
        by_tag={tag: _passed([run for run in runs if tag in run.case.tags]) for tag in tags},
        turns=len(seconds),
        handoffs=kinds["handoff"],
        routed=kinds["route"],
        escalations=kinds["escalation"],
        usage=usage_by_agent(steps, prices),
        median_seconds=seconds[len(seconds) // 2] if seconds else 0,
        p95_seconds=seconds[int(len(seconds) * 0.95)] if seconds else 0,
        confusion={expected: dict(owners) for expected, owners in confusion.items()},
        failures=[(name, list(dict.fromkeys(found))) for name, found in misses if found],
    )


def _passed(runs: Sequence[Run]) -> float:
    return sum(not run.failures for run in runs) / len(runs)


def junit(variants: Mapping[str, Sequence[Sequence[Run]]]) -> str:
    """A suite for each variant, and a test for each case, which fails if any of its runs did."""
    root = Element("testsuites")
    for name, by_case in variants.items():
        failing = sum(any(run.failures for run in tries) for tries in by_case)
        suite = SubElement(root, "testsuite", name=name, tests=str(len(by_case)), failures=str(failing), errors="0")
        for tries in by_case:
            seconds = sum(sum(run.seconds) for run in tries)
            test = SubElement(suite, "testcase", classname=name, name=tries[0].case.name, time=f"{seconds:.3f}")
            if misses := list(dict.fromkeys(miss for run in tries for miss in run.failures)):
                SubElement(test, "failure", message=misses[0]).text = "\n".join(misses)
    indent(root)
    return _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
