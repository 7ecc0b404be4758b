"""Runs a desk's `tools.py` and collects what it defines."""

import inspect
import sys
import traceback
import types
import uuid
from contextlib import redirect_stdout
from pathlib import Path

from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text


def read_functions(path: Path) -> dict[str, object]:
    """The public functions and LangChain tools of the file, by name."""
    source, file = read_text(path), str(path.resolve())
    # A name of its own, so that two desks can be open at once. Pydantic finds a signature's types through it.
    module = types.ModuleType(f"desk_tools_{uuid.uuid4().hex}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    if (folder := str(Path(file).parent)) not in sys.path:
        sys.path.append(folder)  # it may import the files beside it
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
    except SyntaxError as error:
        raise BadInput(f"{error.filename or path}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        line = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file][-1]
        raise BadInput(f"{path}, line {line} fails when it is loaded: {type(error).__name__}: {error}") from None

    found: dict[str, object] = {}
    for name, value in vars(module).items():
        if name.startswith("_") or inspect.isclass(value):
            continue
        if hasattr(type(value), "tool_call_schema"):  # a LangChain tool, known without importing LangChain
            found[name] = found[value.name] = value
        elif inspect.isfunction(inspect.unwrap(value)) or inspect.ismethod(value):
            found[name] = value
    return found
