"""Bounds how deeply the JSON that a model writes may nest, so that nothing which reads it later overflows."""

from typing import Any

MAX_DEPTH = 32


def depth(value: Any) -> int:
    """Count how many levels of dicts and lists a value has. It does not recurse, so no value is too deep for it."""
    levels = 0
    items = [value]
    while True:
        containers = [item for item in items if isinstance(item, dict | list)]
        if not containers:
            return levels
        levels += 1
        items = []
        for container in containers:
            items.extend(container.values() if isinstance(container, dict) else container)
