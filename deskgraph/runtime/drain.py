"""The time between the signal to stop and the end of the process."""

import math
import time
from dataclasses import dataclass, field

from deskgraph.core.step_parts import agent_behind
from deskgraph.desk.settings import Settings
from deskgraph.tools.tool import Tool


@dataclass
class Drain:
    """Knows how long this process has left, and which turns it has left to the next one."""

    ends_at: float = math.inf  # By `time.monotonic`.
    given_back: set[str] = field(default_factory=set)  # The ids of those turns' threads.

    @property
    def has_begun(self) -> bool:
        return self.ends_at < math.inf

    @property
    def seconds_left(self) -> float:
        return max(0, self.ends_at - time.monotonic())

    def may_cut_off(self, tool: Tool, settings: Settings) -> bool:
        """Say whether a write that began now could be stopped halfway, with no safe way to try it again."""
        longest = settings.turn_timeout if agent_behind(tool.name) else settings.tool_timeout
        return not tool.repeatable and self.seconds_left < longest

    def is_over_for(self, thread_id: str) -> bool:
        """Say whether this process will do no more for a thread."""
        return not self.seconds_left or thread_id in self.given_back
