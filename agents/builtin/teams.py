"""Picks the team for a question, from the router's opinion and from what each team's tools can do."""

from collections.abc import Mapping

from deskgraph.agents.builtin.abilities import Abilities
from deskgraph.agents.builtin.matching import STRONG_FIT
from deskgraph.agents.builtin.questions import Question
from deskgraph.agents.routing.parts import is_follow_up
from deskgraph.agents.routing.router import Router
from deskgraph.agents.routing.wishes import Wish, wish_in
from deskgraph.core.vocabulary import HUMAN

_LIKELY = 0.2  # A thread is not moved for a chance lower than this.
_SURE_OF_HUMAN = 0.7  # This is higher, because a needless call for a person costs more than a wrong team.


def team_for(question: Question, owner: str, teams: Mapping[str, Abilities], router: Router) -> str:
    """Return the one of `teams` that should take a question, or `human`. When in doubt, return the owner."""
    if question.is_title and teams[owner].can_search:
        return owner  # It has just offered that article.
    wish = wish_in(question.text)
    if wish is Wish.PERSON:
        return HUMAN
    route = router.route(question.text)
    if route.team == HUMAN and route.confidence >= _SURE_OF_HUMAN and wish is not Wish.NO_PERSON:
        return HUMAN
    if len(teams) == 1:
        return owner
    chances = {name: route.chances.get(name, 0.0) for name in teams}
    likeliest = max(chances, key=lambda name: (chances[name], name == owner))
    stays = question.follows or is_follow_up(question.text) or chances[likeliest] < _LIKELY
    return _able_team(question, owner if stays else likeliest, teams, chances)


def _able_team(question: Question, preferred: str, teams: Mapping[str, Abilities], chances: Mapping[str, float]) -> str:
    """Return the preferred team, unless it has no way to answer or another team's tool fits far better."""
    if teams[preferred].is_opaque:
        return preferred
    scores = {}
    for name, abilities in teams.items():
        fit = abilities.requested_write(question) or abilities.best_lookup(question)
        if fit:
            scores[name] = fit.score
    if scores:
        ablest = max(scores, key=lambda name: (scores[name], name == preferred, chances[name]))
        # Articles are of no use once the customer has given a value for a lookup.
        cannot_answer = preferred not in scores and (question.given or not teams[preferred].can_search)
        if cannot_answer or scores[ablest] - scores.get(preferred, 0) >= STRONG_FIT:
            return ablest
    if preferred in scores or teams[preferred].can_search:
        return preferred
    searchers = [name for name in teams if teams[name].can_search]
    return max(searchers, key=lambda name: chances[name], default=preferred)
