"""Finds the messages of a stored thread that were routed as they were because of an operator's correction.

Corrections are in the database, and a case runs without one. So the case must say what the router had been taught.
"""

import asyncio
from collections.abc import Sequence

from deskgraph.agents.routing.router import Router
from deskgraph.core.statuses import Standing
from deskgraph.core.step_parts import BUILTIN
from deskgraph.core.steps import (
    CorrectionStep,
    EscalationStep,
    HandoffStep,
    MessageStep,
    ModelStep,
    RouteStep,
    Step,
    is_message_from,
)
from deskgraph.core.turns import turns_of
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import Desk, Example
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.service.service import Service


async def corrections_that_counted(service: Service, runtime: DeskRuntime, steps: Sequence[Step]) -> dict[int, str]:
    """Return the team that corrections chose for each such message, by the message's `seq`."""
    plain = Router(runtime.desk, runtime.help_centre)
    taught = Router(runtime.desk, runtime.help_centre)
    corrected = {}
    standing = Standing()
    for turn in turns_of(steps):
        message = turn.first
        if is_message_from(message, "customer") and turn.ran:
            known = [*await service.reports.corrections(before=message.at), *_own_corrections(steps, message)]
            team = _routed_to(turn.rest, standing.owner)
            if known:
                await asyncio.to_thread(taught.learn, known)
                if team != HUMAN and _was_led_by_engine(turn.rest, runtime.desk):
                    team = (await asyncio.to_thread(taught.route, message.text)).team
                if await asyncio.to_thread(_has_counted, plain, taught, message.text, team, runtime.desk):
                    corrected[message.seq] = team
        for step in (turn.first, *turn.rest):
            standing = standing.after(step)
    return corrected


def _own_corrections(steps: Sequence[Step], message: MessageStep) -> list[Example]:
    """List the thread's own corrections before a message. The database has only those that still stand."""
    earlier = {step.message: step for step in steps if isinstance(step, CorrectionStep) and step.seq < message.seq}
    return [Example(step.text, step.team) for step in earlier.values() if step.team]


def _routed_to(steps: Sequence[Step], owner: str) -> str:
    """Return the team that the router, or the built-in engine with its help, gave a turn's message to."""
    for step in steps:
        if isinstance(step, ModelStep) and step.model != BUILTIN:
            break
        if isinstance(step, RouteStep | HandoffStep):
            return step.to
        if isinstance(step, EscalationStep) and step.reason == "requested":
            return HUMAN
    return owner


def _was_led_by_engine(steps: Sequence[Step], desk: Desk) -> bool:
    """Say whether the built-in engine played a lead. It then follows the router, with no handoff to show for it."""
    by_engine = any(isinstance(step, ModelStep) and step.model == BUILTIN for step in steps)
    return by_engine and desk.settings.topology != "handoff"


def _has_counted(plain: Router, taught: Router, text: str, team: str, desk: Desk) -> bool:
    """Say whether the router picks this team for a text with the corrections, and is less sure of it without them."""
    with_them, without = taught.route(text), plain.route(text)
    is_sure_only_with_them = without.confidence < desk.settings.route_confidence <= with_them.confidence
    is_its_own = taught.corrected_team(text) is not None
    return with_them.team == team and (is_its_own or without.team != team or is_sure_only_with_them)
