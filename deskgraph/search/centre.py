"""A desk's help centre: finds its articles, keeps their index up to date, and searches it."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text
from deskgraph.desk.definition import Desk
from deskgraph.search.articles import SUFFIXES, Article
from deskgraph.search.embeddings import Embedder, load_embedder, model_name
from deskgraph.search.index import Indexed, cache_key, index_article, load_indexed
from deskgraph.search.progress import with_progress
from deskgraph.search.ranking import Found, Passage, Ranking

__all__ = ["Article", "Found", "HelpCentre", "Passage"]

RECHECK_SECONDS = 5.0
MAX_ARTICLE_CHARS = 2_000_000

_SKIPPED_FOLDERS = (".", "__MACOSX", "node_modules")  # These are the starts of their names.
_SKIPPED_FILES = (".", "~")


class _Stamp(NamedTuple):
    """What shows that a file has changed, without reading it."""

    size: int
    changed_at_ns: int


@dataclass(frozen=True)
class _Contents:
    """The help folder as it was last read. The keys are the articles' paths."""

    stamps: dict[str, _Stamp | None]
    articles: dict[str, Indexed]
    ranking: Ranking


class HelpCentre:
    """The articles under a desk's `help/`. Nothing is read until it is needed. Safe to share between threads."""

    def __init__(self, desk: Desk) -> None:
        self._folder = desk.help_folder
        self._embedder_name = model_name(desk.settings.embedding_model, desk.folder)
        self._lock = threading.Lock()
        self._contents: _Contents | None = None
        self._checked_at = 0.0

    def warm(self) -> None:
        """Load the embedder and index the articles now. Raises `BadInput` naming an article that cannot be read."""
        with self._lock:
            self._contents = self._read(forgiving=False)

    def search(self, query: str, limit: int = 5) -> Found:
        """Find the best passage in each of the `limit` best articles, and judge whether they answer the query."""
        return self._current().ranking.search(query, limit)

    def article(self, path: str) -> Article | None:
        """Return the article with this path, as a passage gives it. The path never reaches the file system."""
        indexed = self._current().articles.get(path)
        return indexed.article if indexed else None

    @property
    def embedder(self) -> Embedder | None:
        """Return the embedding model, or None if the desk has none or it cannot be loaded."""
        return load_embedder(self._embedder_name)

    @property
    def words_only(self) -> bool:
        """Say whether search has to do without an embedding model."""
        return self.embedder is None

    @property
    def ranking(self) -> Ranking:
        """Return the index as it stands. It is another object once an article has changed."""
        return self._current().ranking

    def __len__(self) -> int:
        return len(self._current().articles)

    def _current(self) -> _Contents:
        """Return the contents, after looking for changes if that has not been done lately."""
        contents = self._contents
        # While one thread indexes a change, the others answer from what was there before.
        if self._lock.acquire(blocking=contents is None):
            try:
                if self._contents is None or time.monotonic() - self._checked_at > RECHECK_SECONDS:
                    self._contents = self._read(forgiving=self._contents is not None)
                contents = self._contents
            finally:
                self._lock.release()
        assert contents
        return contents

    def _read(self, forgiving: bool) -> _Contents:
        """Read the help folder, and index the articles that have changed.

        A running desk is `forgiving`, because a file that is saved badly must not stop it from answering.
        """
        self._checked_at = time.monotonic()
        before = self._contents
        embedder = self.embedder
        files = _article_files(self._folder) if self._folder else {}
        stamps = {path: _stamp(file) for path, file in files.items()}
        if before and before.stamps == stamps:
            return before

        articles = {}
        if before:
            articles = {path: indexed for path, indexed in before.articles.items() if path in files}
            unchanged = before.stamps.items() & stamps.items()
            files = {path: file for path, file in files.items() if (path, stamps[path]) not in unchanged}
        not_cached = {}
        for path, source in _read_sources(files, forgiving):
            indexed = load_indexed(cache_key(path, source, embedder))
            if indexed:
                articles[path] = indexed
            else:
                not_cached[path] = source
        label = "" if before else "Indexing help articles"
        for path in with_progress(not_cached, len(not_cached), label):
            articles[path] = index_article(path, not_cached[path], embedder)
        ranking = Ranking([articles[path] for path in sorted(articles)], embedder)
        return _Contents(stamps, articles, ranking)


def _article_files(root: Path) -> dict[str, Path]:
    """Find the articles' files, by their paths relative to `root`."""
    files = {}
    seen = set()
    for folder_name, subfolders, file_names in os.walk(root, followlinks=True):
        folder = Path(folder_name)
        real_folder = folder.resolve()
        if real_folder in seen:  # A link has led back to it.
            subfolders.clear()
            continue
        seen.add(real_folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(_SKIPPED_FOLDERS))
        for name in sorted(file_names):
            file = folder / name
            if not name.startswith(_SKIPPED_FILES) and file.suffix.lower() in SUFFIXES:
                files[file.relative_to(root).as_posix()] = file
    return files


def _stamp(file: Path) -> _Stamp | None:
    """Return the file's stamp, or None for a broken link."""
    try:
        status = file.stat()
    except OSError:
        return None
    return _Stamp(status.st_size, status.st_mtime_ns)


def _read_sources(files: dict[str, Path], forgiving: bool) -> Iterator[tuple[str, str]]:
    """Yield each file's path and text. One that cannot be read raises `BadInput`, or if `forgiving` is passed over."""
    for path, file in files.items():
        try:
            source = _read_source(file)
        except BadInput as error:
            if not forgiving:
                raise
            logging.getLogger("deskgraph").warning("%s Help search goes on without this change.", error)
        else:
            yield path, source


def _read_source(file: Path) -> str:
    source = read_text(file)
    if len(source) > MAX_ARTICLE_CHARS:
        raise BadInput(f"{file} is longer than the limit of {MAX_ARTICLE_CHARS:,} characters for an article. Split it.")
    return source
