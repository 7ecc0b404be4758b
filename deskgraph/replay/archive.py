"""Threads out as JSON Lines, and back in. docs/formats.md describes the format."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from deskgraph.agents.models.replies import depth
from deskgraph.checkpoints import journal, leases, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.core.errors import BadInput, Conflict
from deskgraph.core.files import MAX_FILE_BYTES, encoding_of
from deskgraph.core.steps import Json, Step, notice, present
from deskgraph.core.text import clean
from deskgraph.desk.definition import Desk
from deskgraph.graphs.people import escalation
from deskgraph.graphs.turn import Escalate
from deskgraph.replay.step_format import read_step
from deskgraph.replay.transcripts import read_transcript
from deskgraph.runtime import jobs
from deskgraph.service.customers import checked_id, checked_name

VERSION = 1
_MAX_DEPTH = 64


def export(tx: Tx, thread_id: str) -> list[Json]:
    """A header, and then each step."""
    thread, steps = threads.get(tx, thread_id), journal.read(tx, thread_id)
    header = {"deskgraph": VERSION, "thread_id": thread.id, "steps": len(steps)}
    header |= present({"parent": thread.parent, "unfinished": leases.queued(tx, thread_id)})
    return [header, *(step.as_json() for step in steps)]


@dataclass
class Incoming:
    line: int
    thread_id: str
    promised: int  # how many steps it has
    steps: list[Step] = field(default_factory=list)
    parent: str | None = None
    unfinished: list[int] = field(default_factory=list)
    message_ids: set[str] = field(default_factory=set)

    def add(self, step: Step) -> None:
        if not self.steps and step.kind != "open":
            raise BadInput('a thread begins with an "open" step.')
        if step.seq <= (self.steps[-1].seq if self.steps else 0) or step.turn > step.seq:
            raise BadInput("the steps are out of order.")
        if message_id := step.get("message_id"):
            if checked_name("message_id", message_id) in self.message_ids:
                raise BadInput("this message_id is in the thread twice.")
            self.message_ids.add(message_id)
        self.steps.append(step)


def read(path: Path, name: str, desk: Desk) -> Iterator[Incoming]:
    """One thread at a time, so that a file of any size fits in memory. Errors call the file `name`."""
    thread: Incoming | None = None
    seen: dict[str, int] = {}
    for number, text in _lines(path, name):
        try:
            line = _parse(text)
            if thread and "kind" in line:
                thread.add(read_step(line))
            elif thread:
                break
            else:
                thread = _begin(number, line, desk)
                if (first := seen.setdefault(thread.thread_id, number)) != number:
                    raise BadInput(f'the thread "{thread.thread_id}" is on line {first} too.')
        except BadInput as error:
            raise BadInput(f"{name}, line {number}: {error} Nothing was imported.") from None
        if len(thread.steps) == thread.promised:
            yield thread
            thread = None
    if thread:
        count = f"{len(thread.steps)} of its {thread.promised} steps"
        raise BadInput(f"{name}, line {thread.line}: this thread has only {count}. Nothing was imported.")
    if not seen:
        raise BadInput(f"{name} holds no thread.")


def _lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    number = 0
    try:
        with path.open("rb") as start:
            encoding = encoding_of(start.read(1 << 22))
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            for number, text in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), ""), 1):
                text.encode()  # fails on a byte that could not be read
                if len(text) == MAX_FILE_BYTES:
                    raise BadInput(f"{name}, line {number} is longer than the limit of {MAX_FILE_BYTES >> 20} MiB.")
                if text := text.strip().lstrip("\ufeff"):
                    yield number, text
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f"{name}, line {max(number, 1)} is not text in {encoding}. Save the file as UTF-8.") from None


def _parse(text: str) -> Json:
    try:
        line = json.loads(text)
        json.dumps(line, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"not valid JSON ({getattr(error, 'msg', 'out of range')}). Put one object on each line."
        ) from None
    if not isinstance(line, dict) or depth(line) > _MAX_DEPTH:
        raise BadInput(f"each line must be one JSON object, at most {_MAX_DEPTH} levels deep.")
    cleaned: Json = clean(line)
    return cleaned


def _begin(number: int, line: Json, desk: Desk) -> Incoming:
    if not isinstance(given_id := line.get("thread_id"), str | int) or not {"messages", "deskgraph"} & line.keys():
        raise BadInput('expected the header of an export, or an object with "thread_id" and "messages".')
    thread_id = checked_id(str(given_id))
    if "messages" in line:
        customer = None if line.get("customer_id") is None else checked_name("customer_id", str(line["customer_id"]))
        steps = read_transcript(line["messages"], customer, desk)
        return Incoming(number, thread_id, len(steps), steps)
    if line["deskgraph"] != VERSION:
        raise BadInput(f"the export has format {line['deskgraph']!r:.20}, and this deskgraph reads {VERSION}. Upgrade.")
    counts: Any = line.get("unfinished", [])
    if not (isinstance(counts, list) and all(type(n) is int and 0 < n < 2**30 for n in [line.get("steps"), *counts])):
        raise BadInput('"steps" must be a count, and "unfinished" a list of turns.')
    parent = checked_id(str(line["parent"])) if line.get("parent") else None
    if parent == thread_id:
        raise BadInput("a thread cannot be a fork of itself.")
    return Incoming(number, thread_id, line["steps"], parent=parent, unfinished=counts)


def load(tx: Tx, path: Path, name: str, desk: Desk, overwrite: bool) -> int:
    """Returns the number of threads."""
    count = 0
    for incoming in read(path, name, desk):
        if threads.find(tx, incoming.thread_id, lock=True):
            if not overwrite:
                exists = f'the thread "{incoming.thread_id}" exists already. Add --replace to write over it.'
                raise Conflict(f"{name}, line {incoming.line}: {exists} Nothing was imported.")
            threads.delete(tx, incoming.thread_id, with_forks=False)
        _store(tx, incoming, desk)
        count += 1
    return count


def _store(tx: Tx, incoming: Incoming, desk: Desk) -> None:
    new, steps = threads.get_or_create(tx, incoming.thread_id), incoming.steps
    origin = replace(new, parent=incoming.parent, imported=steps[-1].seq, created_at=steps[0].at or tx.now)
    thread = journal.append(tx, threads.save(tx, new, origin), steps)
    if thread.approvals or incoming.unfinished:
        # The database that it came from may carry out the same refund.
        state = jobs.state_of(tx, thread.id, next(iter(incoming.unfinished), None))
        why = Escalate("uncertain_write", "it was imported unfinished, and may have gone on where it came from")
        held = [Step("held", {"owner": "human", "status": "waiting"}, turn=turn) for turn in incoming.unfinished]
        told = [notice(desk.settings.notices.escalated)] if incoming.unfinished else []
        journal.append(tx, thread, [escalation(state, why), *told, *held])
