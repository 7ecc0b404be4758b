"""Turns the newest message into questions that stand alone: it splits one with several parts, and completes a
follow-up from what came before."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from deskgraph.agents.builtin import cues, mentions
from deskgraph.agents.builtin.conversation import Conversation, Exchange
from deskgraph.agents.builtin.matching import subject
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.routing.router import parts
from deskgraph.search.words import words

MAX_CHARS = 2000  # of a message that are read: its start and its end
MAX_PARTS = 4
_TURNS_BACK = 5
_SHORT_ANSWER_WORDS = 6
_KNOWN = "\n\nKnown so far:\n"
_BEFORE, _MENTIONED = "the question before", "mentioned"


@dataclass(frozen=True)
class Question:
    text: str
    given: Mapping[str, str] = field(default_factory=dict)  # the customer's answers, by what they were asked for
    before: str = ""  # the question that this one goes on from
    mentioned: Sequence[str] = ()  # what else the customer has written, newest first

    @property
    def queries(self) -> list[str]:
        """What to search for, the likeliest first."""
        if not self.before:
            return [self.text]
        together, own_words = f"{self.before} {self.text}", len(subject(self.text))
        return [self.text, together] if own_words > 1 else [together, self.text][: own_words + 1]

    def as_task(self) -> str:
        """For a specialist, who sees nothing else."""
        named = [text for text in self.mentioned if mentions.EMAIL.search(text) or mentions.ids(text)]
        facts = [*self.given.items(), (_BEFORE, self.before), *((_MENTIONED, text) for text in named[:_TURNS_BACK])]
        lines = [f"- {what}: {' '.join(value.split())}" for what, value in facts if value]
        return self.text + (_KNOWN + "\n".join(lines) if lines else "")

    @classmethod
    def of_task(cls, task: str) -> "Question":
        text, _, known = task.partition(_KNOWN)
        facts = re.findall(r"^- (.+?): (.*)$", known, re.MULTILINE)
        given = {what: value for what, value in facts if what not in (_BEFORE, _MENTIONED)}
        mentioned = [value for what, value in facts if what == _MENTIONED]
        return cls(clipped(text), given, dict(facts).get(_BEFORE, ""), mentioned)


def clipped(text: str) -> str:
    return text if len(text) <= MAX_CHARS else f"{text[: MAX_CHARS // 2]} {text[-MAX_CHARS // 2 :]}"


def substance(text: str) -> str:
    """Without greetings, thanks and "I am so-and-so", which would mislead a search."""
    if email := mentions.EMAIL.search(text):
        start, introduced = cues.SELF_INTRODUCTION.subn("", text[: email.start()])
        text = f"{start} {text[email.end() :].lstrip('.,，。 ')}" if introduced else text
    text = cues.THANKS.sub("", cues.GREETING.sub("", text))
    return re.sub(r"^[\s,.!;，。！；]+", "", text).strip()


def is_small_talk(text: str) -> bool:
    rest = cues.CLOSING.sub("", cues.WHAT_ARE_YOU.sub("", substance(text)))
    if cues.YES.match(rest) or cues.NO.match(rest) or cues.ASKS_FOR_HELP.match(rest):
        return True
    return not (words(rest) or (cues.ASKS_ABOUT.search(rest) and cues.QUESTION.search(rest)))


def questions(conversation: Conversation, phrases: Phrases, lookup_fit: Callable[[str], float]) -> list[Question]:
    """None for small talk. `lookup_fit` tells which part of an earlier message a lookup was for."""
    if conversation.is_task:
        return [Question.of_task(conversation.turn.text)]
    asked: list[Question] = []
    answers: list[str] = []
    turns = conversation.turns[-_TURNS_BACK:]
    for before, turn in zip([Exchange(""), *turns], turns, strict=False):
        text = clipped(turn.text)
        wanted = request["what"] if (request := phrases.said("ask", before.said)) else None
        if asked and wanted and _answers(text, wanted, phrases):
            waiting = max(asked, key=lambda question: lookup_fit(question.text))
            value = _picked(text, before.said) or text
            answers.append(f"{wanted}: {value}")
            asked = [replace(waiting, given={**waiting.given, wanted: value})]
        elif title := _chosen_article(text, before.said, phrases):
            asked = [Question(title)]
        elif not is_small_talk(text):
            asked = [_completed(part, asked, before.said) for part in _parts(text)]
        elif turn is turns[-1]:
            return []
    mentioned = [*reversed(answers), *(clipped(turn.text) for turn in reversed(conversation.turns))]
    return [replace(question, mentioned=[*mentioned, conversation.digest]) for question in asked]


def _answers(text: str, wanted: str, phrases: Phrases) -> bool:
    """Whether this is the value that the engine asked for, and not a change of subject."""
    has_value = mentions.EMAIL.search(text) or mentions.ids(text) or mentions.place(text) is not None
    if has_value or cues.DONT_KNOW.search(text):
        return not (cues.QUESTION.search(text) and len(subject(substance(text))) > 1)
    if cues.QUESTION.search(text) or cues.PERSON.search(text) or is_small_talk(text):
        return False
    is_code = wanted in phrases.spellings("email") or re.search(r"\b(?:ID|number|code|reference)$", wanted)
    return len(subject(text) - subject(wanted)) < 2 if is_code else len(text.split()) <= _SHORT_ANSWER_WORDS


def _chosen_article(text: str, last_reply: str, phrases: Phrases) -> str | None:
    """The heading that the customer picks from those that the engine offered."""
    place = 0 if cues.YES.match(text) else mentions.place(text)
    if place is None or not phrases.said("is_it_about", last_reply):
        return None
    offered = re.findall(r"^\d\. (.*)", last_reply, re.MULTILINE)
    return offered[place].replace("\\", "") if offered and place < len(offered) else None


def _parts(text: str) -> list[str]:
    found: list[str] = []
    for part in map(substance, parts(substance(text) or text)):
        leans = (not subject(part) or cues.LEANS.search(part)) and not cues.PERSON.search(part)
        if found and (leans or len(found) == MAX_PARTS):
            found[-1] += f" {part}"
        elif not is_small_talk(part):
            found.append(part)
    return found or [text]


def _completed(text: str, earlier: Sequence[Question], last_reply: str) -> Question:
    if picked := _picked(text, last_reply):
        text = f"{text} {picked}"
    about = subject(text)
    leans = picked or cues.GOES_ON.search(text) or not about or (cues.REFERS_BACK.search(text) and len(about) < 3)
    if not (earlier and leans):
        return Question(text)
    return Question(text, before=earlier[-1].before or earlier[-1].text)


def _picked(text: str, last_reply: str) -> str | None:
    """The id in the row that "the second one" points at."""
    if (place := mentions.place(text)) is None:
        return None
    rows = [found[0] for row in re.findall(r"^(?:\||-|\d+\.) .*", last_reply, re.M) if (found := mentions.ids(row))]
    return rows[place] if rows and place < len(rows) else None
