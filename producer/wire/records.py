"""A record retains the texts that a worker classified together, with their answers.

It is one Redis string, so that Lua can read or erase a single text in place:

    number of sections (u32) | time in microseconds (f64) | offsets (u32 each) | sections

The sections are the model's name, the index fields of the callers' ids (JSON), the sheet of
answers (JSON), then each text. An erased text is filled with 0xFF, which UTF-8 never holds.
"""

import struct
from itertools import accumulate
from typing import NamedTuple

import msgspec

from bayesq.producer.wire.answers import Result, Sheet

_HEADER = struct.Struct("<Id")
_SUFFIXES = [f".{position}" for position in range(1 << 14)]


class Retained(NamedTuple):
    time: int
    text: str
    result: Result


def made_up_ids(record: str, count: int) -> list[str]:
    """Each names its text's place, so it needs no index."""
    if count > len(_SUFFIXES):
        return [f"{record}.{position}" for position in range(count)]
    return [record + suffix for suffix in _SUFFIXES[:count]]


def pack(time: int, indexed: list[str], sheet: Sheet, texts: list[str]) -> bytes:
    # Where every id is made up, the record's name gives them all.
    stored = sheet if indexed else msgspec.structs.replace(sheet, ids=[])
    sections = [
        sheet.model.encode(),
        msgspec.json.encode(indexed),
        msgspec.json.encode(stored.compact()),
    ]
    sections += map(str.encode, texts)
    start = _HEADER.size + 4 * (len(sections) + 1)
    offsets = struct.pack(f"<{len(sections) + 1}I", *accumulate(map(len, sections), initial=start))
    return b"".join([_HEADER.pack(len(sections), time), offsets, *sections])


def unpack(record: str, data: bytes) -> list[Retained]:
    """The texts that are still there."""
    count, time = _HEADER.unpack_from(data)
    offsets = struct.unpack_from(f"<{count + 1}I", data, _HEADER.size)
    _, _, stored, *texts = (data[offsets[at] : offsets[at + 1]] for at in range(count))
    sheet = msgspec.json.decode(stored, type=Sheet)
    sheet.ids = sheet.ids or made_up_ids(record, len(texts))
    return [
        Retained(int(time), text.decode(), result)
        for text, result in zip(texts, sheet.results(), strict=True)
        if text and text[0] != 0xFF
    ]
