"""Telling a file's format from its content and its name."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from bayesq.files.decoding import UNCERTAIN, TextFile
from bayesq.files.delimited import find_dialect
from bayesq.files.failures import FileError
from bayesq.files.folder import Folder
from bayesq.files.grid import grid_table
from bayesq.files.json_records import LOOKS_LIKE_JSON, json_table
from bayesq.files.lines import FASTTEXT_LABEL, fasttext_table, plain_table
from bayesq.files.shapes import ReadOptions, Table
from bayesq.files.spool import open_bytes, starts_with

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx; xls, or xlsx with a password
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv")


def open_table(path: str, options: ReadOptions, stack: ExitStack, *, labelled: bool) -> Table:
    if path != "-" and Path(path).is_dir():
        _refuse_columns(options, "a folder")
        return Folder(Path(path), options.encoding, labelled=labelled).table()
    file = open_bytes(path, stack)
    if any(starts_with(file, signature) for signature in WORKBOOK_SIGNATURES):
        from bayesq.files.workbook import workbook_table

        return workbook_table(file, options, labelled=labelled)
    if options.sheet:
        raise FileError("--sheet is for workbooks, and this is not one")
    name = path.lower().removesuffix(".gz")
    text = TextFile(file, options.encoding)
    table = _text_table(text, name, options, labelled=labelled)
    if text.encoding in UNCERTAIN and not options.encoding:
        doubt = (
            f"read as {text.encoding}; if it is in another encoding, such as GBK, give --encoding"
        )
        return replace(table, warnings=(doubt,))
    return table


def _text_table(file: TextFile, name: str, options: ReadOptions, *, labelled: bool) -> Table:
    start = next((block.lstrip() for block in file.blocks() if block.strip()), "")
    if not start and labelled:
        raise FileError("it is empty")
    if not start:
        return plain_table(file)
    if name.endswith(JSON_SUFFIXES) or LOOKS_LIKE_JSON.match(start):
        return json_table(file, options, labelled=labelled)
    if FASTTEXT_LABEL.search(start.partition("\n")[0]):
        _refuse_columns(options, "a fastText file")
        return fasttext_table(file, labelled=labelled)
    named_as_table = name.endswith(TABLE_SUFFIXES)
    dialect = find_dialect(file, options, named_as_table=named_as_table, labelled=labelled)
    if dialect is None:
        return plain_table(file)
    rows = partial(dialect.rows, file)
    format_ = f"{dialect}, {file.encoding}"
    return grid_table(format_, rows, file.progress, options, labelled=labelled)


def _refuse_columns(options: ReadOptions, what: str) -> None:
    if options.columns:
        raise FileError(f"{what} has no columns for --text-column, --label-column or --id-column")
