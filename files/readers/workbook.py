"""Excel workbooks."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bayesq.files import limits
from bayesq.files.failures import FileError
from bayesq.files.header import find_header
from bayesq.files.readers.parts import chosen_part
from bayesq.files.readers.zips import open_zip
from bayesq.files.sampling import take_sample
from bayesq.files.shapes import ReadOptions, Record, Table

DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class Sheet:
    def __init__(self, book: CalamineWorkbook, name: str) -> None:
        self.name = name
        self._cells = book.get_sheet_by_name(name, load_merged_cells=True)
        self._place = 0
        last_row, last_column = self._cells.end or (0, -1)
        self._height, self.width = last_row + 1, last_column + 1

    def progress(self) -> float:
        return self._place / self._height

    def rows(self) -> Iterator[Record]:
        """Rows from A1, so that places and positions are those that the user sees."""
        merged = {start: end[0] for start, end in self._cells.merged_cell_ranges}
        reach: dict[int, tuple[int, Any]] = {}  # by column: a merged cell's last row and value
        rows: Iterator[list[Any]] = self._cells.iter_rows(preserve_errors=True)
        for index, found in enumerate(rows):
            cells = [""] * (self.width - len(found)) + [_plain(value) for value in found]
            for column, value in enumerate(cells if merged else ()):
                if (index, column) in merged:
                    reach[column] = merged[index, column], value
                elif column in reach and index <= reach[column][0]:
                    cells[column] = reach[column][1]
            self._place = index + 1
            yield self._place, cells, None


def workbook_table(file: IO[bytes], options: ReadOptions) -> Table:
    try:
        _refuse_bomb(file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, options)
    except PasswordError as error:
        raise FileError("the workbook has a password; save a copy without one") from error
    except DAMAGE as error:
        raise FileError(
            "it is damaged, not a workbook, or has too many cells; save it again as xlsx or CSV"
        ) from error
    format_ = f"workbook, sheet {sheet.name!r}"
    return Table(format_, sheet.rows, sheet.progress, "row", spreadsheet=True, width=sheet.width)


def _plain(value: Any) -> Any:
    match value:
        case str():
            return value.replace("\r\n", "\n").replace("\r", "\n")
        case bool():
            return "TRUE" if value else "FALSE"  # as shown, and as saved to CSV
        case float() if value.is_integer():
            return int(value)
        case CellError():
            return value.value
        case _:
            return value


def _refuse_bomb(file: IO[bytes]) -> None:
    if not zipfile.is_zipfile(file):
        return
    with open_zip(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > limits.WORKBOOK or limits.is_bomb(file.seek(0, os.SEEK_END), unpacked):
            raise FileError(f"it unpacks to {limits.in_words(unpacked)}; save the sheet as CSV")
        if archive.testzip():  # also holds each member to the size that it declares
            raise zipfile.BadZipFile


def _choose_sheet(book: CalamineWorkbook, options: ReadOptions) -> Sheet:
    tabs = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
    if options.sheet:
        return Sheet(book, chosen_part([tab.name for tab in tabs], options.sheet, "sheet"))
    visible = (Sheet(book, tab.name) for tab in tabs if tab.visible == SheetVisibleEnum.Visible)
    sheets = [sheet for sheet in visible if sheet.width]
    if not sheets:
        raise FileError("it is empty")
    if len(sheets) > 1:
        named = [s for s in sheets if find_header(take_sample(s.rows()), options) is not None]
        sheets = named or sheets
    by_name = {sheet.name: sheet for sheet in sheets}
    return by_name[chosen_part(list(by_name), None, "sheet")]
