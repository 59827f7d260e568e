"""The formats of an output file. Each is a context that gives a function to write one row."""

import codecs
import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import chain, count, repeat
from typing import IO, Any

import msgspec

from bayesq.files.cells import as_text
from bayesq.files.failures import FileError

WriteRow = Callable[[list[Any]], object]

FORMULA_SIGNS = frozenset("=+-@＝＋－＠")
NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?")
EXACT_IN_EXCEL = 10**15  # longer numbers, such as ids, lose their last digits
TIMES = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def defused(value: Any) -> Any:
    """The value behind an apostrophe, if a spreadsheet could take it for a formula."""
    if type(value) is float:
        return value
    text = value if type(value) is str else as_text(value)
    if text.lstrip()[:1] in FORMULA_SIGNS and not NUMBER.fullmatch(text):
        return "'" + text
    return text


def restored(cell: str) -> str:
    """What `defused` was given."""
    return cell[1:] if cell[:1] == "'" and defused(cell[1:]) == cell else cell


@contextmanager
def delimited(file: IO[bytes], names: Sequence[str], separator: str) -> Iterator[WriteRow]:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    file.write(codecs.BOM_UTF8)
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        write = csv.writer(text, delimiter=separator).writerow
        write(map(defused, names))
        yield lambda cells: write(map(defused, cells))


@contextmanager
def json_lines(file: IO[bytes]) -> Iterator[Callable[[dict[str, Any]], object]]:
    encode = msgspec.json.Encoder().encode
    yield lambda record: file.write(encode(record) + b"\n")


@contextmanager
def json_list(file: IO[bytes]) -> Iterator[Callable[[dict[str, Any]], object]]:
    encode = msgspec.json.Encoder().encode
    separators = chain([b"\n"], repeat(b",\n"))
    file.write(b"[")
    yield lambda record: file.write(next(separators) + encode(record))
    file.write(b"\n]\n")


@contextmanager
def workbook(file: IO[bytes], names: Sequence[str]) -> Iterator[WriteRow]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    rows = count()

    def write(cells: Sequence[Any]) -> None:
        row = next(rows)
        for column, value in enumerate(cells):
            if isinstance(value, date | time | timedelta):
                failed = sheet.write_datetime(row, column, value, time_formats[type(value)])
            elif isinstance(value, int | float) and abs(value) < EXACT_IN_EXCEL:
                failed = sheet.write(row, column, value)
            else:  # a string cell is never a formula, whatever it starts with
                failed = (text := as_text(value)) and sheet.write_string(row, column, text)
            if failed:
                raise FileError(
                    f"row {row + 1} is past Excel's 1,048,576 rows or 32,767 characters a cell; "
                    "write .csv or .jsonl instead"
                )

    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, 20)
        time_formats = {
            kind: book.add_format({"num_format": shown}) for kind, shown in TIMES.items()
        }
        with sheet.row_data_fh:
            write(names)
            yield write
            try:
                book.close()
            except FileCreateError as error:
                raise error.args[0] from error
