"""Picks the team for a question, from the router's opinion and from what each team's tools can do."""

from collections.abc import Mapping

from deskgraph.agents.builtin import cues
from deskgraph.agents.builtin.matching import STRONG
from deskgraph.agents.builtin.questions import Question
from deskgraph.agents.builtin.skills import Skills
from deskgraph.agents.routing.router import Router, is_follow_up
from deskgraph.core.vocabulary import HUMAN

_LIKELY = 0.2  # the least chance for which a thread is moved
_SURE_OF_HUMAN = 0.7  # a wrong call for a person costs more than a wrong team


def team_for(question: Question, owner: str, teams: Mapping[str, Skills], router: Router) -> str:
    """One of `teams`, or `human`. In doubt it is the `owner`."""
    if cues.PERSON.search(question.text) and not cues.NO_PERSON.search(question.text):
        return HUMAN
    route = router.route(question.text)
    if route.team == HUMAN and route.confidence >= _SURE_OF_HUMAN and not cues.NO_PERSON.search(question.text):
        return HUMAN
    if len(teams) == 1:
        return owner
    chances = {name: route.chances.get(name, 0.0) for name in teams}
    likeliest = max(chances, key=lambda name: (chances[name], name == owner))
    stays = question.before or is_follow_up(question.text) or chances[likeliest] < _LIKELY
    team = owner if stays else likeliest

    fits = {name: fit.score for name, one in teams.items() if (fit := one.action(question) or one.lookup(question))}
    if fits:
        ablest = max(fits, key=lambda name: (fits[name], name == team, chances[name]))
        has_nothing = team not in fits and (question.given or not teams[team].searches)
        if has_nothing or fits[ablest] - fits.get(team, 0) >= STRONG:
            return ablest
    if team in fits or teams[team].searches:
        return team
    return max((name for name in teams if teams[name].searches), key=lambda name: chances[name], default=team)
