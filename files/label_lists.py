"""The labels that a user declares: a list of names, or a table that also describes them."""

from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from bayesq.files.cells import as_text, is_filled, without_point_zero
from bayesq.files.column_names import LABEL, fold
from bayesq.files.failures import FileError, listed, naming
from bayesq.files.formats import open_table
from bayesq.files.header import find_header
from bayesq.files.layout import cell_getter, name_columns
from bayesq.files.sampling import take_sample, used_width
from bayesq.files.shapes import ReadOptions, Table

_NAMED = ReadOptions(text_columns=("label",))


class LabelRow(NamedTuple):
    """None stands for a column that the file lacks, and "" for an empty cell."""

    label: str
    description: str | None = None
    reply: str | None = None


def read_labels(path: str) -> list[LabelRow]:
    with ExitStack() as stack, naming(path):
        table = open_table(path, ReadOptions(), stack, labelled=False)
        found = _described(table) if _has_header(table) else _listed(table)
        if not found:
            raise FileError("it has no labels")
        return found


def _has_header(table: Table) -> bool:
    """A list may well start with "question" or "feedback", which are also columns' names."""
    sample = take_sample(table.records())
    if table.keyed:
        return True
    at = find_header(sample, _NAMED)
    return at is not None and (used_width(sample[at][1]) > 1 or LABEL.is_plain(sample[at][1][0]))


def _listed(table: Table) -> list[LabelRow]:
    names = []
    for place, cells, _ in table.records():
        filled = [as_text(cell) for cell in cells if is_filled(cell)]
        if len(filled) > 1 and not table.format.startswith("comma"):
            raise FileError(f"{table.unit} {place} has several columns; add a header with `label`")
        names.append(",".join(filled).strip())
    return [LabelRow(name) for name in dict.fromkeys(names) if name]


def _described(table: Table) -> list[LabelRow]:
    unnamed = replace(table, names=(), label=None)  # plain lines may have a header too
    table, columns, _ = name_columns(unnamed, _NAMED, labelled=False)
    keys = {fold(column.name): column.key for column in reversed(columns)}
    labels = [column.key for column in columns if LABEL.is_plain(column.name)]
    if not labels:
        raise FileError(f"it has no column called label among {listed(table.names)}")
    wanted = [labels[0], keys.get("description"), keys.get("reply")]
    cell, found = cell_getter(table), dict[str, LabelRow]()
    for place, cells, problem in table.records():
        label, description, reply = (
            None if key is None else as_text(cell(cells, key)).strip() for key in wanted
        )
        if not (label or description or reply or problem):
            continue
        if problem or not label:
            raise FileError(f"{table.unit} {place}: {problem or 'no label'}")
        row = LabelRow(without_point_zero(label), description, reply)
        if found.setdefault(row.label, row) != row:
            raise FileError(f"{table.unit} {place}: {label!r} is described twice, differently")
    return list(found.values())
