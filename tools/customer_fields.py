"""Finds the customer's id among a tool's parameters, at any depth, to hide it from the model and to fill it in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deskgraph.core.vocabulary import Json

CUSTOMER_MARK = "x-customer"  # A property that has this key is the customer's id, whatever its name.
_CHOICES = ("anyOf", "oneOf")
# Small models pass the e-mail address unless they are told not to.
_HINT = {"description": "The account's id. Not an e-mail address."}


def bare_name(name: str) -> str:
    """Return a parameter's name in lower case with no separators, so that `customerId` is `customer_id`."""
    return re.sub(r"[_-]", "", name).lower()


def _is_customer(name: str, field: Any = None) -> bool:
    return bare_name(name) == "customerid" or (isinstance(field, dict) and CUSTOMER_MARK in field)


def _explained(field: Any) -> Any:
    if not isinstance(field, dict):
        return field
    return _HINT | {key: value for key, value in field.items() if key != CUSTOMER_MARK}


def _marked_names(part: Any) -> Iterator[str]:
    """Yield the name of each property in a schema that is marked as the customer's id."""
    if isinstance(part, dict):
        yield from (name for name, field in part.items() if isinstance(field, dict) and CUSTOMER_MARK in field)
        part = list(part.values())
    if isinstance(part, list):
        for item in part:
            yield from _marked_names(item)


@dataclass(frozen=True)
class CustomerFields:
    """The places in a tool's arguments that name the customer."""

    schema: Json

    @cached_property
    def exist(self) -> bool:
        """Say whether the schema has any."""
        return self.hidden() != self.schema

    def hidden(self) -> Json:
        """Return the schema without them."""
        schema: Json = self._rewritten(self.schema, hide=True)
        return schema

    def explained(self) -> Json:
        """Return the schema for a model that must supply them."""
        schema: Json = self._rewritten(self.schema, hide=False)
        return schema

    def filled(self, args: Json, customer_id: str) -> Json:
        """Return the arguments with this customer in each such place, and wherever else the model has named one."""
        filled: Json = self._fill(args, self.schema, customer_id, is_nested=False)
        return filled

    def named_in(self, value: Any) -> Iterator[str]:
        """Yield each customer that some arguments name."""
        if isinstance(value, dict):
            for name, item in value.items():
                yield from [str(item)] if _is_customer(name) or name in self._aliases else self.named_in(item)
        elif isinstance(value, list):
            for item in value:
                yield from self.named_in(item)

    @cached_property
    def _aliases(self) -> set[str]:
        return set(_marked_names(self.schema))

    def _rewritten(self, part: Any, hide: bool) -> Any:
        if isinstance(part, list):
            return [self._rewritten(item, hide) for item in part]
        if not isinstance(part, dict):
            return part
        schema = {key: self._rewritten(value, hide) for key, value in part.items() if key != "properties"}
        if not isinstance(part.get("properties"), dict):
            return part | schema
        properties = {}
        for name, field in part["properties"].items():
            if not _is_customer(name, field):
                properties[name] = self._rewritten(field, hide)
            elif not hide:
                properties[name] = _explained(field)
        if hide and isinstance(part.get("required"), list):
            schema["required"] = [
                name for name in part["required"] if not _is_customer(name, part["properties"].get(name))
            ]
        return part | schema | {"properties": properties}

    def _fill(self, value: Any, part: Any, customer_id: str, is_nested: bool = True) -> Any:
        if not isinstance(value, dict | list):
            return value
        schema = self._schema_for(value, part)
        if isinstance(value, list):
            first_items = dict(enumerate(schema.get("prefixItems", [])))
            return [
                self._fill(item, first_items.get(place, schema.get("items")), customer_id)
                for place, item in enumerate(value)
            ]
        properties = schema.get("properties", {})
        filled = {
            name: self._fill(item, properties.get(name, schema.get("additionalProperties")), customer_id)
            for name, item in value.items()
        }
        # A free-form dict has no such property, and may still be given one.
        customers = self._customers(schema, value if is_nested else [], customer_id)
        return filled | self._left_out(value, schema, customer_id) | customers

    def _left_out(self, value: Json, schema: Json, customer_id: str) -> Json:
        """Return the objects that a model has left out, and whose defaults have a place for the customer."""
        objects = {}
        for name, field in schema.get("properties", {}).items():
            if name in value or name in schema.get("required", []) or not isinstance(field, dict):
                continue
            inner = self._schema_for({}, field)
            may_be_none = any(key in field for key in _CHOICES)
            default = field.get("default", None if may_be_none else {})
            customers = self._customers(inner, [], customer_id)
            if customers and isinstance(default, dict) and set(inner.get("required", [])) <= {*default, *customers}:
                objects[name] = default | customers
        return objects

    def _customers(self, schema: Json, given: Iterable[str], customer_id: str) -> Json:
        """Return the customer's id under each property of an object, and each given name, that stands for it."""
        properties = schema.get("properties", {})
        customers: Json = {}
        for name in (*properties, *given):
            if _is_customer(name, properties.get(name)):
                wants_number = self._schema_for({}, properties.get(name)).get("type") == "integer"
                is_number = wants_number and re.fullmatch(r"[1-9][0-9]*", customer_id)  # 042 is not customer 42.
                customers[name] = int(customer_id) if is_number else customer_id
        return customers

    def _schema_for(self, value: Json | list[Any], part: Any, depth: int = 0) -> Json:
        """Return the plain schema that describes a value, with references followed and a union decided."""
        if not isinstance(part, dict) or depth > 20:  # A schema may refer to itself.
            return {}
        included = [self._target_of(part.get("$ref")), *part.get("allOf", [])]
        parents = [self._schema_for(value, each, depth + 1) for each in included]
        choices = [self._schema_for(value, each, depth + 1) for key in _CHOICES for each in part.get(key, [])]
        best_choice = max(choices, key=lambda choice: self._fit(value, choice), default={})
        merged: Json = {}
        for schema in (*parents, best_choice, part):
            merged |= schema | {"properties": merged.get("properties", {}) | schema.get("properties", {})}
        return merged

    def _target_of(self, reference: Any) -> Any:
        if not isinstance(reference, str):
            return None
        target: Any = self.schema
        for name in reference.split("/")[1:]:
            target = target.get(name) if isinstance(target, dict) else None
        return target

    def _fit(self, value: Json | list[Any], schema: Json) -> tuple[bool, int]:
        """Return a key by which the member of a union that a value was meant for sorts last."""
        if isinstance(value, list):
            return schema.get("type") == "array", 0
        properties = schema.get("properties", {})
        absent = [name for name in schema.get("required", []) if name not in value]
        missing = [name for name in absent if not _is_customer(name, properties.get(name))]
        unknown = [name for name in value if name not in properties]
        tags = {
            name: field["const"] for name, field in properties.items() if isinstance(field, dict) and "const" in field
        }
        wrong_tags = [name for name, tag in tags.items() if value.get(name, tag) != tag]
        return schema.get("type") == "object", -len(missing + unknown + wrong_tags)
