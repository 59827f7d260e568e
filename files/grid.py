"""Rows of cells, from a CSV file or a sheet: where the header is, and what to do without one."""

import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from bayesq.files.cells import is_filled
from bayesq.files.columns import choose_columns
from bayesq.files.failures import FileError
from bayesq.files.header import Sample, find_header, take_sample
from bayesq.files.shapes import ReadOptions, Record, Table

Rows = Iterable[tuple[int, list[Any]]]

# Longer than a column's name: four words, six Chinese characters, or a sentence's punctuation
SENTENCE = re.compile(r"\S+(\s+\S+){3}|[\u4e00-\u9fff]{6}|[.?!。？！，]")


def grid_table(
    format_: str,
    rows: Callable[[], Rows],
    progress: Callable[[], float],
    options: ReadOptions,
    *,
    labelled: bool,
    unit: str = "line",
    width: int | None = None,
) -> Table:
    """`width` is given where cells cannot slip into the next column, as in a sheet."""
    sample = take_sample(rows())
    if not sample:
        raise FileError("it is empty")
    at = None if options.no_header else find_header(sample, options)
    header: list[str]
    if at is None:
        width = width or usual_width(sample)
        options = _by_position(sample, width, options, labelled=labelled)
        if not options.no_header and not _starts_with_data(sample, options):
            raise FileError(
                f"cannot tell whether {unit} {sample[0][0]} is a header; if it is, name its "
                "columns with --text-column and --label-column, and if not, give --no-header"
            )
        header_place, header, names = 0, [], _numbered(width)
        format_ += ", no header"
    else:
        header_place, header = sample[at]
        width = width or max(_used_width(cells[: len(header)]) for _, cells in sample[at:])
        names = [name.strip() for name in header[:width]]
        format_ += f", header on {unit} {header_place}"
    columns = choose_columns(names, options, labelled=labelled)
    if at is None:
        roles = {columns.text[0]: "text", columns.label: "label", columns.id: "id"}
        names = [roles.get(index, name) for index, name in enumerate(names)]

    def records() -> Iterator[Record]:
        body = dropwhile(lambda row: row[0] <= header_place, rows())
        return _squared(body, len(names), header[: len(names)])

    return Table(format_, names, columns, records, progress, unit, spreadsheet=True)


def usual_width(sample: Sample) -> int:
    return statistics.mode(_used_width(cells) for _, cells in sample)


def _squared(rows: Rows, width: int, header: list[str]) -> Iterator[Record]:
    for place, cells in rows:
        if len(cells) != width:
            if _used_width(cells) > width:
                yield place, cells, "more cells than columns"
                continue
            cells = cells[:width] + [""] * (width - len(cells))
        yield place, cells, "repeats the header" if cells == header else None


def _used_width(cells: Sequence[Any]) -> int:
    return max((index for index, cell in enumerate(cells, 1) if is_filled(cell)), default=0)


def _numbered(width: int) -> list[str]:
    return [f"column {position}" for position in range(1, width + 1)]


def _column(sample: Sample, position: int) -> list[str]:
    return ["".join(cells[position - 1 : position]).strip() for _, cells in sample]


def _by_position(
    sample: Sample, width: int, options: ReadOptions, *, labelled: bool
) -> ReadOptions:
    """The options with the text and label filled in, where at most two columns leave no doubt."""
    for wanted in options.columns:
        if not wanted.isdecimal() or not 1 <= int(wanted) <= width:
            raise FileError(f"no column is called {wanted!r}; positions run from 1 to {width}")
    free = [
        str(position) for position in range(1, width + 1) if str(position) not in options.columns
    ]
    text, label = options.text_columns, options.label_column
    if not text and len(free) == 2 and not label:
        label, text = _label_and_text(sample, *free)
    elif not text and len(free) == 1:
        text = (free[0],)
    elif text and not label and len(free) == 1:
        label = free[0]
    if not text or (labelled and not label):
        raise FileError(
            "it has one column, so no labels; put a tab between each text and its label"
            if width == 1
            else f"none of its {width} columns has a usual name, such as text or label; "
            "give --text-column and --label-column a name or a position"
        )
    return replace(options, text_columns=text, label_column=label)


def _label_and_text(sample: Sample, *positions: str) -> tuple[str, tuple[str]]:
    """Labels recur, and are shorter than texts."""
    values = {position: _column(sample, int(position)) for position in positions}
    label, text = sorted(positions, key=lambda at: sum(map(len, set(values[at]))))
    if len(set(values[label])) > len(set(values[text])) + 1:
        raise FileError("cannot tell the text from the label; give --text-column 1 or 2")
    return label, (text,)


def _starts_with_data(sample: Sample, options: ReadOptions) -> bool:
    text = _column(sample, int(options.text_columns[0]))[0]
    if not options.label_column:
        return bool(SENTENCE.search(text))
    first, *later = _column(sample, int(options.label_column))
    return bool(SENTENCE.search(text)) or first in later
