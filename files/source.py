"""A user's file as a stream of rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bayesq.files import own_files
from bayesq.files.cells import EMPTY_MARKERS, as_text, is_filled, spreadsheet_problem
from bayesq.files.failures import naming
from bayesq.files.formats import open_table
from bayesq.files.layout import Layout, cell_getter, settle
from bayesq.files.shapes import Cells, Key, Place, ReadOptions, Row


class Source:
    """Each iteration is a new pass over the file. Empty rows are left out."""

    def __init__(self, path: str, layout: Layout) -> None:
        self.path = path
        self.table, self.columns, self._labels = layout
        columns = self.columns
        keys = (*columns.text, columns.label, columns.id, *columns.fields.values())
        self._cell = cell_getter(self.table, *keys)
        names = self.table.names
        self._version: Key | None = None
        if own_files.is_sheet_of_examples(names):
            self._version = (
                own_files.VERSION if self.table.keyed else names.index(own_files.VERSION)
            )
        self._gaps = EMPTY_MARKERS if self.table.spreadsheet and self._version is None else ()

    @property
    def description(self) -> str:
        columns = self.columns
        roles = {"text": columns.text, "label": [columns.label], "id": [columns.id]}
        roles |= {f"field {name}": [key] for name, key in columns.fields.items()}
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

    @property
    def saved_at(self) -> float | None:
        """In seconds since 1970, where it is known."""
        is_file = self.path != "-" and Path(self.path).is_file()
        return Path(self.path).stat().st_mtime if is_file else None

    def where(self, place: Place) -> str:
        """A place in words: "line 7", "row 7" or "file billing/7.txt"."""
        return f"{self.table.unit} {place}"

    def version_shown(self, row: Row) -> str | None:
        """In a sheet of examples, the time of the version that the row was written from."""
        return None if self._version is None else as_text(self._cell(row.cells, self._version))

    def __iter__(self) -> Iterator[Row]:
        columns, cell = self.columns, self._cell
        text_key, id_key = columns.text[0], columns.id
        simple = len(columns.text) == 1 and columns.label is None and not columns.fields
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
        columns, cell = self.columns, self._cell
        parts = [cell(cells, key) for key in columns.text]
        text = "\n".join(filter(None, map(self._content, parts)))
        fields = {
            name: value
            for name, key in columns.fields.items()
            if (value := self._content(cell(cells, key)).strip())
        }
        text = text or fields.pop("subject", "")  # many a ticket is only a subject
        label = label_problem = None
        if columns.label is not None:
            label, label_problem = self._labels.read(cell(cells, columns.label))
        if problem:
            pass
        elif not text:
            if not any(map(is_filled, cells.values() if isinstance(cells, dict) else cells)):
                return None
            problem = "no text"
        elif label == "":
            problem = label_problem or "no label"
        elif id_ == "":
            problem = "no id"
        elif not {list, dict}.isdisjoint(map(type, parts)):
            problem = "the text is a list or an object"
        elif self.table.spreadsheet and label is not None:
            problem = spreadsheet_problem(text, label)
        return Row(text, label or None, id_ or None, place, problem, cells, fields)

    def _content(self, value: Any) -> str:
        text = as_text(value)
        return text if text.strip() and text not in self._gaps else ""

    def _name(self, key: Key) -> str:
        if isinstance(key, str):
            return repr(key)
        return repr(self.table.names[key]) + f" (column {key + 1})" * (not self.table.is_fixed)


@contextmanager
def open_source(path: str, options: ReadOptions, *, labelled: bool) -> Iterator[Source]:
    """Open a file, a folder or, for `-`, standard input, and settle how to read it.

    Where several readings remain, it raises a `Question`.
    """
    with ExitStack() as stack:
        with naming(path):
            table = open_table(path, options, stack, labelled=labelled)
            layout = settle(table, options, labelled=labelled)
        yield Source(path, layout)
