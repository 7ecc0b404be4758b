"""Makes one reply: it shares out the message's questions, answers this agent's, and passes on the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from deskgraph.agents.builtin import cues, lead, markdown, mentions
from deskgraph.agents.builtin.answers import Answer, Outcome
from deskgraph.agents.builtin.conversation import Call, Conversation, Needs
from deskgraph.agents.builtin.matching import subject
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question, clipped, questions
from deskgraph.agents.builtin.skills import Skills
from deskgraph.agents.builtin.teams import team_for
from deskgraph.agents.router import Router
from deskgraph.desk.model import HUMAN, Desk
from deskgraph.steps import Json
from deskgraph.text import shorten
from deskgraph.tools.transfers import TRANSFER


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    sources: Sequence[Json] = ()
    gives_up: bool = False


@dataclass(frozen=True)
class Responder:
    desk: Desk
    router: Router
    agent: str
    teams: Mapping[str, Skills]  # who could take a question: this agent and those it may transfer to, or specialists
    conversation: Conversation
    phrases: Phrases

    def reply(self) -> Reply:
        try:
            if self.conversation.is_task:
                return self._report()
            answers, passed_on = self._work()
        except Needs as needs:
            return Reply(calls=needs.calls)
        outcomes = {answer.outcome for answer in answers}
        texts = [answer.text for answer in answers if answer.text]
        if texts or cues.WHAT_ARE_YOU.search(self._message):
            texts = [*self._introduction(), *texts]
        sources = [source for answer in answers for source in answer.sources]
        reply = Reply("\n\n".join(dict.fromkeys(texts)), sources=sources)
        if Outcome.PERSON in outcomes:
            return replace(reply, calls=[self._transfer(HUMAN, self._message)])
        if Outcome.STUCK in outcomes:
            return replace(reply, gives_up=True)
        return replace(reply, calls=[passed_on] if passed_on else [])

    @property
    def _message(self) -> str:
        return clipped(self.conversation.turn.text)

    def _report(self) -> Reply:
        """A specialist leaves it to the lead to ask again or to call a person."""
        answer = self.teams[self.agent].answer(Question.of_task(self.conversation.turn.text))
        return Reply(answer.text, sources=answer.sources)

    def _work(self) -> tuple[list[Answer], Call | None]:
        turn = self.conversation.turn
        answers = self._writes()
        asked = questions(self.conversation, self.phrases, lambda text: max(s.fit(text) for s in self.teams.values()))
        if any(result.wrote for result in turn.results) and (answers and turn.called or not asked):
            asked = [one for one in asked[1:] and asked if not any(s.action(one) for s in self.teams.values())]
            if answers and not asked:
                return answers, None
        if not asked:
            return [*answers, self._small_talk()], None
        if cues.NO_HELP.search(self._message) and self.conversation.last_reply and len(asked) == 1:
            return [Answer(self.phrases.say("no_answer"), Outcome.STUCK)], None

        mine, passed_on = self._share(asked)
        found, needed = list[tuple[Question, Answer]](), list[Call]()
        for team, question in mine:
            try:
                found.append((question, self._answer(team, question)))
            except Needs as needs:
                needed += [call for call in needs.calls if call not in needed]
        if needed:
            raise Needs(*needed)
        return [*answers, *self._settled(found, alone=not (answers or passed_on or turn.said))], passed_on

    def _share(self, asked: Sequence[Question]) -> tuple[list[tuple[str, Question]], Call | None]:
        """The questions to answer now, each with its team, and the transfer for the others."""
        turn, leads = self.conversation.turn, self.agent not in self.teams
        owner = lead.last_consulted(self.desk, self.conversation) if leads else self.agent
        if leads or not turn.handoffs:
            shares = [(team_for(question, owner, self.teams, self.router), question) for question in asked]
            if leads:
                return shares, None
        else:
            shares = self._handed_over(asked)
        mine = [(team, question) for team, question in shares if team in (self.agent, HUMAN)]
        others = [(team, question) for team, question in shares if team not in (self.agent, HUMAN)]
        if not others:
            return mine, None
        may_pass_on = turn.handoffs < self.desk.settings.max_handoffs and (mine or not turn.handoffs)
        if not may_pass_on:
            return [(team if team == HUMAN else self.agent, question) for team, question in shares], None
        # Whoever is last calls the person, so that no question is left behind.
        team = others[0][0]
        reason = " ".join(question.text for _, question in shares if _ != self.agent)
        return [share for share in mine if share[0] != HUMAN], self._transfer(team, reason, shorten_to=None)

    def _handed_over(self, asked: Sequence[Question]) -> list[tuple[str, Question]]:
        """The transfer's reason holds the questions that are still open. A chat model's does not, and then all are."""
        turn = self.conversation.turn
        reason = next((str(c.args.get("reason")) for c in reversed(turn.called) if c.tool.startswith(TRANSFER)), "")
        left = [question for question in asked if question.text in reason] or asked
        fresh = {
            name: skills for name, skills in self.teams.items() if name == self.agent or name not in dict(turn.replies)
        }
        teams = fresh if left[1:] else {self.agent: self.teams[self.agent]}
        return [(team_for(question, self.agent, teams, self.router), question) for question in left]

    def _answer(self, team: str, question: Question) -> Answer:
        if team == HUMAN:
            return Answer(outcome=Outcome.PERSON)
        if team == self.agent:
            return self.teams[team].answer(question)
        return lead.consult(team, question, self.conversation, self.phrases)

    def _settled(self, found: Sequence[tuple[Question, Answer]], *, alone: bool) -> list[Answer]:
        """Asks once, and then gives up. `alone`: nobody else says anything in this turn."""
        say, last_reply = self.phrases.say, self.conversation.last_reply
        if alone and all(answer.outcome is Outcome.UNSURE for _, answer in found):
            asked_before = self._offered_a_person or self.phrases.said("not_found", last_reply) is not None
            return [Answer(say("no_answer"), Outcome.STUCK) if asked_before else Answer(say("unsure"))]
        answers = []
        for question, answer in found:
            missing = self.phrases.said("not_found", answer.text)
            if missing is not None and self.phrases.said("not_found", last_reply) is not None:
                answers.append(Answer(say("not_found", **{"value": "", **missing}), Outcome.STUCK))
            elif answer.outcome is not Outcome.UNSURE:
                answers.append(answer)
            elif not found[1:] or (cues.QUESTION.search(question.text) and subject(question.text)):  # not an aside
                answers.append(Answer(say("unsure_of_part", question=markdown.escape(question.text, 120))))
        return answers or ([Answer(say("unsure"))] if found else [])

    @property
    def _offered_a_person(self) -> bool:
        last_reply = self.conversation.last_reply
        return any(self.phrases.said(key, last_reply) is not None for key in ("unsure", "unsure_of_part"))

    def _writes(self) -> list[Answer]:
        """How the changes ended that a chat model began before it went down."""
        answers = []
        for result in self.conversation.turn.unreported:
            if not result.failed:
                answers.append(Answer(self.phrases.say("done")) + Answer(markdown.show(result.value, self.phrases)))
            else:
                decided = "declined" in result.text
                answers.append(Answer(self.phrases.say("not_done"), Outcome.ANSWERED if decided else Outcome.STUCK))
        return answers

    def _small_talk(self) -> Answer:
        text = self._message
        if cues.YES.match(text) and self._offered_a_person:
            return Answer(outcome=Outcome.PERSON)
        if cues.NO.match(text):
            return Answer(self.phrases.say("go_on"))
        if cues.NO_HELP.search(text):
            return Answer(self.phrases.say("no_answer"), Outcome.STUCK)
        lines = {"welcome": cues.THANKS, "go_on": cues.CLOSING, "greeting": cues.GREETING}
        return Answer(self.phrases.say(next((key for key, cue in lines.items() if cue.search(text)), "listening")))

    def _introduction(self) -> list[str]:
        turns = self.conversation.turns[-1:] if cues.WHAT_ARE_YOU.search(self._message) else self.conversation.turns
        known = any(self.phrases.said("intro", turn.said) is not None for turn in turns)
        return [] if known else [self.phrases.say("intro")]

    @staticmethod
    def _transfer(team: str, reason: str, shorten_to: int | None = 200) -> Call:
        return Call(
            TRANSFER + team, {"reason": f"The customer wrote: {shorten(reason, shorten_to) if shorten_to else reason}"}
        )


def writes_chinese(conversation: Conversation) -> bool:
    """A message that is only an address or an id is in the language of the one before."""
    for turn in reversed(conversation.turns):
        if cues.HAN.search(text := clipped(turn.text)):
            return not cues.KANA.search(text)
        if len([word for word in mentions.without_values(text).split() if word.isalpha()]) > 1:
            break
    return False
