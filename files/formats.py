"""The table of formats: how each is recognised, and its reader."""

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError
from bayesq.files.readers import (
    delimited,
    folder,
    folder_names,
    json_records,
    lines,
    mail,
    parquet,
    unread,
    zips,
)
from bayesq.files.readers.parts import chosen_part
from bayesq.files.readers.spool import first_bytes, open_bytes
from bayesq.files.shapes import ReadOptions, Table

OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"  # xls, or xlsx with a password
IN_A_WORKBOOK = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
RASA = re.compile(r"(?:(?:#.*|---|version:.*| *)\n)*+nlu:\s")


@dataclass
class Input:
    name: str  # in lower case
    file: IO[bytes]
    options: ReadOptions
    labelled: bool
    stack: ExitStack
    is_unzipped: bool = False

    @cached_property
    def head(self) -> bytes:
        return first_bytes(self.file)

    @cached_property
    def archive(self) -> zips.Archive:
        return zips.Archive(self.file, self.options.encoding)

    @cached_property
    def text(self) -> TextFile:
        return TextFile(self.file, self.options.encoding)

    @cached_property
    def start(self) -> str:
        return next((block.lstrip() for block in self.text.blocks() if block.strip()), "")

    def is_named(self, *suffixes: str) -> bool:
        return self.name.endswith(suffixes)


def _is_workbook(given: Input) -> bool:
    is_zip = given.head.startswith(zips.SIGNATURES)
    return given.head.startswith(OLD_WORKBOOK) or (
        is_zip and not IN_A_WORKBOOK.isdisjoint(given.archive.names)
    )


def _workbook(given: Input) -> Table:
    from bayesq.files.readers.workbook import workbook_table

    return workbook_table(given.file, given.options)


def _rasa(given: Input) -> Table:
    from bayesq.files.readers.rasa import rasa_table

    return rasa_table(given.text)


def _zip(given: Input) -> Table:
    """Of one table, or else of a folder."""
    if given.is_unzipped:
        raise FileError("it is a zip inside a zip; unpack it first")
    archive, options = given.archive, given.options
    archive.check_size()
    names = [name for name in archive.names if not folder_names.HIDDEN.search(name)]
    data = [name for name in names if not folder_names.ABOUT.search(name)]
    if not data:
        raise FileError("the zip has no files")
    root = folder_names.common_folder(data)
    inside = [name.removeprefix(root) for name in data]
    if not options.sheet and folder_names.is_one_set(inside):
        with suppress(folder_names.HoldsTablesError):
            return folder.Folder(
                inside, lambda name: archive.open(root + name), options, labelled=given.labelled
            ).table()
    # With one file in the zip, --sheet may mean a sheet of that file.
    is_inner = len(data) == 1 and not data[0].endswith(options.sheet or "")
    name = chosen_part(data, None if is_inner else options.sheet, "file")
    file = given.stack.enter_context(archive.open(name))
    options = options if is_inner else replace(options, sheet=None)
    table = _read(Input(name.lower(), file, options, given.labelled, given.stack, True))
    return replace(table, format=f"{name!r} in a zip: {table.format}")


def _rows_or_lines(given: Input) -> Table:
    text, options = given.text, given.options
    unread.refuse_unread_text(given.start)
    if not given.start and given.labelled:
        raise FileError("it is empty")
    if not given.start or (options.text_per == "line" and not given.labelled):
        return lines.plain_table(text)
    if options.separator and options.separator not in ("space", " "):
        return delimited.dialect_of(options.separator, text).table(text)
    is_table = given.is_named(".csv", ".tsv")
    dialect, fit = delimited.find_dialect(
        text, options, named_as_table=is_table, labelled=given.labelled
    )
    has_columns = fit > delimited.Fit(evenness=1) or (is_table and fit.evenness == 1)
    may_be_spaced = options.separator or (given.labelled and not (has_columns or options.columns))
    if may_be_spaced and (table := lines.spaced_table(text, is_certain=bool(options.separator))):
        return table
    return dialect.table(text) if dialect else lines.plain_table(text)


@dataclass(frozen=True)
class Format:
    matches: Callable[[Input], object]
    read: Callable[[Input], Table]
    has_parts: bool = False  # for --sheet to choose from


# The first that matches is taken. Those that are not text come first, as they have no encoding.
FORMATS = (
    Format(_is_workbook, _workbook, has_parts=True),
    Format(lambda given: given.head.startswith(zips.SIGNATURES), _zip, has_parts=True),
    Format(
        lambda given: given.head.startswith(b"PAR1\x15") or given.is_named(".parquet"),
        lambda given: parquet.parquet_table(given.file),
    ),
    Format(
        lambda given: given.is_named(".eml", ".mbox") or mail.is_mail(given.head),
        lambda given: mail.mail_table(given.file, given.options.encoding, labelled=given.labelled),
    ),
    Format(lambda given: given.is_named(".yml", ".yaml") or RASA.match(given.start), _rasa),
    Format(
        lambda given: (
            given.start
            and (
                given.is_named(".json", ".jsonl", ".ndjson")
                or json_records.LOOKS_LIKE_JSON.match(given.start)
            )
        ),
        lambda given: json_records.json_table(given.text, given.options),
        has_parts=True,
    ),
    Format(
        lambda given: lines.is_fasttext(given.start),
        lambda given: lines.fasttext_table(given.text),
    ),
    Format(lambda given: True, _rows_or_lines),
)


def open_table(path: str, options: ReadOptions, stack: ExitStack, *, labelled: bool) -> Table:
    if path != "-" and Path(path).is_dir():
        return folder.directory_table(Path(path), options, labelled=labelled)
    name = path.lower().removesuffix(".gz")
    return _read(Input(name, open_bytes(path, stack), options, labelled, stack))


def _read(given: Input) -> Table:
    unread.refuse_unread_format(given.head, given.name)
    found = next(each for each in FORMATS if each.matches(given))
    if given.options.sheet and not found.has_parts:
        raise FileError("--sheet is for workbooks, zips and JSON, and this is none of them")
    return found.read(given)
