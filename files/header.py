"""Whether rows of cells have a header, and where: by its words, or else by the values below it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from bayesq.files.cells import EMPTY_MARKERS, as_text
from bayesq.files.column_names import LABEL, SUBJECT, TEXT, fold
from bayesq.files.failures import Choice, FileError, Question, listed
from bayesq.files.sampling import NUMBER_OR_DATE, Column, Sample, used_width, usual_width
from bayesq.files.shapes import Place, ReadOptions, Record, Table

TITLE_ROWS = 30
ENOUGH_TO_DOUBT = 8  # rows; among fewer, a label that occurs once is no surprise
# Longer than a column's name: four words, six Chinese characters, or a sentence's punctuation
SENTENCE = re.compile(r"\S\s+\S+\s+\S+\s+\S|[\u4e00-\u9fff]{6}|[.?!。？！，]")
# A form's question speaks about or to the customer, who would say "I".
FORM_WORDS = re.compile(r"\b(customer|user|describe|help you)\b|客户|用户|您|描述", re.IGNORECASE)
FIRST_PERSON = re.compile(r"\b(I|my|me)\b|我", re.IGNORECASE)


def below_header(
    table: Table, sample: Sample, options: ReadOptions, *, labelled: bool
) -> tuple[Table, Sample, bool]:
    """The table with names and rows of one width, its sample, and whether it had a header."""
    if not sample:
        raise FileError("it is empty")
    at = None if options.header is False else find_header(sample, options)
    is_hopeless = labelled and usual_width(sample) == 1  # so a question would only mislead
    if at is None and options.header is not False and not is_hopeless:
        at = _by_values(table, sample, options)
    header: list[str] = []
    if at is None:
        width = table.width or _width_without_header(sample)
        names, where = [f"column {position}" for position in range(1, width + 1)], "no header"
        rows = sample
    else:
        place, rows = sample[at][0], sample[at + 1 :]
        header = next(
            list(map(as_text, cells)) for each, cells, _ in table.records() if each == place
        )
        width = table.width or max(used_width(cells[: len(header)]) for _, cells in sample[at:])
        names, where = [name.strip() for name in header[:width]], f"header on {table.unit} {place}"
    named = width if table.width else _width_in_use(names, rows)
    above: Place = 0 if at is None else sample[at][0]

    def records() -> Iterator[Record]:
        body = dropwhile(lambda record: record[0] <= above, table.records())  # type: ignore[operator]
        return _squared(body, header[:width], width, named)

    settled = replace(table, format=f"{table.format}, {where}", names=names, records=records)
    return settled, [row for row in rows if row[1] != header], at is not None


def _width_without_header(sample: Sample) -> int:
    """A last column that is often empty still counts, if every row has its cell."""
    shortest = min(len(cells) for _, cells in sample)
    return max(usual_width(sample), *(used_width(cells[:shortest]) for _, cells in sample))


def _width_in_use(names: list[str], rows: Sample) -> int:
    """Without the last columns that have no name and few values."""
    width = len(names)
    while width > used_width(names) and not Column("", width - 1, rows).is_mostly_filled:
        width -= 1
    return width


def _squared(
    records: Iterator[Record], header: list[str], width: int, named: int
) -> Iterator[Record]:
    cells: Any
    for record in records:
        place, cells, _ = record
        if len(cells) != width:
            if used_width(cells) > width:
                yield place, cells, "more cells than columns"
                continue
            cells = cells[:width] + [""] * (width - len(cells))
            record = place, cells, None
        if cells == header:
            yield place, cells, "repeats the header"
        elif named < width and as_text(cells[named]).strip():
            yield place, cells, "it spills into a column without a name"
        else:
            yield record


def find_header(sample: Sample, options: ReadOptions) -> int | None:
    """The index of the row that names the most of the columns we need, if any does."""
    best, best_rank = None, (0, 0)
    widest_above = 0
    for at, (_, cells) in enumerate(sample[:TITLE_ROWS]):
        filled = sum(bool(cell.strip()) for cell in cells)
        named = _named_roles(sample, cells, options)
        # A title is narrower than its table. Rows as wide are data, barring two usual names.
        if named and (filled > widest_above or named > 1) and (named, filled) > best_rank:
            best, best_rank = at, (named, filled)
        widest_above = max(widest_above, filled)
    return best


def _named_roles(sample: Sample, row: list[str], options: ReadOptions) -> int:
    wanted = {fold(name) for name in options.columns if not name.isdecimal()}
    found = [at for at, name in enumerate(row) if fold(name) in wanted]
    for roles in (TEXT, SUBJECT), (LABEL,):
        usual = (at for at, name in enumerate(row) if any(role.is_usual(name) for role in roles))
        found += [at for at in usual if at not in found][:1]
    # A text or a label may happen to be "question" or "feedback".
    if len(found) == 1 and any(cells != row and _shares_a_cell(row, cells) for _, cells in sample):
        return 0
    return len(found)


def _shares_a_cell(row: list[Any], other: list[Any]) -> bool:
    return any(ours == theirs and ours.strip() for ours, theirs in zip(row, other, strict=False))


def _by_values(table: Table, sample: Sample, options: ReadOptions) -> int | None:
    """Judges the first row that is as wide as the table, so that a title may stand above it."""
    width = usual_width(sample)
    wide = (at for at, (_, cells) in enumerate(sample[:TITLE_ROWS]) if used_width(cells) >= width)
    at = next(wide, 0)
    place, row = sample[at]
    is_header = options.header or _is_header(table, row, sample[at + 1 :])
    if is_header is None:
        raise Question(
            f"cannot tell whether {table.unit} {place} ({listed(row, 5)}) is a header; "
            "give --header or --no-header",
            "header",
            [Choice(True, "it names the columns"), Choice(False, "it is data")],
        )
    return at if is_header else None


def _is_header(table: Table, row: list[str], below: Sample) -> bool | None:
    cells = [cell.strip() for cell in row]
    filled = list(filter(None, cells))
    with suppress(ValueError):
        if list(map(float, filled)) == list(range(len(filled))):  # as pandas numbers columns
            return True
    below = [each for each in below if each[1] != row]
    columns = {Column("", at, below): cell for at, cell in enumerate(cells) if cell}
    if any(cell in column.counts or cell in EMPTY_MARKERS for column, cell in columns.items()):
        return False
    if numbers := [cell for column, cell in columns.items() if column.is_numeric]:
        return not any(map(NUMBER_OR_DATE.fullmatch, numbers))
    labels = [column for column in columns if column.recurs and len(columns) > 1]
    # A header's label occurs once. So may a rare label, which the sample can have missed.
    others: Iterator[Any] = (cells for _, cells, _ in table.records() if cells != row)
    if labels and any(_shares_a_cell(row, other) for other in others):
        return False
    return _by_wording(columns, labels, len(below))


def _by_wording(columns: dict[Column, str], labels: list[Column], rows: int) -> bool | None:
    """Takes each column with its first cell, none of which comes again."""
    cells = columns.values()
    is_only_rare = any(min(column.counts.values()) > 1 for column in labels)
    if not any(map(SENTENCE.search, cells)):
        is_shortest = any(
            column.is_prose and len(cell) < min(map(len, column.counts))
            for column, cell in columns.items()
        )
        return True if is_only_rare or (labels and is_shortest) else None
    if len(columns) == 1:
        return False
    is_personal = any(map(FIRST_PERSON.search, cells))
    is_form = not is_personal and any(map(FORM_WORDS.search, cells))
    stands_out = not is_personal and any(
        cell[0].isupper()
        and not column.is_prose
        and {v[0].islower() for v in column.counts} == {True}
        for column, cell in columns.items()
    )
    if is_form or stands_out:
        return True if is_only_rare or (labels and stands_out) else None
    # Where few rows have a label of their own, the first is unlikely to be one by chance.
    is_surprise = any(3 * list(column.counts.values()).count(1) < rows for column in labels)
    return None if rows >= ENOUGH_TO_DOUBT and is_surprise else False
