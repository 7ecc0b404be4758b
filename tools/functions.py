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
    """Make a tool of a function or a LangChain tool. Raises `BadInput` if it cannot be described to a model."""
    try:
        if inspect.isroutine(inspect.unwrap(function)):
            return _from_function(name, function)
        return _from_langchain(name, function)
    except (NameError, TypeError, PydanticUserError) as error:
        first_sentence = str(error).split(". ")[0]
        cause = first_sentence.splitlines()[0]
        raise BadInput(f"tools.py: the parameters of {name} must have types that JSON can hold. {cause}.") from None


def _from_function(name: str, function: Callable[..., Any]) -> Tool:
    """Make a tool whose description is the function's docstring, and whose parameters are the function's."""
    description = inspect.getdoc(function)
    if not description:
        line = inspect.unwrap(function).__code__.co_firstlineno
        raise BadInput(f"tools.py, line {line}: {name} has no docstring. Add one: it tells the model what it does.")
    args_class: type[BaseModel] = create_model(name, __config__=_STRICT, **_pydantic_fields(function))

    async def run(args: Json, thread_id: str) -> Any:
        values = _validate(args_class, args)
        keywords = {str(field.alias): getattr(values, key) for key, field in args_class.model_fields.items()}
        call = partial(function, **keywords)
        result = call() if inspect.iscoroutinefunction(function) else await _run_blocking(call)
        return await result if inspect.isawaitable(result) else result

    parameters = _without_titles(args_class.model_json_schema())
    return Tool(name, description, parameters, run, check=partial(_check_arguments, args_class))


def _pydantic_fields(function: Callable[..., Any]) -> Json:
    """Describe a function's parameters as fields for `create_model`, leaving out `*args` and `**kwargs`."""
    hints = typing.get_type_hints(function, include_extras=True)
    fields: Json = {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hints.get(parameter.name, Any)
        default = ... if parameter.default is parameter.empty else parameter.default
        # The parameter's name is only an alias, since it may be "json" or "schema", and a Pydantic field's may not.
        field_name = f"p{len(fields)}"
        alias = Field(alias=parameter.name)
        if isinstance(default, FieldInfo):
            fields[field_name] = (typing.Annotated[hint, default], alias)
        else:
            fields[field_name] = (typing.Annotated[hint, alias], default)
    return fields


def _from_langchain(name: str, tool: Any) -> Tool:
    """Make a tool of a LangChain tool. If its schema is a plain dict, its arguments are passed on unchecked."""

    async def run(args: Json, thread_id: str) -> Any:
        is_blocking = hasattr(tool, "coroutine") and not tool.coroutine
        if is_blocking:
            return await _run_blocking(partial(tool.invoke, args))
        return await tool.ainvoke(args)

    call_schema = tool.tool_call_schema
    if isinstance(call_schema, dict):
        return Tool(name, tool.description, call_schema, run)
    # An injected argument is left out of the call's schema, and those that the desk fills in must be put back.
    all_fields = tool.get_input_schema().model_fields
    fields: Json = {key: (str, ...) for key in (CUSTOMER, IDEMPOTENCY_KEY) if key in all_fields}
    fields |= {key: (field.annotation, field) for key, field in call_schema.model_fields.items()}
    args_class = create_model(name, __config__=_STRICT, **fields)
    parameters = _without_titles(args_class.model_json_schema())
    return Tool(name, tool.description, parameters, run, check=partial(_check_arguments, args_class))


def _validate(args_class: type[BaseModel], args: Json) -> BaseModel:
    """Parse the arguments. Raises `ToolError` with the first few problems, for the model to read."""
    try:
        return args_class.model_validate(args)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            place = ".".join(map(str, problem["loc"]))
            problems.append(f"{place}: {problem['msg']}")
        raise ToolError(f"Wrong arguments. {'; '.join(problems)}.") from None


def _check_arguments(args_class: type[BaseModel], args: Json) -> Json:
    """Return the arguments in one spelling, without those that equal their defaults."""
    values = _validate(args_class, args).model_dump(by_alias=True, exclude_defaults=True)
    checked: Json = to_jsonable_python(_without_trailing_zeros(values))
    return checked


def _without_trailing_zeros(value: Any) -> Any:
    """Write each decimal inside a value in one way, since a refund of 10.00 is the same refund as one of 10."""
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:  # A huge exponent is not written out in digits.
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, dict):
        return {key: _without_trailing_zeros(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_trailing_zeros(item) for item in value]
    return value


def _without_titles(schema: Any) -> Any:
    """Remove the titles that Pydantic adds to a schema, which cost tokens and say nothing."""
    if isinstance(schema, dict):
        # A "title" that holds a dict is a parameter of that name, so it stays.
        kept = {key: value for key, value in schema.items() if key != "title" or isinstance(value, dict)}
        return {key: _without_titles(value) for key, value in kept.items()}
    if isinstance(schema, list):
        return [_without_titles(item) for item in schema]
    return schema


async def _run_blocking(call: Callable[[], Any]) -> Any:
    """Run a tool that is not async, off the event loop."""

    def guarded() -> Any:
        try:
            return call()
        except (StopIteration, SystemExit) as error:  # Neither can pass through a future as an ordinary error.
            raise ToolError(repr(error)) from None

    return await in_own_thread(guarded)
