"""Reads the agents that are written in Markdown: the files `agents/NAME.md`, with their front matter and prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.files import read_text
from deskgraph.core.vocabulary import HUMAN
from deskgraph.desk.definition import Agent, Partner, Skill
from deskgraph.desk.front_matter import split_front_matter
from deskgraph.desk.schema import Names, Table, Text, check, place
from deskgraph.desk.secrets import Address, Secret
from deskgraph.desk.settings import Settings
from deskgraph.desk.skills import read_skill, skill_folders


class _FrontMatter(Table):
    description: Text
    tools: Names = ()
    skills: Names = ()
    handoffs: Names | None = None
    consults: Names = ()
    weight: Annotated[float, Field(ge=0, le=1000)] = 1
    model: str | None = None
    provider: str | None = None
    reviewer: str | None = None
    a2a: Address | None = None
    key: Secret | None = None


def read_markdown_agent(
    name: str, path: Path, others: list[str], reviewers: Mapping[str, Path], settings: Settings
) -> Agent:
    """Read an agent's file. `others` has the names of the desk's other agents. Raises `BadInput` for a mistake."""
    text = read_text(path)
    given, prompt = split_front_matter(path, text, '"description:" and "tools:"')
    front = check(given, _FrontMatter, path, text)
    if front.a2a:
        _refuse_what_a_partner_lacks(front, prompt, path, text)
        partner = Partner(front.a2a, front.key or "", path)
        return Agent(name, front.description.strip(), prompt="", handoffs=tuple(others), partner=partner)
    if front.key:
        raise BadInput(f'{place(path, text, "key")} has a key, which is only for an agent with an "a2a" address.')

    def checked_agents(key: str, verb: str, listed: Sequence[str], also_allowed: str) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(other.lower() for other in listed))
        for other in names:
            if other not in (also_allowed, *others):
                where = place(path, text, key, other)
                raise BadInput(f'{where} {verb} "{other}", which is not another agent.{suggest(other, others)}')
        return names

    handoffs = checked_agents("handoffs", "hands off to", others if front.handoffs is None else front.handoffs, HUMAN)
    # One who consults itself is refused later, as a circle.
    consults = checked_agents("consults", "consults", front.consults, name)
    reviewer = (front.reviewer or "").lower()
    if reviewer and reviewer not in reviewers:
        where = place(path, text, "reviewer")
        raise BadInput(f"{where}: there is no reviewers/{reviewer}.md.{suggest(reviewer, reviewers)}")
    if front.provider and not front.model:
        raise BadInput(f'{place(path, text, "provider")} names a provider, so it needs a "model" too.')
    skills = _read_skills(front.skills, path, text)
    return Agent(
        name=name,
        description=front.description.strip(),
        prompt=prompt,
        tools=_with_implied(front.tools, settings),
        skills=tuple(replace(skill, tools=_with_implied(skill.tools, settings)) for skill in skills),
        handoffs=tuple(other for other in handoffs if other != HUMAN),
        consults=consults,
        weight=front.weight,
        model=front.model,
        provider=front.provider,
        policy=read_text(reviewers[reviewer]).strip() if reviewer else None,
    )


def _refuse_what_a_partner_lacks(front: _FrontMatter, prompt: str, path: Path, text: str) -> None:
    """Raise `BadInput` for a setting or a prompt that could have no effect on another company's agent."""
    for key in sorted(front.model_fields_set - {"description", "a2a", "key"}):
        if getattr(front, key):
            raise BadInput(f'{place(path, text, key)}: another company runs this agent, so it takes no "{key}".')
    if prompt:
        raise BadInput(f'{path}: another company runs this agent, so it takes no prompt. Delete all below the "---".')


def _with_implied(tools: Sequence[str], settings: Settings) -> tuple[str, ...]:
    """Add the tools that the listed ones need. A click alone sends no form, so whoever clicks needs `submit_form`."""
    implied = ["submit_form"] if settings.browser and "click" in tools else []
    return tuple(dict.fromkeys([*tools, *implied]))


def _read_skills(names: Sequence[str], agent_file: Path, text: str) -> list[Skill]:
    """Read the skills that an agent lists. A folder that no agent lists is left alone."""
    folders = skill_folders(agent_file.parent.parent) if names else {}
    skills = []
    for name in dict.fromkeys(name.lower() for name in names):
        if name not in folders:
            where = place(agent_file, text, "skills", name)
            raise BadInput(f"{where}: there is no skills/{name}/SKILL.md.{suggest(name, folders)}")
        skills.append(read_skill(folders[name]))
    return skills
