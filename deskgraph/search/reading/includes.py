"""Puts into an article the snippets that it includes, and the values of its variables."""

import posixpath
import re
import textwrap
from collections.abc import Callable, Collection, Mapping
from pathlib import PurePosixPath

from deskgraph.core.errors import BadInput
from deskgraph.search.reading.code import outside_code
from deskgraph.search.reading.components import TAG, attributes_of
from deskgraph.search.reading.front_matter import divide
from deskgraph.search.reading.generators import without_unseen

_MAX_DEPTH = 5
_MAX_SNIPPETS = 500
_IMPORT = re.compile(r"""^import\s++([\w\s,{}]{1,200}?)\sfrom\s++["']([^"'\n]{1,300}\.mdx?)["']""", re.MULTILINE)
_CONSTANT = re.compile(r"""^export\s++const\s++(\w++)\s*+=\s*+(?:(["'])(.*)\2|([\d.]++));?[ \t]*+$""", re.MULTILINE)
_USE = re.compile(
    r"(?P<indent>^[ \t]*+)?(?:"
    r"""--8<-- ++"(?P<mkdocs>[^"\n]++)\""""
    r"""|\{%-?\s*+include(?:_relative|_cached|-markdown)?\s++["']?(?P<liquid>[^\s"'%{}]++)(?P<given>[^{}]*)%\}"""
    r"|\{\{-?\s*+(?P<variable>[\w.]++)\s*+-?\}\}|\{(?P<expression>[\w.]++)\}"
    rf"|{TAG.pattern})",
    re.MULTILINE,
)
_GIVEN = re.compile(r"""\b(\w++)=(["'])(.*?)\2""")
# This matches a named part of a file for MkDocs, such as "--8<-- [start:address]".
_PART_MARK = re.compile(r"^.*--8<-- ++\[(start|end):([\w-]++)\].*+\n?", re.MULTILINE)


class Snippets:
    """Completes one article. It reads only the files in `paths`, so an include cannot reach outside the help folder."""

    def __init__(self, paths: Collection[str], read: Callable[[str], str], variables: Mapping[str, str]) -> None:
        self.used: set[str] = set()
        self.missing: set[str] = set()
        self._paths = paths
        self._read = read
        self._variables = variables
        self._count = 0

    def completed(self, path: str, source: str) -> str:
        """Return an article's source with all that it includes. Raises `BadInput` with the end of a sentence."""
        front_matter, body = divide(source)
        fields = _under(front_matter.fields(), "page.", "frontMatter.")
        return source.removesuffix(body) + self._completed(path, body, {**self._variables, **fields}, ())

    def _completed(self, path: str, body: str, variables: Mapping[str, str], outer: tuple[str, ...]) -> str:
        return outside_code(body, lambda prose: self._fill(path, prose, variables, (*outer, path)))

    def _fill(self, path: str, prose: str, given: Mapping[str, str], outer: tuple[str, ...]) -> str:
        variables = {**given, **_constants(prose)}
        components: dict[str, str] = {}
        for names, target in _IMPORT.findall(prose)[:_MAX_SNIPPETS]:
            found = self._find(path, target)
            if found:
                self.used.add(found)
                variables |= _constants(self._read(found))
                components |= dict.fromkeys(re.findall(r"\w+", names), target)

        def replace(use: re.Match[str]) -> str:
            indent = use["indent"] or ""
            if name := use["variable"] or use["expression"]:
                value = variables.get(name, variables.get(name.lower()))  # A component's attributes are in lower case.
                return use[0] if value is None else indent + value
            if use["name"]:
                arguments = attributes_of(use)
                target = arguments.get("file") if use["name"] == "Snippet" else components.get(use["name"])
            else:
                arguments = {name: value for name, _, value in _GIVEN.findall(use["given"] or "")}
                target = use["mkdocs"] or use["liquid"]
            if not target or use["end"]:
                return use[0]
            passed = _under(arguments, "", "props.", "include.")
            return textwrap.indent(self._snippet(path, target, variables | passed, outer), indent)

        return _USE.sub(replace, without_unseen(prose))

    def _snippet(self, path: str, target: str, variables: Mapping[str, str], outer: tuple[str, ...]) -> str:
        name, _, part = target.partition(":")
        found = self._find(path, name)
        if not found or found in outer or len(outer) > _MAX_DEPTH:
            return ""
        self.used.add(found)
        self._count += 1
        if self._count > _MAX_SNIPPETS:
            raise BadInput(f"it includes more than {_MAX_SNIPPETS} snippets")
        body = _part_of(divide(self._read(found)).body, part)
        return self._completed(found, body, variables, outer).strip()

    def _find(self, path: str, target: str) -> str | None:
        """Find a snippet. Its name may start at the site's root, which can be above the help folder or inside it."""
        parts = PurePosixPath(target.lstrip("/")).parts[-20:]
        for first in range(len(parts)):
            for folder in PurePosixPath(path).parents:
                for subfolder in ("", "_includes", "snippets"):
                    candidate = posixpath.normpath(folder.joinpath(subfolder, *parts[first:]))
                    if candidate in self._paths and candidate != path:
                        return candidate
        self.missing.add(target)
        return None


def _under(values: Mapping[str, str], *prefixes: str) -> dict[str, str]:
    """Name each value in all the ways that the site builders do."""
    return {prefix + name: value for name, value in values.items() for prefix in prefixes}


def _constants(mdx: str) -> dict[str, str]:
    return {name: text or number for name, _, text, number in _CONSTANT.findall(mdx)}


def _part_of(text: str, part: str) -> str:
    """Return the part of a file that MkDocs names, such as "address" or the lines "3:5". With no name, return all."""
    if lines := re.fullmatch(r"(\d{0,9}):?(\d{0,9})", part):
        chosen = text.split("\n")[max(int(lines[1] or 1) - 1, 0) : int(lines[2]) if lines[2] else None]
        return _PART_MARK.sub("", "\n".join(chosen))
    marks = {mark[1]: mark for mark in _PART_MARK.finditer(text) if mark[2] == part}
    return text[marks["start"].end() : marks["end"].start()] if len(marks) == 2 else ""
