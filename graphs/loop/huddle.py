"""Holds a huddle, in which agents speak in turn on one transcript, and may vote."""

import math
from dataclasses import dataclass

from deskgraph.agents import prompts
from deskgraph.agents.history import task_entry
from deskgraph.agents.votes import Ballot, count
from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import ModelStep
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import Agent
from deskgraph.graphs.loop.assignment import Assignment, Role, Terms
from deskgraph.graphs.loop.reports import RunAgent, run_colleague
from deskgraph.graphs.loop.view import grounds_of
from deskgraph.graphs.outcomes import Escalate
from deskgraph.tools.huddles import VOTE

SPEECH_CHARS = 1000
_WHY_LEFT_OUT = {"model_unavailable": "its model failed or was late", "step_limit": "it ran out of model calls"}


@dataclass(frozen=True)
class _Speech:
    """What a speaker said in one round."""

    speaker: Assignment
    words: str
    ballot: Ballot | None

    @property
    def line(self) -> str:
        """Write it on one line, so that nobody's words can pass for another speaker's."""
        vote = f" (votes {self.ballot.choice}, with confidence {self.ballot.confidence:g})" if self.ballot else ""
        return f"{self.speaker.agent.name}{vote}: {self.words}".removesuffix(": ")


class Huddle:
    """One call of the tool `huddle`. Each speech is a run of the agent loop, on a track of its own."""

    def __init__(self, asker: Assignment, call_id: str, args: Json, max_calls: int) -> None:
        self._asker = asker
        self._call_id = call_id
        self._args = args
        self._budget = asker.budget.share(max_calls)
        self._speakers: list[Assignment] = []  # Everyone who has had the floor, once for each time.

    async def hold(self, run_agent: RunAgent) -> ToolResult:
        """Let the agents speak, round by round, and report what came of it."""
        agents = [self._asker.track.resources.desk.agents[name] for name in self._args["agents"]]
        if self._calls_left < len(agents):
            left = max(0, self._calls_left)
            return ToolResult.failure(f"Each speaker needs a model call, and this turn can spare {left}. Ask fewer.")
        left_out: dict[str, str] = {}
        rounds_left = self._args["rounds"]
        while rounds_left and self._calls_left >= len(agents):
            for position, agent in enumerate(agents):
                speaker = self.give_floor(agent, still_to_speak=len(agents) - position)
                outcome = await run_colleague(speaker, run_agent)
                if isinstance(outcome, Escalate):
                    left_out[agent.name] = _WHY_LEFT_OUT.get(outcome.reason, "it gave no usable answer")
            agents = [agent for agent in agents if agent.name not in left_out]
            is_agreed = len({speech.ballot.choice for speech in self._last_speeches() if speech.ballot}) == 1
            rounds_left = 0 if is_agreed or not agents else rounds_left - 1
        return self._report(left_out, is_cut_short=rounds_left > 0)

    def give_floor(self, agent: Agent, still_to_speak: int = 1) -> Assignment:
        """Make the assignment of the next speech. It gets half of the time and spare calls, or all if it is last."""
        choices = self._args["choices"]
        task = prompts.speakers_task(self._args["question"], choices, [speech.line for speech in self._speeches()])
        track = self._asker.track.branch(f"{self._call_id}.{len(self._speakers) + 1}", [task_entry(task)])
        part = 1 if still_to_speak == 1 else 1 / 2
        spare_calls = self._calls_left - still_to_speak
        budget = self._budget.share(1 + math.ceil(spare_calls * part), of_time=part)
        self._speakers.append(Assignment(agent, Role.SPEAKER, track, budget, Terms(choices=choices)))
        return self._speakers[-1]

    @property
    def _calls_left(self) -> int:
        return self._budget.max_calls - sum(speaker.track.state["calls"] for speaker in self._speakers)

    def _speeches(self) -> list[_Speech]:
        """Return the transcript. It is read from the speakers' steps, so a replay can write it again."""
        return [speech for speech in map(_speech_of, self._speakers) if speech]

    def _last_speeches(self) -> list[_Speech]:
        return list({speech.speaker.agent.name: speech for speech in self._speeches()}.values())

    def _report(self, left_out: dict[str, str], *, is_cut_short: bool) -> ToolResult:
        """Write the count, each speaker's last words, and who was left out."""
        speeches = self._last_speeches()
        lines = [speech.line for speech in speeches]
        if self._args["choices"]:
            ballots = [speech.ballot for speech in speeches if speech.ballot]
            lines.insert(0, count(ballots, invited=len(self._args["agents"])))
        spoke = {speech.speaker.agent.name for speech in speeches}
        for name, why in left_out.items():
            lines.append(f"{name} was left out{' of a later round' if name in spoke else ''}, as {why}.")
        if is_cut_short:
            lines.append("The huddle ended before its last round, as this turn had no more model calls to spare.")
        # A figure has a source only if the speaker who first gave it had one.
        founded = (grounds_of(speech.speaker).founded(speech.words) for speech in self._speeches())
        return ToolResult(result="\n".join(lines), grounds=" ; ".join(filter(None, founded)))


def _speech_of(speaker: Assignment) -> _Speech | None:
    """Read what a speaker has said. Returns None if it did not finish, or did not vote where it had to."""
    steps = speaker.track.steps
    vote = speaker.vote
    if vote:
        texts = [step.text for step in steps if isinstance(step, ModelStep) and _gives_a_view(step)]
        words = " ".join(dict.fromkeys([*texts, vote.get("reason", "")]))
        ballot = Ballot(vote["choice"], vote["confidence"], speaker.agent.weight)
        return _Speech(speaker, shorten(words, SPEECH_CHARS), ballot)
    last = next(reversed(steps), None)
    if isinstance(last, ModelStep) and not (last.calls or speaker.terms.choices):
        return _Speech(speaker, shorten(last.text, SPEECH_CHARS), None)
    return None


def _gives_a_view(reply: ModelStep) -> bool:
    """Say whether a reply's text belongs to the speech. One that came with no vote does, but not a "let me check"."""
    return not reply.fault and all(call["name"] == VOTE for call in reply.calls)
