"""JSON records as chatbot and annotation tools export them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from bayesq.files.nested import lookup
from bayesq.files.shapes import Record, Table

EXAMPLES = ("patterns", "examples", "utterances", "samples", "phrases", "questions", "text")
INTENT = ("tag", "intent", "label", "name", "category")
CHOICES = "choices"


def recognised(table: Table) -> Table:
    """The table with one text a record, and its labels where they can be found."""
    first = [cells for _, cells, problem in islice(table.records(), 20) if not problem]
    if any(map(_is_task, first)):
        return replace(
            table,
            format=f"Label Studio {table.format}",
            records=lambda: map(_with_choices, table.records()),
            label=CHOICES,
        )
    if first and 2 * sum(_examples_key(record) is not None for record in first) >= len(first):
        return replace(
            table,
            format=f"intents in {table.format}",
            records=lambda: _examples(table.records()),
            label="label",
        )
    return table


def _examples_key(record: Any) -> str | None:
    key = next((key for key in EXAMPLES if type(record.get(key)) is list), None)
    # A list called text may as well be one text's words.
    names = INTENT[:2] if key == "text" else INTENT
    is_one_text = type(record.get("text")) is str
    return key if any(name in record for name in names) and not is_one_text else None


def _examples(intents: Iterator[Record]) -> Iterator[Record]:
    record: Any
    for place, record, problem in intents:
        if problem or (key := _examples_key(record)) is None:
            yield (
                place,
                {"intent": record.get("tag")},
                problem or "an intent with no list of examples",
            )
            continue
        label = next(record[name] for name in INTENT if name in record)
        for example in record[key]:
            text = example.get("text") if type(example) is dict else example
            yield place, {"text": text, "label": label}, None


def _is_task(record: Any) -> bool:
    return type(record.get("data")) is dict and ("annotations" in record or "completions" in record)


def _with_choices(record: Record) -> Record:
    """Adds what people chose, by the name of each question. A model's predictions are left out."""
    task: Any
    place, task, problem = record
    choices: dict[str, list[Any]] = {}
    for annotation in _objects(task.get("annotations") or task.get("completions")):
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            continue
        for result in _objects(annotation.get("result")):
            chosen = lookup(result, "value.choices") or _paths(result)
            if chosen:
                name = str(result.get("from_name", "label"))
                choices.setdefault(name, []).extend(chosen if type(chosen) is list else [chosen])
    return place, task | {CHOICES: choices}, problem


def _paths(result: dict[str, Any]) -> list[str]:
    value = result.get("value")
    paths = value.get("taxonomy") if type(value) is dict else None
    return (
        ["/".join(map(str, path)) for path in paths if type(path) is list]
        if type(paths) is list
        else []
    )


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if type(item) is dict] if type(value) is list else []
