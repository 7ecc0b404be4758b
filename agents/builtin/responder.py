"""Makes one reply: it shares out the message's questions, answers this agent's, and passes on the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from deskgraph.agents.builtin import cues, lead, markdown, mentions
from deskgraph.agents.builtin.answers import Ending, Response
from deskgraph.agents.builtin.conversation import Call, Conversation, Needs
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.questions import Question, clipped, questions
from deskgraph.agents.builtin.skills import Skills
from deskgraph.agents.builtin.teams import team_for
from deskgraph.agents.routing.router import Router
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import HUMAN, Json
from deskgraph.desk.definition import Desk
from deskgraph.tools.teamwork import TRANSFER

Share = tuple[str, Question]  # with the team that it is for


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
        endings = {answer.ending for answer in answers}
        texts = [answer.text for answer in answers if answer.text]
        if texts or cues.WHAT_ARE_YOU.search(self._message):
            texts = [*self._introduction(), *texts]
        sources = [source for answer in answers for source in answer.sources]
        reply = Reply("\n\n".join(dict.fromkeys(texts)), sources=sources)
        if Ending.PERSON in endings:
            return replace(reply, calls=[_transfer(HUMAN, shorten(self._message, 200))])
        if Ending.STUCK in endings:
            return replace(reply, gives_up=True)
        return replace(reply, calls=[passed_on] if passed_on else [])

    @property
    def _message(self) -> str:
        return clipped(self.conversation.turn.text)

    def _report(self) -> Reply:
        """A specialist leaves it to the lead to ask again or to call a person."""
        answer = self.teams[self.agent].answer(Question.of_task(self.conversation.turn.text))
        return Reply(answer.text, sources=answer.sources)

    def _work(self) -> tuple[list[Response], Call | None]:
        turn, reports = self.conversation.turn, self._writes()
        asked = questions(self.conversation, self.phrases, lambda text: max(s.fit(text) for s in self.teams.values()))
        if any(result.wrote for result in turn.results):
            asked = self._besides_the_write(asked)
        if not asked:
            return reports or [self._small_talk()], None
        if cues.NO_HELP.search(self._message) and self.conversation.last_reply and len(asked) == 1:
            return [*reports, Response(self.phrases.say("no_answer"), Ending.STUCK)], None

        mine, passed_on = self._share(asked)
        found, needed = list[tuple[Question, Response]](), list[Call]()
        for team, question in mine:
            try:
                found.append((question, self._answer(team, question)))
            except Needs as needs:
                needed += [call for call in needs.calls if call not in needed]
        if needed:
            raise Needs(*needed)
        return [*reports, *self._settled(found, alone=not (reports or passed_on or turn.said))], passed_on

    def _besides_the_write(self, asked: list[Question]) -> list[Question]:
        """A message of one part led to the write, unless it came while the write waited for approval."""
        if len(asked) == 1 and not self.conversation.turn.began_with_a_write:
            return []
        return [question for question in asked if not any(team.action(question) for team in self.teams.values())]

    def _share(self, asked: Sequence[Question]) -> tuple[list[Share], Call | None]:
        """The questions to answer now, each with its team, and the transfer for the others."""
        turn = self.conversation.turn
        if self.agent not in self.teams:
            owner = lead.last_consulted(self.desk, self.conversation)
            return [(team_for(question, owner, self.teams, self.router), question) for question in asked], None
        shares = self._handed_over(asked) if turn.handoffs else self._shares(asked, self.teams)
        mine = [(team, question) for team, question in shares if team == self.agent]
        next_team = next((team for team, _ in shares if team not in (self.agent, HUMAN)), None)
        if next_team and turn.handoffs < self.desk.settings.max_handoffs and (mine or not turn.handoffs):
            # A request for a person goes along too, so that no question is left behind.
            return mine, _transfer(next_team, " ".join(one.text for team, one in shares if team != self.agent))
        return [(team if team == HUMAN else self.agent, question) for team, question in shares], None

    def _shares(self, asked: Sequence[Question], teams: Mapping[str, Skills]) -> list[Share]:
        return [(team_for(question, self.agent, teams, self.router), question) for question in asked]

    def _handed_over(self, asked: Sequence[Question]) -> list[Share]:
        """The questions that are still open. None goes back to a team that has had the thread in this turn."""
        turn = self.conversation.turn
        reason = next((str(c.args.get("reason")) for c in reversed(turn.called) if c.tool.startswith(TRANSFER)), "")
        if not (left := [question for question in asked if question.text in reason]):  # a chat model's transfer
            replied = {author for author, text in turn.replies if text} - {self.agent}
            left = [question for team, question in self._shares(asked, self.teams) if team not in replied]
        visited = {author for author, _ in turn.replies} - {self.agent}
        return self._shares(left or asked, {name: one for name, one in self.teams.items() if name not in visited})

    def _answer(self, team: str, question: Question) -> Response:
        if team == HUMAN:
            return Response(ending=Ending.PERSON)
        if team == self.agent:
            return self.teams[team].answer(question)
        return lead.consult(team, question, self.conversation, self.phrases)

    def _settled(self, found: Sequence[tuple[Question, Response]], *, alone: bool) -> list[Response]:
        """Asks once, and then gives up. `alone`: nobody else says anything in this turn."""
        say = self.phrases.say
        if alone and all(answer.ending is Ending.UNSURE for _, answer in found):
            asked_before = self._last_said("unsure", "unsure_of_part", "is_it_about", "not_found")
            return [Response(say("no_answer"), Ending.STUCK) if asked_before else found[0][1]]
        answers = []
        for question, answer in found:
            if (missing := self.phrases.said("not_found", answer.text)) and self._last_said("not_found"):
                answers.append(Response(missing[0], Ending.STUCK))
            elif answer.ending is not Ending.UNSURE:
                answers.append(answer)
            elif not found[1:] or cues.QUESTION.search(question.text):  # and not a remark beside the question
                answers.append(Response(say("unsure_of_part", question=markdown.escape(question.text, 120))))
        return answers or ([Response(say("unsure"))] if found else [])

    def _last_said(self, *keys: str) -> bool:
        return any(self.phrases.said(key, self.conversation.last_reply) for key in keys)

    def _writes(self) -> list[Response]:
        """How the changes ended that a chat model began before it went down."""
        answers = []
        for result in self.conversation.turn.unreported:
            if not result.failed:
                answers.append(Response(self.phrases.say("done")) + Response(markdown.show(result.value, self.phrases)))
            else:
                ending = Ending.ANSWERED if result.declined else Ending.STUCK
                answers.append(Response(self.phrases.say("not_done"), ending))
        return answers

    def _small_talk(self) -> Response:
        text = self._message
        if cues.YES.match(text) and self._last_said("unsure", "unsure_of_part"):
            return Response(ending=Ending.PERSON)
        if cues.NO.match(text) and self._last_said("is_it_about"):
            return Response(self.phrases.say("no_answer"), Ending.STUCK)
        if cues.NO.match(text):
            return Response(self.phrases.say("go_on"))
        if cues.NO_HELP.search(text) and self.conversation.last_reply:
            return Response(self.phrases.say("no_answer"), Ending.STUCK)
        lines = {"welcome": cues.THANKS, "go_on": cues.CLOSING, "greeting": cues.GREETING}
        return Response(self.phrases.say(next((key for key, cue in lines.items() if cue.search(text)), "listening")))

    def _introduction(self) -> list[str]:
        turns = self.conversation.turns[-1:] if cues.WHAT_ARE_YOU.search(self._message) else self.conversation.turns
        known = any(self.phrases.said("intro", turn.said) for turn in turns)
        return [] if known else [self.phrases.say("intro")]


def _transfer(team: str, words: str) -> Call:
    return Call(TRANSFER + team, {"reason": f"The customer wrote: {words}"})


def writes_chinese(conversation: Conversation) -> bool:
    """A message that is only an address or an id is in the language of the one before."""
    for turn in reversed(conversation.turns):
        if cues.HAN.search(text := clipped(turn.text)):
            return not cues.KANA.search(text)
        if len([word for word in mentions.without_values(text).split() if word.isalpha()]) > 1:
            break
    return False
