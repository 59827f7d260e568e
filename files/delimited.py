"""CSV and its relatives: which separator, and whether quote marks quote."""

import csv
import re
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError
from bayesq.files.grid import usual_width
from bayesq.files.header import Sample, find_header, take_sample
from bayesq.files.shapes import ReadOptions

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
EVEN = 0.8  # the share of lines that must fit before a .txt file or a pipe counts as a table
NO_SEPARATOR = "\udffe"  # never in decoded text
CELL_WITH_DOUBLED_QUOTE = re.compile(r'(?:^|\t)"[^\t]*""')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    spaced: bool = False  # a space follows each separator

    def __str__(self) -> str:
        name = SEPARATORS.get(self.separator)
        return f"{name}-separated" if name else "one-column CSV"

    def rows(self, file: TextFile) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line it starts on."""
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
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise QuotingError(
                f"line {line}: a quoted cell is not closed properly; double the quote marks "
                "inside it, or separate the columns with tabs"
            ) from error


class QuotingError(FileError):
    pass


def find_dialect(
    file: TextFile, options: ReadOptions, *, named_as_table: bool, labelled: bool
) -> Dialect | None:
    """The dialect that shows a header or, failing that, cuts the lines evenly. None for prose."""
    needs_columns = labelled or bool(options.columns)
    surely_table = named_as_table or needs_columns
    best, best_rank = None, (0, 0.0)
    for separator in SEPARATORS:
        dialect = Dialect(separator, quoted=separator != "\t" or _tabs_are_quoted(file))
        sample = _sample(dialect, file)
        at = None if options.no_header else find_header(sample, options)
        if at is not None and len(header := sample[at][1]) > 1:
            if all(name[:1] == " " for name in header[1:]):
                dialect = replace(dialect, spaced=True)
                sample = _sample(dialect, file)
            names, evenness = len(header), _share_of_width(sample[at + 1 :], len(header))
        elif at == 0 or not sample or usual_width(sample) < 2:
            continue
        elif separator == "\t" or needs_columns or (named_as_table and not _is_prose(sample)):
            names, evenness = 0, _share_of_width(sample, usual_width(sample))
        else:
            continue
        if (surely_table or evenness >= EVEN) and (names, evenness) > best_rank:
            best, best_rank = dialect, (names, evenness)
    return best or (Dialect(NO_SEPARATOR) if surely_table else None)


def _is_prose(sample: Sample) -> bool:
    """A comma with a space after it is punctuation."""
    return sum(cells[-1][:1] == " " for _, cells in sample) > len(sample) / 2


def _sample(dialect: Dialect, file: TextFile) -> Sample:
    def rows_until_fault() -> Iterator[tuple[int, list[str]]]:
        with suppress(QuotingError):
            yield from dialect.rows(file)

    return take_sample(rows_until_fault())


def _share_of_width(sample: Sample, width: int) -> float:
    return sum(len(cells) == width for _, cells in sample) / max(len(sample), 1)


def _tabs_are_quoted(file: TextFile) -> bool:
    """A quote mark is just a character, unless the whole file is quoted as a spreadsheet does."""
    if "\t" not in next(file.blocks()) or not any('"' in block for block in file.blocks()):
        return False
    literal, quoted = Dialect("\t", quoted=False), Dialect("\t")
    try:
        sample = take_sample(quoted.rows(file))
        width = statistics.mode(len(cells) for _, cells in sample) if sample else 0
        uneven_if_quoted, uneven_if_literal = (
            sum(len(cells) not in (0, width) for _, cells in dialect.rows(file))
            for dialect in (quoted, literal)
        )
    except QuotingError:
        return False
    if uneven_if_quoted != uneven_if_literal:
        return uneven_if_quoted < uneven_if_literal
    every_cell_quoted = all(cell[:1] == '"' for cell in _sample(literal, file)[0][1])
    return every_cell_quoted or any(map(CELL_WITH_DOUBLED_QUOTE.search, file.lines()))
