"""CSV and its relatives: which separator, and whether quote marks quote."""

import csv
import re
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError
from bayesq.files.header import find_header
from bayesq.files.sampling import Column, Sample, take_sample, used_width, usual_width
from bayesq.files.shapes import ReadOptions, Record, Table

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", "_!_": "_!_"}
EVEN = 0.8  # the share of lines that must fit before a .txt file or a pipe counts as a table
NO_SEPARATOR = "\udffe"  # never in decoded text
CELL_WITH_DOUBLED_QUOTE = re.compile(r'(?:^|\t)"[^\t]*""')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    spaced: bool = False  # a space follows each separator

    def __str__(self) -> str:
        name = SEPARATORS.get(self.separator, repr(self.separator))
        return "one-column CSV" if self.separator == NO_SEPARATOR else f"{name}-separated"

    def table(self, file: TextFile) -> Table:
        rows = partial(self.rows, file)
        return Table(f"{self}, {file.encoding}", rows, file.progress, spreadsheet=True)

    def rows(self, file: TextFile) -> Iterator[Record]:
        """Each row with the line it starts on."""
        if len(self.separator) > 1:
            for place, text in enumerate(file.lines(), 1):
                yield place, text.removesuffix("\n").split(self.separator), None
            return
        csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD))
        reader = csv.reader(
            file.lines(),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,  # or one stray quote mark would swallow the rows after it
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells, None
                line = reader.line_num + 1
        except csv.Error as error:
            raise QuotingError(
                f"line {line}: a quoted cell is not closed properly; double the quote marks "
                "inside it, or separate the columns with tabs"
            ) from error


class QuotingError(FileError):
    pass


def dialect_of(separator: str, file: TextFile) -> Dialect:
    separator = {name: mark for mark, name in SEPARATORS.items()}.get(separator, separator)
    separator = separator.replace("\\t", "\t")
    if '"' in separator or "\n" in separator or "\r" in separator:
        raise FileError("--separator cannot be a quote mark or a line break")
    return Dialect(separator, quoted=separator != "\t" or _tabs_are_quoted(file))


class Fit(NamedTuple):
    """How well a dialect fits. Each part outweighs those after it."""

    names: int = 0  # in its header
    is_unmistakable: bool = False  # its mark occurs in no text
    is_deliberate: bool = False  # it cuts evenly at a mark that prose does not have
    has_labels: bool = False  # it cuts evenly, and a column recurs
    evenness: float = 0


def find_dialect(
    file: TextFile, options: ReadOptions, *, named_as_table: bool, labelled: bool
) -> tuple[Dialect | None, Fit]:
    """The dialect that shows a header or, failing that, cuts the lines evenly. None for prose."""
    needs_columns = labelled or bool(options.columns)
    surely_table = named_as_table or needs_columns
    best, best_fit = None, Fit()
    for separator in SEPARATORS:
        dialect = dialect_of(separator, file)
        sample = _sample(dialect, file)
        at = None if options.header is False else find_header(sample, options)
        is_deliberate = separator in ("\t", "_!_")
        if at is not None and len(header := sample[at][1]) > 1:
            if all(name[:1] == " " for name in header[1:]):
                dialect = replace(dialect, spaced=True)
                sample = _sample(dialect, file)
            fit = Fit(len(header), evenness=_share_of_width(sample[at + 1 :], len(header)))
        elif at == 0 or not sample or (width := usual_width(sample)) < 2:
            continue
        elif is_deliberate or needs_columns or (named_as_table and not _is_prose(sample)):
            evenness = _share_of_width(sample, width)
            has_labels = any(Column("", index, sample).recurs for index in range(width))
            is_even = evenness >= EVEN
            fit = Fit(
                0, len(separator) > 1, is_even and is_deliberate, is_even and has_labels, evenness
            )
        else:
            continue
        if (surely_table or fit.evenness >= EVEN) and fit > best_fit:
            best, best_fit = dialect, fit
    return best or (Dialect(NO_SEPARATOR) if surely_table else None), best_fit


def _is_prose(sample: Sample) -> bool:
    """A comma with a space after it is punctuation."""
    return sum(cells[-1][:1] == " " for _, cells in sample) > len(sample) / 2


def _sample(dialect: Dialect, file: TextFile) -> Sample:
    def rows_until_fault() -> Iterator[Record]:
        with suppress(QuotingError):
            yield from dialect.rows(file)

    return take_sample(rows_until_fault())


def _share_of_width(sample: Sample, width: int) -> float:
    return sum(used_width(row) <= width <= len(row) for _, row in sample) / max(len(sample), 1)


def _tabs_are_quoted(file: TextFile) -> bool:
    """A quote mark is just a character, unless the whole file is quoted as a spreadsheet does."""
    if "\t" not in next(file.blocks()) or not any('"' in block for block in file.blocks()):
        return False
    literal, quoted = Dialect("\t", quoted=False), Dialect("\t")
    try:
        sample = take_sample(quoted.rows(file))
        width = statistics.mode(len(cells) for _, cells in sample) if sample else 0
        uneven_if_quoted, uneven_if_literal = (
            sum(len(cells) not in (0, width) for _, cells, _ in dialect.rows(file))
            for dialect in (quoted, literal)
        )
    except QuotingError:
        return False
    if uneven_if_quoted != uneven_if_literal:
        return uneven_if_quoted < uneven_if_literal
    every_cell_quoted = all(cell[:1] == '"' for cell in _sample(literal, file)[0][1])
    return every_cell_quoted or any(map(CELL_WITH_DOUBLED_QUOTE.search, file.lines()))
