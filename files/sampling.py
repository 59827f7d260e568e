"""Some of a table's rows, and what their values say about each column."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayesq.files import limits
from bayesq.files.cells import EMPTY_MARKERS, as_text
from bayesq.files.failures import FileError
from bayesq.files.nested import leaves
from bayesq.files.shapes import Cells, Key, Place, Record

ROWS = 1000
CLIPPED = 200  # characters that are enough to judge a value
LONG_LABEL = 60
# Three words in a row, or five Chinese characters
PROSE = re.compile(r"(?:\b[^\W\d_]+\b[^\w\s]*\s+){2}\W*[^\W\d_]|[\u4e00-\u9fff]{5}")
KEYWORDS = re.compile(r"[^\s,]{1,10}(?:,[^\s,]{1,10})+")
NUMBER_OR_DATE = re.compile(r"[+-]?\d[\d\s.,:/+TZ-]*")
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}")

Sample = list[tuple[Place, Any]]  # rows as lists of texts, or records as texts by their paths


def take_sample(records: Iterable[Record], *, whole: bool = False) -> Sample:
    """The first rows that are not empty.

    With `whole`, also rows from all the rest, since files are often sorted by label.
    """
    first: Sample = []
    later: Sample = []
    remaining, size = iter(records), 0
    for place, cells, _ in remaining:
        if row := _as_texts(cells):
            first.append((place, row))
            size += len(row)
        if len(first) == ROWS or size > 100 * ROWS:
            break
    stride = 1
    for index, (place, cells, _) in enumerate(remaining if whole else ()):
        if index % stride == 0 and (row := _as_texts(cells)):
            later.append((place, row))
            if len(later) > len(first):
                later, stride = later[::2], 2 * stride
    return first + later


def _as_texts(cells: Cells) -> list[str] | dict[str, str] | None:
    if len(cells) > limits.COLUMNS:
        raise FileError(f"it has more than {limits.COLUMNS:,} columns")
    if isinstance(cells, dict):
        return {path: as_text(value)[:CLIPPED] for path, value in leaves(cells)}
    texts = [as_text(cell)[:CLIPPED] for cell in cells]
    return texts if any(map(str.strip, texts)) else None


def used_width(cells: Sequence[Any]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if as_text(cell).strip()), default=0)


def usual_width(sample: Sample) -> int:
    return statistics.mode(used_width(cells) for _, cells in sample)


@dataclass(eq=False)
class Column:
    name: str
    key: Key
    sample: Sample

    @cached_property
    def values(self) -> list[str]:
        """One for each row of the sample."""
        if isinstance(self.key, str):
            return [row.get(self.key, "").strip() for _, row in self.sample]
        return [row[self.key].strip() if self.key < len(row) else "" for _, row in self.sample]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(value for value in self.values if value and value not in EMPTY_MARKERS)

    @property
    def is_mostly_filled(self) -> bool:
        return 2 * self.counts.total() >= len(self.sample)

    @property
    def varies(self) -> bool:
        return len(self.counts) > 1

    @property
    def recurs(self) -> bool:
        """As labels do: most of its values are short, and stand in other rows too."""
        repeated = (n for value, n in self.counts.items() if n > 1 and len(value) <= 2 * LONG_LABEL)
        return 2 * sum(repeated) > self.counts.total()

    @cached_property
    def is_prose(self) -> bool:
        """As texts are: most of its values have several words, and they are not just a few."""
        prose = sum(bool(PROSE.search(v) and not KEYWORDS.fullmatch(v)) for v in self.counts)
        is_a_few = 10 * len(self.counts) <= self.counts.total() and self.length < LONG_LABEL
        return 2 * prose >= len(self.counts) > 0 and not is_a_few

    @property
    def is_numeric(self) -> bool:
        return bool(self.counts) and all(map(NUMBER_OR_DATE.fullmatch, self.counts))

    @property
    def is_dates(self) -> bool:
        return self.is_numeric and all(map(DATE.match, self.counts))

    @property
    def length(self) -> float:
        return statistics.fmean(map(len, self.counts or [""]))

    def says_the_same_as(self, other: "Column") -> bool:
        """As a label's code and its name do."""
        pairs = set(zip(self.values, other.values, strict=True))
        return self.recurs and len(pairs) == len(set(self.values)) == len(set(other.values)) > 1
