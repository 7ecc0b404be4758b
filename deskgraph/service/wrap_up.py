"""The stages that run, in order, when a thread closes. Each has a checked output, and sees those before it."""

import re
import time
from dataclasses import replace

from deskgraph.agents.history import Message, desk_note, is_customers
from deskgraph.agents.models.asking import Request
from deskgraph.agents.models.faults import Outage
from deskgraph.agents.transcript import transcript
from deskgraph.agents.window import fit
from deskgraph.checkpoints import journal, search, threads
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.core.steps import Step
from deskgraph.core.text import shorten
from deskgraph.desk.settings import Stage
from deskgraph.graphs.turn import Team
from deskgraph.runtime.jobs import state_of

Output = str | int | list[str]
MAX_TEXT_CHARS = 2000


async def run_due(db: Database, team: Team) -> None:
    """A thread whose wrap-up was cut short by a crash comes due again."""
    if not (stages := team.settings.wrap_up):
        return
    seconds = len(stages) * team.settings.turn_timeout + 10
    while await db.read(_next_due) and (taken := await db.write(_take, seconds)):
        thread_id, until = taken
        messages, steps = (await db.read(state_of, thread_id))["messages"], list[Step]()
        for stage in stages:
            steps += await _run_stage(team, thread_id, stage, messages, steps)
        await db.write(_store, thread_id, until, steps)


def _next_due(tx: Tx, lock: str = "") -> str | None:
    found: str | None = tx.value(f"SELECT id FROM threads WHERE wrap_up_due <= ? LIMIT 1{lock}", tx.now)
    return found


def _take(tx: Tx, seconds: float) -> tuple[str, float] | None:
    if not (thread_id := _next_due(tx, tx.for_update)):
        return None
    tx.run("UPDATE threads SET wrap_up_due = ? WHERE id = ?", tx.now + seconds, thread_id)
    return thread_id, tx.now + seconds


def _store(tx: Tx, thread_id: str, until: float, steps: list[Step]) -> None:
    if tx.run("UPDATE threads SET wrap_up_due = NULL WHERE id = ? AND wrap_up_due = ?", thread_id, until):
        journal.append(tx, threads.get(tx, thread_id), [replace(step, path="wrap_up") for step in steps])


async def _run_stage(team: Team, thread_id: str, stage: Stage, messages: list[Message], done: list[Step]) -> list[Step]:
    def result(**fields: Output) -> Step:
        return Step("wrap_up", {"stage": stage.name, **fields})

    if not team.models.endpoints:
        output = _without_a_model(stage, messages)
        return [result(error="a score needs a chat model") if output is None else result(output=output)]

    earlier = [f"{step['stage']}: {step['output']}" for step in done if "output" in step.data]
    text = "\n\n".join([transcript(fit(messages, team.settings.history_chars)) or "(no messages)", *earlier])
    asked: list[Message] = [{"type": "human", "origin": "task", "content": text}]
    deadline, steps = time.monotonic() + team.settings.turn_timeout, list[Step]()
    for _ in range(2):
        try:
            reply = await team.models.ask(
                Request(thread_id, "wrap_up", f"{stage.prompt}\n\n{_form(stage)}", asked, deadline)
            )
        except Outage:
            return [*steps, result(error="the model could not be reached")]
        steps.append(Step("model", {"agent": "wrap_up", "role": "wrap_up", **reply}))
        if not reply.get("fault") and (output := _checked(stage, reply.get("text", ""))) is not None:
            return [*steps, result(output=output)]
        asked += [{"type": "ai", "content": reply.get("text", "")}, desk_note(f"That is not valid. {_form(stage)}")]
    return [*steps, result(error="the model's output was not valid")]


def _form(stage: Stage) -> str:
    return {
        "text": f"Answer with the text alone, in at most {MAX_TEXT_CHARS} characters.",
        "tags": f"Answer with the tags that apply, between commas, or with none. Tags: {', '.join(stage.choices)}.",
        "score": "Answer with one whole number from 1 to 5, and nothing else.",
    }[stage.output]


def _checked(stage: Stage, text: str) -> Output | None:
    if stage.output == "text":
        return text if 0 < len(text) <= MAX_TEXT_CHARS else None
    if stage.output == "score":
        score = re.fullmatch(r"\D*?(?<!-)([1-5])(?:\s*(?:/|out of)\s*5)?\D*", text)
        return int(score[1]) if score else None
    choices = {choice.casefold(): choice for choice in stage.choices}
    tags = {tag.strip(" \"'`*.-[]").casefold() for tag in re.split(r"[,;\n，]", text)} - {"", "none"}
    return [choice for key, choice in choices.items() if key in tags] if tags <= choices.keys() else None


def _without_a_model(stage: Stage, messages: list[Message]) -> Output | None:
    """Quotations in place of a summary, and the tags whose words the customer used."""
    asked = [message["content"] for message in messages if is_customers(message)]
    if stage.output == "tags":
        used = {word[:5] for word in search.words(" ".join(asked))}
        return [choice for choice in stage.choices if {word[:5] for word in search.words(choice)} <= used]
    return (
        None if stage.output == "score" else shorten(" / ".join(shorten(text, 200) for text in asked), MAX_TEXT_CHARS)
    )
