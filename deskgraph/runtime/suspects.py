"""Finds the turn that keeps killing its process, by running the turns that died with it in ever smaller groups."""

from collections.abc import Iterable, Mapping

MAX_ATTEMPTS = 5  # After this many, a turn goes to a person.
# A turn at one of these attempts is a suspect. This many suspects may run in its process at once, itself included.
_ROOM_BY_ATTEMPT = {3: 32, 4: 4, MAX_ATTEMPTS: 1}


def that_may_start(attempts_made: Mapping[str, int], attempts_running: Iterable[int]) -> list[str]:
    """Choose among threads whose process has died, given which attempt each turn that is running here is at."""
    rooms = [_ROOM_BY_ATTEMPT[attempt] for attempt in attempts_running if attempt in _ROOM_BY_ATTEMPT]
    chosen = []
    for thread_id, attempts in attempts_made.items():
        room = _ROOM_BY_ATTEMPT.get(attempts + 1)
        if room:
            if len(rooms) >= min([room, *rooms]):
                continue
            rooms.append(room)
        chosen.append(thread_id)
    return chosen
