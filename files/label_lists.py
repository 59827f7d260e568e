"""The labels that a user declares: a list of names, or a table that also describes them."""

from contextlib import ExitStack
from typing import Any, NamedTuple

from bayesq.files.cells import as_text
from bayesq.files.columns import fold
from bayesq.files.failures import FileError, named
from bayesq.files.shapes import ReadOptions
from bayesq.files.source import open_source
from bayesq.files.word_lists import read_lines


class LabelRow(NamedTuple):
    """None stands for a column that the file lacks, and "" for an empty cell."""

    label: str
    description: str | None = None
    reply: str | None = None


def read_labels(path: str) -> list[LabelRow]:
    with ExitStack() as stack:
        try:
            options = ReadOptions(text_columns=("label",))
            source = stack.enter_context(open_source(path, options, labelled=False))
        except FileError:
            return [LabelRow(name) for name in dict.fromkeys(read_lines(path))]
        table = source.table
        keys = {fold(name): name if table.keyed else at for at, name in enumerate(table.names)}
        found = []
        for row in source:
            if row.problem:
                raise named(path, f"{source.where(row.place)}: {row.problem}")
            cells: Any = row.cells
            cells = cells if table.keyed else dict(enumerate(cells))
            details = [
                as_text(cells.get(keys[name])).strip() if name in keys else None
                for name in ("description", "reply")
            ]
            found.append(LabelRow(row.text.strip(), *details))
    if not found:
        raise named(path, "it has no labels")
    return found
