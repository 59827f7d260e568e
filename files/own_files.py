"""Knowing the files that bayesq wrote when they come back for training."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bayesq.files.cells import as_text
from bayesq.files.failures import Choice, Question
from bayesq.files.sampling import Column
from bayesq.files.shapes import Key, ReadOptions, Record, Table
from bayesq.files.writers import restored

GUESS = "bayesq_guess"  # in `classify --output`: a copy of the label, so that an edit shows
VERSION = "bayesq_time"  # in `examples --output`: which version of the example the row showed
UNREVIEWED = (
    f"a guess that nobody reviewed; correct the label or clear its {GUESS}, "
    "or give --accept-guesses"
)


def is_sheet_of_examples(names: Sequence[str]) -> bool:
    return VERSION in names and "id" in names


def answer_columns(columns: list[Column]) -> list[Column]:
    """The label columns that `classify --output` added, one each time that it ran."""
    statuses = [
        c for c in _called("status", columns) if c.counts.keys() <= {"ok", "unsure", "error"}
    ]
    runs = len(_called("guess", columns, "+")) or bool(statuses and _called("confidence", columns))
    return _called("label", columns)[-runs:] if runs else []


def with_guesses_marked(
    table: Table, columns: list[Column], label: Key | None, options: ReadOptions
) -> Table:
    """The table with a problem on each row whose label is still the model's guess."""
    answers = answer_columns(columns)
    guesses = [column.key for column in _called("guess", columns, "+")]

    def is_reviewed(cells: Any, key: Key) -> bool:
        get = cells.get if table.keyed else cells.__getitem__
        return bool(guesses) and all(_same(get(key)) != _same(get(guess)) for guess in guesses)

    def records() -> Iterator[Record]:
        for place, cells, problem in table.records():
            yield place, cells, problem or (None if is_reviewed(cells, label) else UNREVIEWED)  # type: ignore[arg-type]

    if any(column.key == label for column in answers):
        return table if options.accept_guesses else replace(table, records=records)
    if answers and not options.label_column:
        ours, [theirs] = answers[-1], [column for column in columns if column.key == label]
        if any(not fault and is_reviewed(cells, ours.key) for _, cells, fault in table.records()):
            raise Question(
                f"answers in {ours.name!r} were reviewed, but {theirs.name!r} holds labels too; "
                "name the one to learn with --label-column",
                "label_column",
                [Choice(ours.name, "the reviewed answers"), Choice(theirs.name, "the file's own")],
            )
    return table


def without_apostrophes(table: Table) -> Table:
    """A CSV file of ours, without what kept its cells from running as formulas."""

    def records() -> Iterator[Record]:
        for place, cells, problem in table.records():
            yield place, list(map(restored, cells)), problem

    return replace(table, records=records) if table.spreadsheet and not table.width else table


def _called(name: str, columns: list[Column], prefixes: str = "*") -> list[Column]:
    found = [c for c in columns if re.fullmatch(f"(?:bayesq_){prefixes}{name}", c.name)]
    return sorted(found, key=lambda column: len(column.name))


def _same(cell: Any) -> str:
    return as_text(cell).strip()
