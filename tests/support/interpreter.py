"""A pytest plugin that spares Python repeated work. It is loaded first, before anything slow is imported."""

import gc
import os
import sys

# uv compiles nothing when it installs, so bytecode is kept even where PYTHONDONTWRITEBYTECODE is set.
# Otherwise each worker, and each process that a test starts, would compile LangGraph again.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# By default, garbage is collected after every few hundred new objects, which slows imports and tests alike.
gc.set_threshold(50_000)


def pytest_collection_finish():
    """What has been imported by now stays until the end, so the garbage collector need not look at it again."""
    gc.freeze()
