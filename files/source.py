"""A user's file as a stream of rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from operator import getitem
from typing import Any

from bayesq.files.cells import as_text, is_filled, spreadsheet_problem, without_point_zero
from bayesq.files.failures import naming
from bayesq.files.formats import open_table
from bayesq.files.shapes import Cells, Key, Place, ReadOptions, Row, Table


class Source:
    """Each iteration is a new pass over the file. Empty rows are left out."""

    def __init__(self, path: str, table: Table) -> None:
        self.path = path
        self.table = table
        self.warnings = table.warnings
        self._cell: Callable[[Any, Any], Any] = dict.get if table.keyed else getitem

    @property
    def description(self) -> str:
        columns = self.table.columns
        roles = {"text": columns.text, "label": [columns.label], "id": [columns.id]}
        settled = [
            f"{role}: {' + '.join(self._name(key) for key in keys if key is not None)}"
            for role, keys in roles.items()
            if None not in keys
        ]
        return "; ".join([self.table.format, *settled])

    @property
    def progress(self) -> float:
        """How much of the current pass is read, from 0 to 1."""
        return self.table.progress()

    def where(self, place: Place) -> str:
        """A place in words: "line 7", "row 7" or "file billing/7.txt"."""
        return f"{self.table.unit} {place}"

    def __iter__(self) -> Iterator[Row]:
        columns, cell = self.table.columns, self._cell
        text_key, id_key = columns.text[0], columns.id
        simple = len(columns.text) == 1 and columns.label is None
        with naming(self.path):
            for place, cells, problem in self.table.records():
                # Classifying a large file spends its time here, so its usual row takes a short cut.
                text = cell(cells, text_key)
                id_ = None if id_key is None else as_text(cell(cells, id_key)).strip()
                if simple and type(text) is str and text.strip() and id_ != "":
                    yield Row(text, None, id_, place, problem, cells)
                elif row := self._row(place, cells, problem, id_):
                    yield row

    def _row(self, place: Place, cells: Cells, problem: str | None, id_: str | None) -> Row | None:
        columns, spreadsheet = self.table.columns, self.table.spreadsheet
        parts = [self._cell(cells, key) for key in columns.text]
        text = "\n".join([part for part in map(as_text, parts) if part.strip()])
        label = None
        if columns.label is not None:
            parts.append(self._cell(cells, columns.label))
            label = as_text(parts[-1]).strip()
            if spreadsheet:
                label = without_point_zero(label)
        if problem:
            pass
        elif not text:
            if not any(map(is_filled, cells.values() if isinstance(cells, dict) else cells)):
                return None
            problem = "no text"
        elif label == "":
            problem = "no label"
        elif id_ == "":
            problem = "no id"
        elif not {list, dict}.isdisjoint(map(type, parts)):
            problem = "the text or label is a list or an object"
        elif spreadsheet and label is not None:
            problem = spreadsheet_problem(text, label)
        return Row(text, label or None, id_ or None, place, problem, cells)

    def _name(self, key: Key) -> str:
        return (
            repr(key) if isinstance(key, str) else f"{self.table.names[key]!r} (column {key + 1})"
        )


@contextmanager
def open_source(path: str, options: ReadOptions, *, labelled: bool) -> Iterator[Source]:
    """Open a file, a folder or, for `-`, standard input, and settle how to read it."""
    with ExitStack() as stack:
        with naming(path):
            table = open_table(path, options, stack, labelled=labelled)
        yield Source(path, table)
