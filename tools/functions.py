"""Makes tools of Python functions and LangChain tools."""

import inspect
import typing
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from deskgraph.core.errors import BadInput
from deskgraph.core.tasks import in_own_thread
from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import CUSTOMER, IDEMPOTENCY_KEY, Tool, ToolError

_STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


def as_tool(name: str, function: Any) -> Tool:
    """Raises `BadInput` for a function that cannot be described to a model."""
    try:
        return (
            _from_function(name, function)
            if inspect.isroutine(inspect.unwrap(function))
            else _from_langchain(name, function)
        )
    except (NameError, TypeError, PydanticUserError) as error:
        cause = str(error).split(". ")[0].splitlines()[0]
        raise BadInput(f"tools.py: the parameters of {name} must have types that JSON can hold. {cause}.") from None


def _from_function(name: str, function: Callable[..., Any]) -> Tool:
    if not (description := inspect.getdoc(function)):
        line = inspect.unwrap(function).__code__.co_firstlineno
        raise BadInput(f"tools.py, line {line}: {name} has no docstring. Add one: it tells the model what it does.")
    hints = typing.get_type_hints(function, include_extras=True)
    fields: Json = {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            kind = hints.get(parameter.name, Any)
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since a parameter may be called "json" or "schema", and a Pydantic field may not.
            aliased = Field(alias=parameter.name)
            if isinstance(default, FieldInfo):
                fields[f"p{len(fields)}"] = (typing.Annotated[kind, default], aliased)
            else:
                fields[f"p{len(fields)}"] = (typing.Annotated[kind, aliased], default)
    model: type[BaseModel] = create_model(name, __config__=_STRICT, **fields)

    async def run(args: Json, thread_id: str) -> Any:
        values = _validate(model, args)
        call = partial(function, **{str(f.alias): getattr(values, key) for key, f in model.model_fields.items()})
        result = call() if inspect.iscoroutinefunction(function) else await _run_blocking(call)
        return await result if inspect.isawaitable(result) else result

    return Tool(name, description, _untitled(model.model_json_schema()), run, partial(_check, model))


def _from_langchain(name: str, tool: Any) -> Tool:
    async def run(args: Json, thread_id: str) -> Any:
        if hasattr(tool, "coroutine") and not tool.coroutine:
            return await _run_blocking(partial(tool.invoke, args))
        return await tool.ainvoke(args)

    if isinstance(schema := tool.tool_call_schema, dict):
        return Tool(name, tool.description, schema, run)
    # An injected argument is left out of the call's schema, and ours must still be filled in.
    ours = {key: (str, ...) for key in (CUSTOMER, IDEMPOTENCY_KEY) if key in tool.get_input_schema().model_fields}
    fields: Json = ours | {key: (field.annotation, field) for key, field in schema.model_fields.items()}
    model = create_model(name, __config__=_STRICT, **fields)
    return Tool(name, tool.description, _untitled(model.model_json_schema()), run, partial(_check, model))


def _validate(model: type[BaseModel], args: Json) -> BaseModel:
    try:
        return model.model_validate(args)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:5]]
        raise ToolError(f"Wrong arguments. {'; '.join(problems)}.") from None


def _check(model: type[BaseModel], args: Json) -> Json:
    checked: Json = to_jsonable_python(
        _one_spelling(_validate(model, args).model_dump(by_alias=True, exclude_defaults=True))
    )
    return checked


def _one_spelling(value: Any) -> Any:
    """A refund of 10.00 is the same refund as one of 10."""
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, dict):
        return {key: _one_spelling(item) for key, item in value.items()}
    return [_one_spelling(item) for item in value] if isinstance(value, list | tuple) else value


def _untitled(schema: Any) -> Any:
    """Without the titles that Pydantic adds, which cost tokens and say nothing."""
    if isinstance(schema, dict):
        return {key: _untitled(value) for key, value in schema.items() if key != "title" or isinstance(value, dict)}
    return [_untitled(item) for item in schema] if isinstance(schema, list) else schema


async def _run_blocking(call: Callable[[], Any]) -> Any:
    """Run a tool that is not async, off the event loop."""

    def guarded() -> Any:
        try:
            return call()
        except (StopIteration, SystemExit) as error:  # Neither can pass through a future as an ordinary error.
            raise ToolError(repr(error)) from None

    return await in_own_thread(guarded)
