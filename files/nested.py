"""The values inside a record's objects and lists, each named by a dotted path."""

from collections.abc import Iterator
from typing import Any

DEPTH = 8
ITEMS_SEEN = 20  # of a list, when looking for paths


def lookup(record: dict[str, Any], path: str) -> Any:
    """A step into a list is a position from 0, or else a step into each of its items."""
    if path in record:  # a key may hold dots itself
        return record[path]
    found = _walk([record], path.split("."))
    return found[0] if len(found) == 1 else found or None


def _walk(values: list[Any], steps: list[str]) -> list[Any]:
    for step in steps:
        if step.isdecimal() and any(type(value) is list for value in values):
            at = int(step[:18])
            values = [value[at] for value in values if type(value) is list and at < len(value)]
        else:
            values = [item[step] for item in _items(values) if type(item) is dict and step in item]
    return _items(values)


def _items(values: list[Any]) -> list[Any]:
    return [item for value in values for item in (value if type(value) is list else [value])]


def leaves(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each path with its value. One that leads to objects has None."""
    for key, value in record.items():
        path = f"{prefix}{key}"
        items = value[:ITEMS_SEEN] if type(value) is list else [value]
        objects = [item for item in items if type(item) is dict]
        yield path, None if objects or value == [] else value
        for each in objects if depth < DEPTH else ():
            yield from leaves(each, f"{path}.", depth + 1)
