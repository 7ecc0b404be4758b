"""Spans for a turn and what happens in it."""

from collections.abc import Iterator
from contextlib import contextmanager

from deskgraph.steps import Json


class Span:
    def failed(self, error_type: str) -> None:
        pass

    def replied(self, reply: Json) -> None:
        """`reply` holds the fields of a `model` step."""


@contextmanager
def turn_span(thread_id: str, turn: int) -> Iterator[Span]:
    yield Span()


@contextmanager
def agent_span(agent: str) -> Iterator[Span]:
    yield Span()


@contextmanager
def model_span(model: str, base_url: str) -> Iterator[Span]:
    yield Span()


@contextmanager
def tool_span(tool: str) -> Iterator[Span]:
    yield Span()
