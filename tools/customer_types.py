"""Finds the fields named `customer_id` in a tool's Python types, whatever its JSON calls them."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from deskgraph.core.vocabulary import Json
from deskgraph.tools.customer_fields import CUSTOMER_MARK
from deskgraph.tools.tool import CUSTOMER


def marked_schema(args_class: type[BaseModel]) -> Json:
    """Return a class's JSON Schema, with a mark on each property that is a `customer_id` under an alias."""
    aliased = [field for field in _customer_fields(args_class.__pydantic_core_schema__) if "validation_alias" in field]

    class Marking(GenerateJsonSchema):
        def generate_inner(self, schema: Any) -> Json:
            described = super().generate_inner(schema)
            return described | {CUSTOMER_MARK: True} if any(schema is field for field in aliased) else described

    return args_class.model_json_schema(schema_generator=Marking)


def names_customer(args_class: type[BaseModel]) -> bool:
    """Say whether a class has a field named `customer_id`, at any depth."""
    return any(_customer_fields(args_class.__pydantic_core_schema__))


def customers_in(value: Any) -> Iterator[str]:
    """Yield the value of each field named `customer_id` in some parsed arguments, unless it is None."""
    if isinstance(value, BaseModel) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        names = type(value).model_fields if isinstance(value, BaseModel) else value.__dataclass_fields__
        value = {name: getattr(value, name, None) for name in names}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        if value.get(CUSTOMER) is not None:
            yield str(value[CUSTOMER])
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from customers_in(item)


def _customer_fields(core_schema: Any) -> Iterator[Json]:
    """Yield each field named `customer_id`, in any of the types that Pydantic's schema describes."""
    if isinstance(core_schema, dict):
        field = core_schema if core_schema.get("name") == CUSTOMER else core_schema.get(CUSTOMER)
        if isinstance(field, dict) and "schema" in field:
            yield field
        core_schema = list(core_schema.values())
    if isinstance(core_schema, list):
        for part in core_schema:
            yield from _customer_fields(part)
