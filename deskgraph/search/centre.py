"""A desk's help centre: finds its articles, keeps their index up to date, and searches it."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text
from deskgraph.desk.definition import Desk
from deskgraph.search.articles import SUFFIXES, Article
from deskgraph.search.embeddings import Embedder, load_embedder, model_name
from deskgraph.search.index import Indexed, cached, index_article, key_of
from deskgraph.search.progress import with_progress
from deskgraph.search.ranking import Found, Passage, Ranking

__all__ = ["Article", "Found", "HelpCentre", "Passage"]

RECHECK_SECONDS = 5.0
MAX_ARTICLE_CHARS = 2_000_000

_Stamp = tuple[int, int] | None  # a file's size and time of change; None for a broken link


@dataclass(frozen=True)
class _Contents:
    stamps: dict[str, _Stamp]
    articles: dict[str, Indexed]
    ranking: Ranking


class HelpCentre:
    """The articles under a desk's `help/`. Nothing is read until it is needed. Safe to share between threads."""

    def __init__(self, desk: Desk) -> None:
        self._folder = desk.help_folder
        self._model = model_name(desk.settings.embedding_model, desk.folder)
        self._lock = threading.Lock()
        self._contents: _Contents | None = None
        self._checked = 0.0

    def warm(self) -> None:
        """Load the model and index the articles now. Raises `BadInput` naming an article that cannot be read."""
        with self._lock:
            self._contents = self._read(forgiving=False)

    def search(self, query: str, limit: int = 5) -> Found:
        return self._current().ranking.search(query, limit)

    def article(self, path: str) -> Article | None:
        """The indexed article with this path, as a passage gives it. The path never reaches the file system."""
        indexed = self._current().articles.get(path)
        return indexed.article if indexed else None

    @property
    def embedder(self) -> Embedder | None:
        return load_embedder(self._model)

    @property
    def words_only(self) -> bool:
        return self.embedder is None

    @property
    def ranking(self) -> Ranking:
        """The index as it stands. It is another object once an article has changed."""
        return self._current().ranking

    def __len__(self) -> int:
        return len(self._current().articles)

    def _current(self) -> _Contents:
        contents = self._contents
        # While one thread indexes a change, the others answer from what was there before.
        if self._lock.acquire(blocking=contents is None):
            try:
                if self._contents is None or time.monotonic() - self._checked > RECHECK_SECONDS:
                    self._contents = self._read(forgiving=self._contents is not None)
                contents = self._contents
            finally:
                self._lock.release()
        assert contents
        return contents

    def _read(self, forgiving: bool) -> _Contents:
        """A running desk is `forgiving`: a file that is saved badly must not stop it from answering."""
        self._checked = time.monotonic()
        before, embedder = self._contents, self.embedder
        files = dict(_article_files(self._folder)) if self._folder else {}
        stamps = {path: _stamp(file) for path, file in files.items()}
        if before and before.stamps == stamps:
            return before
        articles = {path: one for path, one in before.articles.items() if path in files} if before else {}
        changed = {}
        for path, file in files.items():
            if before and path in before.stamps and before.stamps[path] == stamps[path]:
                continue
            try:
                source = _source(file)
            except BadInput as error:
                if not forgiving:
                    raise
                logging.getLogger("deskgraph").warning("%s Help search goes on without this change.", error)
                continue
            if indexed := cached(key_of(path, source, embedder)):
                articles[path] = indexed
            else:
                changed[path] = source
        for path in with_progress(changed, len(changed), "" if before else "Indexing help articles"):
            articles[path] = index_article(path, changed[path], embedder)
        return _Contents(stamps, articles, Ranking([articles[path] for path in sorted(articles)], embedder))


def _article_files(root: Path) -> Iterator[tuple[str, Path]]:
    seen = set()
    for name, folders, names in os.walk(root, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:  # a link that leads back
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = sorted(child for child in folders if not child.startswith((".", "__MACOSX", "node_modules")))
        for file in (folder / child for child in sorted(names) if not child.startswith((".", "~"))):
            if file.suffix.lower() in SUFFIXES:
                yield file.relative_to(root).as_posix(), file


def _stamp(file: Path) -> _Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _source(file: Path) -> str:
    if len(source := read_text(file)) > MAX_ARTICLE_CHARS:
        raise BadInput(f"{file} is longer than the limit of {MAX_ARTICLE_CHARS:,} characters for an article. Split it.")
    return source
