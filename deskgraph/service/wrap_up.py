"""Runs the stages of a closed thread's wrap-up, in order. Each has a checked output, and sees those before it."""

import re
import time

from deskgraph.agents import prompts
from deskgraph.agents.history import Entry, desk_note, is_customers, own_words, task_entry
from deskgraph.agents.models.faults import Outage
from deskgraph.agents.models.request import Request
from deskgraph.agents.transcript import transcript
from deskgraph.agents.window import fit
from deskgraph.checkpoints import instructions, journal, threads, timers
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.timers import Timer
from deskgraph.core.prompt_marks import Instructions
from deskgraph.core.steps import ModelStep, Step, WrapUpOutput, WrapUpStep
from deskgraph.core.text import shorten
from deskgraph.core.words import characters_and_pairs, is_unspaced, split
from deskgraph.desk.settings import WrapUpStage
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.jobs import state_of

MAX_TEXT_CHARS = 2000
ATTEMPTS = 2
WRAP_UP = "wrap_up"  # The `agent`, `role` and `path` of its steps.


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
            await _ask_model(runtime, timer.thread_id, stage, history, steps)
        else:
            steps.append(_without_a_model(stage, history))
    given = [_instructions(stage) for stage in settings.wrap_up] if runtime.chat_model else []
    await db.write(_store, reserved, steps, given)


def _store(tx: Tx, reserved: Timer, steps: list[Step], given: list[Instructions]) -> None:
    """Store the wrap-up, unless the thread has been closed again or deleted meanwhile."""
    thread = threads.find(tx, reserved.thread_id, lock=True)
    if thread and timers.take(tx, reserved):
        instructions.add(tx, given)
        journal.append(tx, thread, [step.placed(path=WRAP_UP) for step in steps])


def stage_history(system: str, conversation: list[Entry], steps_so_far: list[Step], max_chars: int) -> list[Entry]:
    """Write what a stage reads: the conversation, the outputs of the stages before it, and its own failed attempt."""
    written = transcript(fit(conversation, max_chars)) or "(no messages)"
    stages = [step for step in steps_so_far if isinstance(step, WrapUpStep) and step.output is not None]
    history = [task_entry("\n\n".join([written, *(f"{step.stage}: {step.output}" for step in stages)]))]
    attempt = steps_so_far[-1] if steps_so_far else None
    if isinstance(attempt, ModelStep):
        form = system.rpartition("\n\n")[2]
        history += [{"type": "ai", "content": attempt.text}, desk_note(f"That is not valid. {form}")]
    return history


async def _ask_model(
    runtime: DeskRuntime, thread_id: str, stage: WrapUpStage, conversation: list[Entry], steps: list[Step]
) -> None:
    """Ask the chat model for a stage's output, and add its calls and then the stage's own step to `steps`."""
    settings = runtime.desk.settings
    given = _instructions(stage)
    deadline = time.monotonic() + settings.turn_timeout
    ending = WrapUpStep(stage=stage.name, error="the model's output was not valid")
    for _ in range(ATTEMPTS):
        history = stage_history(given.system, conversation, steps, settings.history_chars)
        try:
            reply = await runtime.models.ask(Request(thread_id, WRAP_UP, given.system, history, deadline))
        except Outage:
            ending = WrapUpStep(stage=stage.name, error="the model could not be reached")
            break
        mark = prompts.mark(given, 0, len(history), given.system, history)
        steps.append(ModelStep(agent=WRAP_UP, role=WRAP_UP, prompt=str(mark), **dict(reply)))
        output = None if reply.fault else _read_output(stage, reply.text)
        if output is not None:
            ending = WrapUpStep(stage=stage.name, output=output)
            break
    steps.append(ending)


def _instructions(stage: WrapUpStage) -> Instructions:
    return Instructions(f"{stage.prompt}\n\n{_form(stage)}", [])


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
