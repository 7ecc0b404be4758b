"""Carries out `load_skill` and `remember`. Each takes effect through its step, and so only once and never in a fork."""

from deskgraph.core.errors import suggest
from deskgraph.core.step_parts import ToolResult
from deskgraph.desk.definition import Skill
from deskgraph.graphs.loop.assignment import Assignment
from deskgraph.graphs.loop.checked_call import CheckedCall
from deskgraph.tools.running import masked_and_cut


def load_skill(assignment: Assignment, call: CheckedCall) -> ToolResult:
    """Load one of the agent's skills. Its instructions go in the system prompt, which no long thread pushes out."""
    skills = {skill.name: skill for skill in assignment.agent.skills}
    name = call.args["name"]
    if name not in skills:
        return ToolResult.failure(f'You have no skill "{name[:80]}".{suggest(name, skills)}')
    if "file" in call.args:
        return _read_reference(assignment, skills[name], call.args["file"])
    return ToolResult(result="Loaded. Its instructions are now in your system prompt.", skill=name, grounds="")


def _read_reference(assignment: Assignment, skill: Skill, file: str) -> ToolResult:
    if file not in skill.references:
        return ToolResult.failure(f'This skill has no file "{file[:200]}".{suggest(file, skill.references)}')
    text, cut_at = masked_and_cut(skill.references[file], assignment.track.resources.settings)
    return ToolResult(result=text or "(The file is empty.)", cut_at=cut_at, skill=skill.name)


def remember(assignment: Assignment, call: CheckedCall) -> ToolResult:
    """Keep a fact about the customer. The journal adds it to their memory when it stores the call's step."""
    fact = assignment.track.resources.settings.masking(call.args["text"])
    return ToolResult(result="Remembered.", memory=fact, grounds="")
