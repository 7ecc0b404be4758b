"""Makes tools of Python functions and LangChain tools."""

import inspect
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from deskgraph.core.errors import BadInput
from deskgraph.core.vocabulary import Json
from deskgraph.tools import customer_types
from deskgraph.tools.injection import Injection
from deskgraph.tools.outputs import as_output
from deskgraph.tools.tool import CUSTOMER, IDEMPOTENCY_KEY, CallContext, Tool, ToolError
from deskgraph.tools.users_code import call_function, config_for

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
    hints = typing.get_type_hints(function, include_extras=True)
    signature = inspect.signature(function)
    injection = Injection.of(hints)
    fields = _pydantic_fields(signature, hints, injection)
    args_class: type[BaseModel] = create_model(name, __config__=_STRICT, **fields)
    by_position = [each.name for each in signature.parameters.values() if each.kind is each.POSITIONAL_ONLY]

    async def run(args: Json, context: CallContext) -> Any:
        keywords = _parsed(args_class, args) | injection.values(context)
        positional = [keywords.pop(parameter) for parameter in by_position]
        return await call_function(partial(function, *positional, **keywords), as_output)

    return _checked_by(args_class, Tool(name, description, {}, run, problem=_problem(name, signature, injection)))


def _checked_by(args_class: type[BaseModel], tool: Tool) -> Tool:
    """Give a tool the parameters that this class describes."""
    return replace(
        tool,
        parameters=_without_titles(customer_types.marked_schema(args_class)),
        check=partial(_check_arguments, args_class),
        parse=partial(_parsed, args_class),
        parsed_customers=partial(_customers_in, args_class) if customer_types.names_customer(args_class) else None,
    )


def _parsed(args_class: type[BaseModel], args: Json) -> Json:
    """Return every parameter's value in its own type, with the defaults filled in."""
    values = _validate(args_class, args)
    return {field.alias or key: getattr(values, key) for key, field in args_class.model_fields.items()}


def _customers_in(args_class: type[BaseModel], args: Json) -> set[str]:
    return set(customer_types.customers_in(_validate(args_class, args)))


def _problem(name: str, signature: inspect.Signature, injection: Injection) -> str:
    """Name a parameter that neither a model nor the desk can fill in, or return "" if there is none."""
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            return f"tools.py: {name} takes *{parameter.name}, which a model cannot fill in. Take a list instead."
        if parameter.name in injection.unfilled and parameter.default is parameter.empty:
            return f'tools.py: {name} needs "{parameter.name}", which the desk cannot inject. Give it a default.'
    return ""


def _pydantic_fields(signature: inspect.Signature, hints: Json, injection: Injection) -> Json:
    """Describe the parameters that a model fills in, as fields for `create_model`."""
    fields: Json = {}
    for parameter in signature.parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or injection.hides(parameter.name):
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
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    signature = inspect.signature(function) if function else inspect.Signature()
    injection = Injection.of(_langchain_hints(tool, function))
    is_blocking = hasattr(tool, "coroutine") and not tool.coroutine

    async def run(args: Json, context: CallContext) -> Any:
        given = args | injection.values(context)
        # Given a whole call, LangChain writes the result as text itself, and loses the names of a row's columns.
        if injection.takes_call_id:
            given = {"type": "tool_call", "id": context.call_id, "name": tool.name, "args": given}
        return await call_function(
            partial(tool.invoke if is_blocking else tool.ainvoke, given, config_for(context)), as_output
        )

    problem = _problem(name, signature, injection)
    call_schema = tool.tool_call_schema
    if isinstance(call_schema, dict):
        return Tool(name, tool.description, call_schema, run, problem=problem)
    # An injected argument is left out of the call's schema, and those that the desk fills in must be put back.
    all_fields = tool.get_input_schema().model_fields
    fields: Json = {key: (str, ...) for key in (CUSTOMER, IDEMPOTENCY_KEY) if key in all_fields}
    fields |= {
        key: (field.annotation, field) for key, field in call_schema.model_fields.items() if not injection.hides(key)
    }
    args_class = create_model(name, __config__=_STRICT, **fields)
    return _checked_by(args_class, Tool(name, tool.description, {}, run, problem=problem))


def _langchain_hints(tool: Any, function: Any) -> Json:
    """Return the type hints of a LangChain tool's parameters, but for its config, which LangChain fills in itself."""
    from langchain_core.tools.base import get_all_basemodel_annotations  # The tool has imported this already.

    hints: Json = {}
    with suppress(NameError, TypeError):  # A tool that has a schema of its own needs no hints that can be resolved.
        hints = typing.get_type_hints(function, include_extras=True)
    if not isinstance(tool.args_schema, dict):
        hints |= get_all_basemodel_annotations(tool.get_input_schema())
    return {name: hint for name, hint in hints.items() if hint is not RunnableConfig}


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
