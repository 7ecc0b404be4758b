"""Works out in which queue a thread waits for a person, and by when the first reply is due."""

from collections.abc import Iterable

from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.step_parts import Placement
from deskgraph.core.vocabulary import GENERAL
from deskgraph.desk.settings import Settings


def queue_for(agents: Iterable[str], settings: Settings) -> str:
    """Return the queue of the first of these agents that has one."""
    queues = (name for agent in agents for name, queue in settings.queues.items() if agent in queue.agents)
    return next(queues, GENERAL)


def placement_in(queue: str, since: float, settings: Settings) -> Placement:
    """Place a thread that has waited since this moment in a queue. Only opening hours count toward its time."""
    within = settings.all_queues[queue].first_reply_within
    if within is None:
        return Placement(queue=queue)
    due_at = settings.hours.after_working(since, within, settings.zone) if settings.hours else since + within
    return Placement(queue=queue, due_at=round(due_at, 3))


def checked_queue(given: str, settings: Settings) -> str:
    """Return the name of one of the desk's queues, given in any letter case. Raises `BadInput`."""
    name = given.strip().lower()
    if name not in settings.all_queues:
        raise BadInput(f"There is no queue {given[:60]!a}.{suggest(name, settings.all_queues)}")
    return name
