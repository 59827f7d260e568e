"""The table inside a JSON file that is a single object."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from bayesq.files.column_names import LABEL, SUBJECT, TEXT
from bayesq.files.nested import leaves, lookup
from bayesq.files.readers import annotations
from bayesq.files.readers.parts import chosen_part
from bayesq.files.shapes import Counted, ReadOptions, Table


def table_in(document: Any, options: ReadOptions) -> Table | None:
    """None if the object is itself a record. The table's `format` only says where it was found."""
    texts = [key for key, value in document.items() if type(value) is str]
    has_text = any(map(TEXT.is_usual, texts))
    is_named = any(type(lookup(document, path)) is str for path in options.text_columns)
    if "text" in texts or is_named or (has_text and any(map(LABEL.is_usual, texts))):
        return None
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):
        return _table([document["columns"], *document["data"]])  # pandas' split layout
    for wrapper in "interactionModel", "intents":  # Alexa's, and intents by name
        document = document[wrapper] if type(document.get(wrapper)) is dict else document
    tables = {path: _table(items, f", list {path!r}") for path, items in _lists(document)}
    # A ticket has a list of comments, and a chatbot with a description has one of intents.
    tables = {
        path: table
        for path, table in tables.items()
        if _has(table, _is_text) and (not has_text or _has(table, LABEL.is_usual))
    }
    if not options.sheet:  # intents stand beside a dialogue's steps
        tables = {path: table for path, table in tables.items() if table.label} or tables
    if tables:
        return tables[chosen_part(list(tables), options.sheet, "list")]
    records = _records_of_mapping(document)
    return _table(records) if records else None


def _records_of_mapping(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Its keys are the names of columns, the ids of records, or labels."""
    names, values = list(document), list(document.values())
    are_columns = "text" in names or (any(map(_is_text, names)) and any(map(LABEL.is_usual, names)))
    if _is_list_of(values, dict) and all(map(_is_intent, values)):
        return [{"category": name} | document[name] for name in names]
    if _is_list_of(values, dict) and all(any(map(_is_text, value)) for value in values[:20]):
        return values if len(values) > 1 else []
    if _is_list_of(values, dict) and all(v.keys() == values[0].keys() for v in values):
        values = [[column[index] for index in values[0]] for column in values]  # as pandas saves
        are_columns = True
    if _is_list_of(values, list) and are_columns and len(set(map(len, values))) == 1:
        return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]
    if _is_list_of(values, list) and all(type(item) is str for each in values for item in each):
        return [{"tag": name, "examples": document[name]} for name in names]
    return []


def _is_intent(value: dict[str, Any]) -> bool:
    lists = [key for key, items in value.items() if _is_list_of(items, str) and key != "text"]
    return any(key in annotations.EXAMPLES for key in lists) and not any(map(LABEL.is_usual, lists))


def _lists(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if _is_list_of(value, dict) or _is_list_of(value, list):
            yield prefix + key, value
        elif type(value) is dict and not prefix:
            yield from _lists(value, f"{key}.")


def _table(items: Sequence[Any], where: str = "") -> Table:
    counted = Counted([(number, item, None) for number, item in enumerate(items, 1)])
    table = Table(where, counted.records, counted.progress, "item", keyed=type(items[0]) is dict)
    return replace(annotations.recognised(table), format=where) if table.keyed else table


def _has(table: Table, is_wanted: Callable[[str], bool]) -> bool:
    """Lists of entities or of intents' names stand beside the examples."""
    first: list[Any] = [cells for _, cells, problem in islice(table.records(), 20) if not problem]
    if not table.keyed:
        return any(type(cell) is str for cells in first for cell in cells)
    paths = (path for cells in first for path, value in leaves(cells) if type(value) is str)
    return any(is_wanted(path.rpartition(".")[2]) for path in paths)


def _is_text(name: str) -> bool:
    return TEXT.is_usual(name) or SUBJECT.is_usual(name)


def _is_list_of(value: Any, kind: type) -> bool:
    return type(value) is list and bool(value) and all(type(item) is kind for item in value)
