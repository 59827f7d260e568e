"""Finding the header among the first rows, below any title."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from bayesq.files import limits
from bayesq.files.cells import as_text, is_filled
from bayesq.files.columns import LABEL, TEXT, fold
from bayesq.files.shapes import ReadOptions

Sample = list[tuple[int, list[str]]]

SAMPLE_ROWS = 1000
TITLE_ROWS = 30


def take_sample(rows: Iterable[tuple[int, list[Any]]]) -> Sample:
    """The first rows that are not empty, as text."""
    sample: Sample = []
    size = 0
    for place, cells in islice((row for row in rows if any(map(is_filled, row[1]))), SAMPLE_ROWS):
        sample.append((place, [as_text(cell) for cell in cells]))
        size += sum(map(len, sample[-1][1]))
        if size > limits.RECORD:
            break
    return sample


def find_header(sample: Sample, options: ReadOptions) -> int | None:
    """The index of the row that names the most of the columns we need, if any does."""
    best, best_rank = None, (0, 0)
    widest_above = 0
    for at, (_, cells) in enumerate(sample[:TITLE_ROWS]):
        filled = sum(map(is_filled, cells))
        named = _named_roles(sample, at, options)
        # A title is narrower than its table. Rows as wide are data, barring two usual names.
        if named and (filled > widest_above or named > 1) and (named, filled) > best_rank:
            best, best_rank = at, (named, filled)
        widest_above = max(widest_above, filled)
    return best


def _named_roles(sample: Sample, at: int, options: ReadOptions) -> int:
    row = sample[at][1]
    names = [cell if len(cell) < 200 else "" for cell in row]
    wanted = {fold(name) for name in options.columns if not name.isdecimal()}
    found = [index for index, name in enumerate(names) if fold(name) in wanted]
    for role in TEXT, LABEL:
        found += [index for index in role.candidates(names) if index not in found][:1]

    def recurs(index: int) -> bool:
        """Then it is a label that happens to be called "question" or "feedback"."""
        return any(cells[index : index + 1] == [row[index]] and cells != row for _, cells in sample)

    return len(found) if len(found) > 1 else sum(not recurs(index) for index in found)
