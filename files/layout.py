"""The one place that decides what a reader's rows mean: their header, columns and labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from operator import getitem
from typing import Any, NamedTuple

from bayesq.files import limits, own_files
from bayesq.files.cells import as_text
from bayesq.files.columns import Chooser
from bayesq.files.failures import FileError
from bayesq.files.header import below_header
from bayesq.files.label_cells import LabelCells
from bayesq.files.nested import lookup
from bayesq.files.sampling import Column, take_sample
from bayesq.files.shapes import UNREAD, Columns, Key, ReadOptions, Table

MOST_LABELS_JUDGED = 100_000


class Layout(NamedTuple):
    table: Table
    columns: Columns
    labels: LabelCells


def settle(table: Table, options: ReadOptions, *, labelled: bool) -> Layout:
    table, found, has_header = name_columns(table, options, labelled=labelled)
    is_sheet = own_files.is_sheet_of_examples(table.names)
    if is_sheet and labelled:
        options = replace(options, id_column=options.id_column or "id")
    columns = Chooser(found, table, has_header=has_header).choose(options, labelled=labelled)
    if not has_header:
        table = replace(table, names=_names_by_role(table.names, columns))
    written = Counter[str]()
    if columns.label is not None and not table.is_fixed:
        if is_sheet or own_files.answer_columns(found):
            table = own_files.without_apostrophes(table)
            table = own_files.with_guesses_marked(table, found, columns.label, options)
        if not is_sheet and not table.label:
            written = _texts_in(table, columns.label)
    spreadsheet = table.spreadsheet and not is_sheet
    return Layout(table, columns, LabelCells(written, options, spreadsheet=spreadsheet))


def name_columns(
    table: Table, options: ReadOptions, *, labelled: bool
) -> tuple[Table, list[Column], bool]:
    """The table with names, its columns, and whether those names are the file's own."""
    sample = [] if table.is_fixed else take_sample(table.records(), whole=labelled)
    has_header = True
    if table.keyed:
        paths = dict.fromkeys(path for _, record in sample for path in record)
        paths.pop(UNREAD, None)
        if not paths:
            cause = "".join(
                f"; {table.unit} {place} is not a JSON object" for place, _ in sample[:1]
            )
            raise FileError('it holds no JSON records such as {"text": "…", "label": "…"}' + cause)
        outermost_first = sorted(paths, key=lambda path: path.count("."))
        table = replace(table, names=list(islice(outermost_first, limits.COLUMNS)))
    elif not table.names:
        table, sample, has_header = below_header(table, sample, options, labelled=labelled)
    keys: Sequence[Key] = table.names if table.keyed else range(len(table.names))
    columns = [Column(name, key, sample) for name, key in zip(table.names, keys, strict=True)]
    return table, columns, has_header


def cell_getter(table: Table, *keys: Key | None) -> Callable[[Any, Any], Any]:
    if not table.keyed:
        return getitem
    return lookup if any("." in str(key) for key in keys) else dict.get


def _texts_in(table: Table, key: Key) -> Counter[str]:
    cell, texts = cell_getter(table, key), Counter[str]()
    for _, cells, problem in table.records():
        if not problem and type(value := cell(cells, key)) in (str, float):
            texts[as_text(value).strip()[:1000]] += 1
            if len(texts) > MOST_LABELS_JUDGED:
                break
    return texts


def _names_by_role(names: Sequence[str], columns: Columns) -> list[str]:
    roles = {columns.label: "label", columns.id: "id", columns.text[0]: "text"}
    other = "label" if len(names) == 2 and not columns.fields else None
    return [roles.get(at, other or name) for at, name in enumerate(names)]
