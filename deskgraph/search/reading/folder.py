"""Decides which files of a help folder are articles, and reads them. It says why it skips each of the others."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_bytes, read_text
from deskgraph.search.reading.documents import DOCUMENT_SUFFIXES
from deskgraph.search.reading.front_matter import divide
from deskgraph.search.reading.includes import Snippets
from deskgraph.search.reading.sites import SETTINGS_FILES, Sites, read_sites

MAX_ARTICLE_CHARS = 2_000_000
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
HTML_SUFFIXES = (".html", ".htm")
_TEXT_SUFFIXES = (*MARKDOWN_SUFFIXES, *HTML_SUFFIXES, ".txt")

_UNREAD_FOLDERS = (".", "__MACOSX", "node_modules")  # These are the starts of their names.
_UNPUBLISHED_FOLDERS = {"drafts", "_drafts", "_includes", "_layouts", "_partials", "_snippets", "_site"}


class Stamp(NamedTuple):
    """What shows that a file has changed, without reading it."""

    size: int
    changed_at_ns: int


class ArticleFile(NamedTuple):
    """An article's file: its text with all that it includes, or the bytes of a document."""

    content: str | bytes
    is_internal: bool


@dataclass
class Shelf:
    """What a help folder holds. The keys are paths, relative to the folder."""

    files: dict[str, ArticleFile] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # Why each is skipped, as the end of a sentence.
    broken: dict[str, BadInput] = field(default_factory=dict)  # These should be articles, and cannot be read.


def stamps_of(root: Path) -> dict[str, Stamp | None]:
    """List a help folder's files. A broken link has no stamp, and nor has a folder that is not looked into."""
    stamps: dict[str, Stamp | None] = {}
    for file in _walk(root):
        path = file.relative_to(root).as_posix()
        try:
            status = file.stat()
        except OSError:
            stamps[path] = None
        else:
            stamps[path] = None if file.is_dir() else Stamp(status.st_size, status.st_mtime_ns)
    return stamps


def _walk(root: Path) -> Iterator[Path]:
    seen = set()
    for folder_name, subfolders, file_names in os.walk(root, followlinks=True):
        folder = Path(folder_name)
        real_folder = folder.resolve()
        if real_folder in seen:  # A link has led back to it.
            subfolders.clear()
            continue
        seen.add(real_folder)
        unread = [name for name in subfolders if name.startswith(_UNREAD_FOLDERS)]
        subfolders[:] = sorted(set(subfolders) - set(unread))
        yield from (folder / name for name in sorted(file_names + unread))


def read_shelf(root: Path, paths: list[str]) -> Shelf:
    """Read the files at these paths, and sort them into articles and the rest."""
    reader = _ShelfReader(root, paths)
    for path in paths:
        try:
            reader.add(path)
        except BadInput as error:
            reader.shelf.broken[path] = error
    shelf = reader.shelf
    for path in reader.snippets & shelf.files.keys():
        if not divide(reader.read(path)).front_matter.field("title"):
            del shelf.files[path]
            shelf.skipped[path] = "it is a snippet, which other articles include"
    return shelf


class _ShelfReader:
    """Fills a shelf, one file at a time."""

    def __init__(self, root: Path, paths: list[str]) -> None:
        self._root = root
        self.read = cache(self._read)
        self.shelf = Shelf()
        self.snippets: set[str] = set()
        self._texts = {path for path in paths if _is_text(path)}
        self._sites: Sites = read_sites(paths, self.read)

    def add(self, path: str) -> None:
        """Put a file on the shelf, or note why it is skipped."""
        reason = self._reason_to_skip(path)
        if reason:
            self.shelf.skipped[path] = reason
        elif path not in self._texts:
            self._add_document(path)
        elif path.lower().endswith(MARKDOWN_SUFFIXES):
            self.shelf.files[path] = ArticleFile(self._completed(path), self._is_internal(path))
        else:
            self.shelf.files[path] = ArticleFile(self.read(path), self._is_internal(path))

    def _reason_to_skip(self, path: str) -> str:
        file = PurePosixPath(path)
        if file.name in SETTINGS_FILES:
            problem = ", and cannot be read, so what they leave out is not left out"
            return "it holds the site's settings" + (problem if path in self._sites.unreadable else "")
        if file.name.startswith((".", "~")):
            return "its name marks it as hidden"
        if file.suffix.lower() not in _TEXT_SUFFIXES + DOCUMENT_SUFFIXES:
            return "it is not Markdown, MDX, HTML, text, PDF or Word (.docx)"
        if file.name.startswith("_") and file.stem != "_index":
            return "its name marks it as a snippet"
        if _UNPUBLISHED_FOLDERS.intersection(path.lower().split("/")[:-1]):
            return "its folder is for drafts or for parts of pages"
        if settings_file := self._sites.excluded_by(path):
            return f"{settings_file} keeps it off the site"
        mark = divide(self.read(path)).front_matter.unpublished_by if path in self._texts else ""
        return f'it says "{mark}"' if mark else ""

    def _add_document(self, path: str) -> None:
        try:
            self.shelf.files[path] = ArticleFile(read_bytes(self._root / path), self._is_internal(path))
        except BadInput as error:
            self.shelf.skipped[path] = str(error).rstrip(".")

    def _is_internal(self, path: str) -> bool:
        if "internal" in path.lower().split("/")[:-1]:
            return True
        return path in self._texts and divide(self.read(path)).front_matter.is_internal

    def _completed(self, path: str) -> str:
        """Read an article with its snippets. An internal snippet is left out of an article that customers see."""
        is_internal = self._is_internal(path)
        room = MAX_ARTICLE_CHARS

        def read_snippet(snippet: str) -> str:
            nonlocal room
            text = self.read(snippet) if is_internal or not self._is_internal(snippet) else ""
            room -= len(text)
            if room < 0:
                raise BadInput(f"it includes more than {MAX_ARTICLE_CHARS:,} characters")
            return text

        source = self.read(path)
        snippets = Snippets(self._texts, read_snippet, self._sites.variables)
        try:
            completed = snippets.completed(path, source)
        except BadInput as error:
            raise BadInput(f"{self._root / path} cannot be read: {str(error).rstrip('.')}.") from None
        self.snippets |= snippets.used
        for target in snippets.missing:
            self.shelf.skipped[target] = f"{path} includes it, and it is not in the help folder"
        return completed

    def _read(self, path: str) -> str:
        file = self._root / path
        text = read_text(file)
        if len(text) > MAX_ARTICLE_CHARS:
            raise BadInput(f"{file} is longer than the limit of {MAX_ARTICLE_CHARS:,} characters. Split it.")
        return text


def _is_text(path: str) -> bool:
    return path.lower().endswith(_TEXT_SUFFIXES) and not PurePosixPath(path).name.startswith(".")
