"""What the readers of every format have in common."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

Place = int | str  # a line or row number, or a file's name inside a folder
Key = int | str  # of a cell: its index, or its name in a JSON record
Cells = list[Any] | dict[str, Any]
Record = tuple[Place, Cells, str | None]  # the last is why it cannot be used


@dataclass(frozen=True)
class ReadOptions:
    """What the user settled. A column is a name or a position counted from 1."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    id_column: str | None = None
    no_header: bool = False
    sheet: str | None = None
    encoding: str | None = None

    @property
    def columns(self) -> list[str]:
        return [*self.text_columns, *filter(None, (self.label_column, self.id_column))]


class Row(msgspec.Struct, gc=False):
    """One text. A row with a `problem` is to be skipped."""

    text: str
    label: str | None
    id: str | None
    place: Place
    problem: str | None
    cells: Cells


@dataclass(frozen=True)
class Columns:
    text: tuple[Key, ...]
    label: Key | None = None
    id: Key | None = None


@dataclass(frozen=True)
class Table:
    """A file whose format and columns are settled. Each call of `records` starts a new pass."""

    format: str
    names: list[str]
    columns: Columns
    records: Callable[[], Iterator[Record]]
    progress: Callable[[], float]
    unit: str = "line"
    keyed: bool = False  # cells are JSON objects, and later ones may add to `names`
    spreadsheet: bool = False  # the label 3 may have been saved as 3.0, or as #N/A
    warnings: tuple[str, ...] = ()
