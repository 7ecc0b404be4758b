"""Writes imported pages into the help folder, and never over a file that a person has written or edited."""

import hashlib
import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import yaml

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text
from deskgraph.core.vocabulary import without_empty
from deskgraph.search.reading.front_matter import divide

# An imported file has a digest of the rest of itself, which shows whether it has been edited since.
_DIGEST_LINE = re.compile(r"^imported: (\w+)\n", re.MULTILINE)
_MAX_NAME_BYTES = 150


@dataclass(frozen=True)
class ImportedPage:
    """A page of a help centre, as Markdown."""

    path: str  # Where it goes in the help folder. `path_for` makes it.
    title: str
    text: str
    url: str = ""
    draft: bool = False
    internal: bool = False


@dataclass(frozen=True)
class FailedPage:
    """A page that could not be imported."""

    name: str
    cause: str


class Stored(Enum):
    """What came of storing a page."""

    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    KEPT = "kept as edited"


def path_for(*parts: str) -> str:
    """Make a file's path from the parts of an address. It stays inside the folder, and is valid on every system."""
    return "/".join(map(_file_name, parts)) + ".md"


def _file_name(part: str) -> str:
    name = re.sub(r"""[\0-\x20\x7f<>:"/\\|?*]+""", "-", part).strip("._~-")
    if name == part and name and len(name.encode(errors="replace")) <= _MAX_NAME_BYTES:
        return name
    start = name.encode(errors="ignore")[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"{start or 'page'}-{_digest(part)[:6]}"  # Two parts that were changed alike stay apart.


def store(page: ImportedPage, folder: Path) -> Stored:
    """Write a page's file, unless a person has edited it."""
    fields = {"title": page.title, "url": page.url, "draft": page.draft, "internal": page.internal}
    front_matter = yaml.safe_dump(without_empty(fields), allow_unicode=True, sort_keys=False, width=10_000)
    content = f"---\n{front_matter}---\n\n{page.text}\n".replace("\r", "").replace("\0", "")
    content = content.encode(errors="replace").decode()
    file = folder / page.path
    exists = file.exists()
    if exists:
        before = _as_imported(file)
        if before is None:
            _restrict(file, page)
            return Stored.KEPT
        if before == content:
            return Stored.UNCHANGED
    _write(file, content.replace("---\n", f"---\nimported: {_digest(content)}\n", 1))
    return Stored.UPDATED if exists else Stored.ADDED


def _restrict(file: Path, page: ImportedPage) -> None:
    """Keep an edited file from customers once its source does. Nothing else in it changes."""
    if not (page.draft or page.internal):
        return
    front_matter, body = divide(read_text(file))
    if not (front_matter.unpublished_by or front_matter.is_internal):
        mark = "draft" if page.draft else "internal"
        _write(file, f"---\n{mark}: true\n{front_matter.written}---\n" + body.removeprefix("\n"))


def _write(file: Path, content: str) -> None:
    """Write a file so that a running desk sees all of it or none."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.tmp")
        draft.write_bytes(content.encode())
        draft.replace(file)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None


def imported_files(folder: Path) -> list[str]:
    """Return the paths of the files that an import has written, and that nobody has edited."""
    return [file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*.md")) if _as_imported(file)]


def _as_imported(file: Path) -> str | None:
    """Return a file's content without its digest, or None if that is not what an import wrote."""
    try:
        text = read_text(file)
    except BadInput:
        return None
    digest = _DIGEST_LINE.search(text)
    content = _DIGEST_LINE.sub("", text, count=1)
    return content if digest and digest[1] == _digest(content) else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
