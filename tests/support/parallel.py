"""A pytest plugin that decides how many workers run the tests, and which files they take first."""

import os

import pytest

WORKERS_PER_CORE = 2  # the tests spend much of their time waiting for servers and browsers
MOST_WORKERS = 8


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """A single file runs in pytest's own process, since only one worker would have anything to do."""
    paths = {argument.partition("::")[0] for argument in config.args}
    if len(paths) == 1 and paths.pop().endswith(".py"):
        return 0
    return min(WORKERS_PER_CORE * (os.cpu_count() or 1), MOST_WORKERS)


def pytest_collection_modifyitems(items):
    """Move the files that have slow tests to the front. A test that needs Chromium counts as slow."""
    slow_files = {item.path for item in items if item.get_closest_marker("slow") or "chromium" in item.fixturenames}
    items.sort(key=lambda item: item.path not in slow_files)
