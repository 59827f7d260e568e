"""What the readers of every format have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

Place = int | str  # a line or row number, or a file's name inside a folder
Key = int | str  # of a cell: its index, or its name or dotted path in a record
Cells = list[Any] | dict[str, Any]
Record = tuple[Place, Cells, str | None]  # the last is why it cannot be used

UNREAD = "unread"  # the key for input that could not be made a record


@dataclass(frozen=True)
class ReadOptions:
    """What the user settled. A column is a name, a dotted path or a position counted from 1."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    id_column: str | None = None
    field_columns: tuple[str, ...] = ()
    no_subject: bool = False
    header: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    text_per: Literal["file", "line"] | None = None
    encoding: str | None = None
    multi_label: Literal["first", "skip", "keep"] | None = None
    keep_markers: bool = False
    accept_guesses: bool = False

    @property
    def columns(self) -> list[str]:
        single = filter(None, (self.label_column, self.id_column))
        return [*self.text_columns, *single, *self.field_columns]


class Row(msgspec.Struct, gc=False):
    """One text. A row with a `problem` is to be skipped."""

    text: str
    label: str | None
    id: str | None
    place: Place
    problem: str | None
    cells: Cells
    fields: dict[str, str] = {}  # msgspec gives each row its own


@dataclass(frozen=True)
class Columns:
    text: tuple[Key, ...]
    label: Key | None = None
    id: Key | None = None
    fields: dict[str, Key] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """What a reader makes of a file. Each call of `records` starts a new pass."""

    format: str
    records: Callable[[], Iterator[Record]]
    progress: Callable[[], float]
    unit: str = "line"
    names: Sequence[str] = ()  # none if the records have keys, or a header may be among them
    keyed: bool = False  # cells are objects such as JSON's
    label: str | None = None  # the column, or the start of the paths, that the format has labels in
    spreadsheet: bool = False  # the label 3 may have been saved as 3.0, or as #N/A
    width: int | None = None  # given where cells cannot slip into the next column, as in a sheet

    @property
    def is_fixed(self) -> bool:
        """The format itself says what is text and what is label, so values need no judging."""
        return bool(self.names and self.label and not self.keyed)


class Counted:
    """A pass over records that are in memory, and how far it has come."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records, self._done = records, 0

    def records(self) -> Iterator[Record]:
        for self._done, record in enumerate(self._records, 1):  # noqa: B020
            yield record

    def progress(self) -> float:
        return self._done / max(len(self._records), 1)
