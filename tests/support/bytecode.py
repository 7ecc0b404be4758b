"""A pytest plugin that lets Python keep its bytecode, even where PYTHONDONTWRITEBYTECODE is set.

uv compiles nothing when it installs. Each worker, and each process that a test starts, would compile LangGraph again.
"""

import os
import sys

sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
