"""JSON Lines, and JSON documents that hold a list of records."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import msgspec

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError
from bayesq.files.readers import annotations, documents
from bayesq.files.shapes import UNREAD, ReadOptions, Record, Table

LOOKS_LIKE_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
# An object such as {"count": 2, "data": [{...}]}, up to the start of its list
_STRING = r'"(?:[^"\\]|\\.)*+"'
_PLAIN_MEMBER = rf'\s*(?!"text"){_STRING}\s*:\s*(?:{_STRING}|[\w.+-]+)\s*,'
_LIST_KEY = r'"(?:data|records|rows|items|examples|results?|tickets|issues)"'
WRAPPER_START = re.compile(rf"\s*\{{(?:{_PLAIN_MEMBER})*\s*{_LIST_KEY}\s*:\s*\[(?=\s*\{{)")
LIST_START = re.compile(r"\s*\[")
NEXT_OBJECT = re.compile(r"\}\s*\n\{")
BETWEEN_VALUES = re.compile(r"[\s,]*")

_decode = msgspec.json.Decoder().decode
# Python and pandas write NaN for a missing value, and people leave tabs in strings.
_lenient = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_INVALID = (ValueError, RecursionError)


def json_table(file: TextFile, options: ReadOptions) -> Table:
    start = next(file.blocks())
    is_list = bool(_list_opening(start))
    by_line = not (is_list or _is_spread_over_lines(start))

    def records() -> Iterator[Record]:
        return _records(enumerate(file.lines(), 1) if by_line else _values(file))

    format_ = f"{'JSON Lines' if by_line else 'JSON'}, {file.encoding}"
    first = list(islice(records(), 2))
    if len(first) == 1 and not is_list and (table := documents.table_in(first[0][1], options)):
        return replace(table, format=f"JSON, {file.encoding}{table.format}")
    if options.sheet:
        raise FileError("--sheet chooses among several lists, and this JSON has one")
    return annotations.recognised(Table(format_, records, file.progress, keyed=True))


def _is_spread_over_lines(start: str) -> bool:
    """The first line is not a whole object, and the second does not begin one."""
    first, _, rest = start.lstrip().partition("\n")
    goes_on = first.rstrip().endswith(("{", "[", ",")) and _decode_leniently(first) is None
    return goes_on and (first.rstrip().endswith(("{", "[")) or not rest.startswith("{"))


def _list_opening(start: str) -> re.Match[str] | None:
    may_be_wrapped = not NEXT_OBJECT.search(start)
    return LIST_START.match(start) or (WRAPPER_START.match(start) if may_be_wrapped else None)


def _records(values: Iterator[tuple[int, str]]) -> Iterator[Record]:
    for place, value in values:
        try:
            record = _decode(value)
        except _INVALID:
            if value.isspace():
                continue
            record = _decode_leniently(value)
        if type(record) is dict:
            yield place, record, None
        else:
            yield place, {UNREAD: value.strip()}, "not a valid JSON object"


def _decode_leniently(value: str) -> Any:
    try:
        record = _lenient.decode(value.strip("\ufeff\n\t ,"))
        # Half of an emoji, left by cutting a text short, cannot be sent or written anywhere.
        return _decode(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except _INVALID:
        return None


def _values(file: TextFile) -> Iterator[tuple[int, str]]:
    """Each item of a document's list with its line, without holding the document in memory."""
    blocks = file.blocks()
    buffer = next(blocks)
    opening = _list_opening(buffer)
    at, counted, line = opening.end() if opening else 0, 0, 1
    while True:
        at = BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
        line, counted = line + buffer.count("\n", counted, at), at
        if opening and buffer.startswith("]", at):
            _check_ending(buffer[at + 1 :] + _read(blocks, limits.RECORD), opening, line)
            return
        end = _end_of_value(buffer, at)
        if end is not None:
            yield line, buffer[at:end]
            at = end
        elif len(buffer) - at <= limits.RECORD and (more := _read(blocks, len(buffer) - at)):
            buffer, at, counted = buffer[at:] + more, 0, 0
        elif opening or at < len(buffer):
            raise FileError(
                f"line {line}: the JSON is invalid or cut short, "
                f"or a record is over {limits.in_words(limits.RECORD)}"
            )
        else:
            return


def _end_of_value(buffer: str, at: int) -> int | None:
    try:
        return _lenient.raw_decode(buffer, at)[1]
    except _INVALID:
        return None


def _read(blocks: Iterator[str], at_least: int) -> str:
    text = ""
    while len(text) <= at_least and (block := next(blocks, None)) is not None:
        text += block
    return text


def _check_ending(rest: str, opening: re.Match[str], line: int) -> None:
    emptied = '{"":[]' if opening.re is WRAPPER_START else "[]"
    if _decode_leniently(emptied + rest) is None:
        raise FileError(f"line {line}: the JSON does not end properly after its list of records")
