"""Finds the articles that are kept for an older version of the product."""

import math
import re
from collections.abc import Collection

_VERSION = re.compile(r"(?:v|version-?)\d{1,9}(?:\.\d{1,9}|\.x)*|\d{1,9}(?:\.\d{1,9}|\.x)+", re.IGNORECASE)
_ARCHIVES = {"archive", "archives", "archived", "deprecated", "legacy", "old"}
# These folders hold a version, and say nothing of an article's subject.
_HOLDERS = {"docs", "versioned_docs", "versions", "current", "latest", "stable"}


def outdated_among(paths: Collection[str]) -> set[str]:
    """Return the paths that are in an archive's folder, or that another path repeats under a later version."""
    places = {path: _place(path) for path in paths}
    latest: dict[tuple[str, ...], tuple[float, ...]] = {}
    for subject, version in places.values():
        latest[subject] = max(version, latest.get(subject, ()))
    superseded = {path for path, (subject, version) in places.items() if version < latest[subject]}
    return superseded | {path for path in paths if _ARCHIVES.intersection(path.lower().split("/")[:-1])}


def _place(path: str) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Split a path into its subject and its version. A path with no version is the latest."""
    *folders, name = path.split("/")
    versions = [folder for folder in folders if _VERSION.fullmatch(folder)]
    subject = [folder for folder in folders if folder not in versions and folder.lower() not in _HOLDERS]
    version = tuple(map(float, re.findall(r"\d+", versions[0]))) if versions else (math.inf,)
    return (*subject, name.rpartition(".")[0]), version
