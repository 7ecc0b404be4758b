"""Runs the stages of a closed thread's wrap-up, in order. Each has a checked output, and sees those before it."""

import re
import time

from deskgraph.agents.history import Entry, desk_note, is_customers, own_words, task_entry
from deskgraph.agents.models.faults import Outage
from deskgraph.agents.models.request import Request
from deskgraph.agents.transcript import transcript
from deskgraph.agents.window import fit
from deskgraph.checkpoints import journal, threads, timers
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.timers import Timer
from deskgraph.core.steps import ModelStep, Step, WrapUpOutput, WrapUpStep
from deskgraph.core.text import shorten
from deskgraph.core.words import characters_and_pairs, is_unspaced, split
from deskgraph.desk.settings import WrapUpStage
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.jobs import state_of

MAX_TEXT_CHARS = 2000
ATTEMPTS = 2
_WRAP_UP = "wrap_up"  # The `agent`, `role` and `path` of its steps.


async def wrap_up(db: Database, runtime: DeskRuntime, timer: Timer) -> None:
    """Run the wrap-up that a timer asks for. If a crash cuts it short, the timer comes due again."""
    settings = runtime.desk.settings
    longest = len(settings.wrap_up) * settings.turn_timeout + 10
    reserved = await db.write(timers.reserve, timer, longest)
    if not reserved:
        return
    history = (await db.read(state_of, timer.thread_id))["messages"]
    steps: list[Step] = []
    for stage in settings.wrap_up:
        if runtime.chat_model:
            steps += await _ask_model(runtime, timer.thread_id, stage, _task(history, steps, settings.history_chars))
        else:
            steps.append(_without_a_model(stage, history))
    await db.write(_store, reserved, steps)


def _store(tx: Tx, reserved: Timer, steps: list[Step]) -> None:
    """Store the wrap-up, unless the thread has been closed again or deleted meanwhile."""
    thread = threads.find(tx, reserved.thread_id, lock=True)
    if thread and timers.take(tx, reserved):
        journal.append(tx, thread, [step.placed(path=_WRAP_UP) for step in steps])


def _task(history: list[Entry], steps_so_far: list[Step], max_chars: int) -> str:
    """Write what a stage is given to read: the conversation, and the outputs of the stages before it."""
    conversation = transcript(fit(history, max_chars)) or "(no messages)"
    stages = [step for step in steps_so_far if isinstance(step, WrapUpStep) and step.output is not None]
    return "\n\n".join([conversation, *(f"{step.stage}: {step.output}" for step in stages)])


async def _ask_model(runtime: DeskRuntime, thread_id: str, stage: WrapUpStage, task: str) -> list[Step]:
    """Ask the chat model for a stage's output. Returns its calls, and last the stage's own step."""
    system = f"{stage.prompt}\n\n{_form(stage)}"
    history = [task_entry(task)]
    deadline = time.monotonic() + runtime.desk.settings.turn_timeout
    steps: list[Step] = []
    for _ in range(ATTEMPTS):
        try:
            reply = await runtime.models.ask(Request(thread_id, _WRAP_UP, system, history, deadline))
        except Outage:
            return [*steps, WrapUpStep(stage=stage.name, error="the model could not be reached")]
        steps.append(ModelStep(agent=_WRAP_UP, role=_WRAP_UP, **dict(reply)))
        output = None if reply.fault else _read_output(stage, reply.text)
        if output is not None:
            return [*steps, WrapUpStep(stage=stage.name, output=output)]
        history += [{"type": "ai", "content": reply.text}, desk_note(f"That is not valid. {_form(stage)}")]
    return [*steps, WrapUpStep(stage=stage.name, error="the model's output was not valid")]


def _form(stage: WrapUpStage) -> str:
    """Tell the model in what form to answer."""
    match stage.output:
        case "text":
            return f"Answer with the text alone, in at most {MAX_TEXT_CHARS} characters."
        case "tags":
            return f"Answer with the tags that apply, between commas, or with none. Tags: {', '.join(stage.choices)}."
        case "score":
            return "Answer with one whole number from 1 to 5, and nothing else."


def _read_output(stage: WrapUpStage, text: str) -> WrapUpOutput | None:
    """Read the model's answer. Returns None if it is not in the stage's form."""
    match stage.output:
        case "text":
            return text if 0 < len(text) <= MAX_TEXT_CHARS else None
        case "tags":
            choices = {choice.casefold(): choice for choice in stage.choices}
            tags = {tag.strip(" \"'`*.-[]").casefold() for tag in re.split(r"[,;\n，]", text)} - {"", "none"}
            return [choice for key, choice in choices.items() if key in tags] if tags <= choices.keys() else None
        case "score":
            score = re.fullmatch(r"\D*?(?<!-)([1-5])(?:\s*(?:/|out of)\s*5)?\D*", text)
            return int(score[1]) if score else None


def _without_a_model(stage: WrapUpStage, history: list[Entry]) -> WrapUpStep:
    """Quote the customer in place of a summary, and choose the tags whose words the customer used."""
    asked = [words for entry in history if is_customers(entry) and (words := own_words(entry))]
    match stage.output:
        case "text":
            quotations = " / ".join(shorten(text, 200) for text in asked)
            return WrapUpStep(stage=stage.name, output=shorten(quotations, MAX_TEXT_CHARS))
        case "tags":
            used = _word_starts(" ".join(asked))
            return WrapUpStep(stage=stage.name, output=[tag for tag in stage.choices if _word_starts(tag) <= used])
        case "score":
            return WrapUpStep(stage=stage.name, error="a score needs a chat model")


def _word_starts(text: str) -> set[str]:
    """Return the first letters of each word, so that "refunded" finds the tag "refund"."""
    return {word[:5] for run in split(text.replace("_", " ")) for word in _terms(run)}


def _terms(run: str) -> list[str]:
    return characters_and_pairs(run) if is_unspaced(run) else [run]
