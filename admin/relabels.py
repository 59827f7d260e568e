"""What a file's rows would do to labels that were given since the file was made."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from bayesq.admin.examples import version_of
from bayesq.files import Row, Source, Survey
from bayesq.model_store.storage.examples import HISTORY_AGE, Example
from bayesq.model_store.storage.store import Store
from bayesq.protocol.wire.fields import id_for

_BATCH = 1000


@dataclass
class Relabels:
    """Rows by their position among the survey's."""

    undoing: set[int] = field(default_factory=set)  # they would bring a replaced label back
    current: dict[int, Row] = field(default_factory=dict)  # a sheet's edits to what it showed
    unedited: set[int] = field(default_factory=set)  # a sheet's rows that the model still has


def find_relabels(store: Store, model: str, source: Source, found: Survey) -> Relabels:
    relabels = Relabels()
    saved_at, now = source.saved_at, time.time()
    for number, row, example in _with_examples(store, model, source, found):
        shown = source.version_shown(row)
        # A spreadsheet changes line ends and outer spaces, which is no edit.
        if shown is not None and _words(row) == _words(example):
            row.text, row.fields = example.text, example.fields
            if row.label == example.label:
                relabels.unedited.add(number)
                continue
        if shown == version_of(example):
            relabels.current[number] = row
        elif example.trained and row.label != example.label:
            # History is kept for a time. After that, only the file's age can tell.
            is_older = (
                saved_at is not None and saved_at * 1e6 < example.time < now * 1e6 - HISTORY_AGE
            )
            if is_older or any(old.label == row.label for old in example.history):
                relabels.undoing.add(number)
    return relabels


def _with_examples(
    store: Store, model: str, source: Source, found: Survey
) -> Iterator[tuple[int, Row, Example]]:
    metadata = store.find(model)
    if not metadata or not metadata.state.examples:
        return
    numbered = enumerate(found.rows(source))
    while batch := list(islice(numbered, _BATCH)):
        ids = [row.id or id_for(row.text, row.fields) for _, row in batch]
        stored = store.examples(metadata.state, ids)
        for (number, row), id in zip(batch, ids, strict=True):
            if id in stored:
                yield number, row, stored[id]


def _words(each: Row | Example) -> tuple[list[str], dict[str, list[str]]]:
    return each.text.split(), {name: value.split() for name, value in each.fields.items()}
