"""Reads a site builder's own settings, for the files that it leaves out and the variables that it fills in."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml
from pathspec import GitIgnoreSpec

from deskgraph.core.errors import BadInput

SETTINGS_FILES = ("_config.yml", "mkdocs.yml", "docs.json", "mint.json", ".mintignore")


@dataclass
class Sites:
    """What the settings files in a help folder say. A pattern applies to the paths under its own folder."""

    exclusions: list[tuple[str, GitIgnoreSpec, str]] = field(default_factory=list)  # A folder, patterns, their file.
    variables: dict[str, str] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)

    def excluded_by(self, path: str) -> str:
        """Return the settings file that keeps a file off its site, or an empty text."""
        for folder, patterns, settings_file in self.exclusions:
            if path.startswith(folder) and patterns.match_file(path.removeprefix(folder)):
                return settings_file
        return ""


def read_sites(paths: Collection[str], read: Callable[[str], str]) -> Sites:
    """Read those of the paths that are settings files."""
    sites = Sites()
    for path in paths:
        if PurePosixPath(path).name in SETTINGS_FILES:
            try:
                _add(sites, PurePosixPath(path), read(path))
            except (BadInput, yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError):
                sites.unreadable.append(path)
    return sites


def _add(sites: Sites, file: PurePosixPath, text: str) -> None:
    folder = file.parent
    if file.name == ".mintignore":
        patterns = text.splitlines()
    elif file.suffix == ".json":
        patterns = ["/snippets/", "README.md", *_hidden_pages(json.loads(text).get("navigation"), is_hidden=False)]
    elif file.name == "mkdocs.yml":
        settings = yaml.load(text, yaml.BaseLoader) or {}  # This loader takes MkDocs' Python tags as plain text.
        pages = PurePosixPath(settings.get("docs_dir", "docs"))
        if pages.parts:
            _exclude(sites, folder, ["*", f"!/{pages}/**"], file)
        folder /= pages
        patterns = f"{settings.get('exclude_docs', '')}\n{settings.get('draft_docs', '')}".splitlines()
        sites.variables |= _texts(settings.get("extra") or {}, "")
    else:
        settings = yaml.load(text, yaml.BaseLoader) or {}
        patterns = [f"/{pattern.lstrip('/')}" for pattern in settings.get("exclude") or []]
        sites.variables |= _texts(settings, "site.")
    _exclude(sites, folder, patterns, file)


def _exclude(sites: Sites, folder: PurePosixPath, patterns: list[str], file: PurePosixPath) -> None:
    prefix = f"{folder}/" if folder.parts else ""
    sites.exclusions.append((prefix, GitIgnoreSpec.from_lines(patterns), str(file)))


def _texts(settings: dict[str, Any], prefix: str) -> dict[str, str]:
    """Return the settings that are texts, and those of the tables among them, by their dotted names."""
    texts: dict[str, str] = {}
    for name, value in settings.items():
        inner = {f"{name}.{key}": one for key, one in value.items()} if isinstance(value, dict) else {name: value}
        texts |= {prefix + key: one for key, one in inner.items() if isinstance(one, str)}
    return texts


def _hidden_pages(navigation: Any, *, is_hidden: bool) -> Iterator[str]:
    """Yield a pattern for each page in a group or a tab that Mintlify keeps out of its menus and its search."""
    if isinstance(navigation, list):
        for entry in navigation:
            if not isinstance(entry, str):
                yield from _hidden_pages(entry, is_hidden=is_hidden)
            elif is_hidden:
                yield f"/{entry.lstrip('/')}.md*"
    elif isinstance(navigation, dict):
        is_hidden |= navigation.get("hidden") is True and not navigation.get("searchable")
        for value in navigation.values():
            yield from _hidden_pages(value, is_hidden=is_hidden)
