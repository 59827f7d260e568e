"""A record retains the texts that a worker classified together, with their answers.

It is one Redis string, so that Lua can read or erase a single text in place:

    number of sections (u32) | time in microseconds (f64) | offsets (u32 each) | sections

The sections are the model's name, the index fields of the callers' ids (JSON), the answers
in columns (JSON), then each text, as `retained_text.py` packs it. An erased text is filled with
0xFF, which UTF-8 never holds.
"""

import struct
from collections.abc import Iterable
from itertools import accumulate, pairwise

import msgspec

from bayesq.protocol.keys import id_field
from bayesq.protocol.scripts import lua, lua_function
from bayesq.protocol.wire.answers import ResultColumns

_HEADER = struct.Struct("<Id")
_FIRST_TEXT = 3  # of the sections
_SUFFIXES = [f".{position}" for position in range(1 << 14)]


# The functions with which scripts read and erase records
RECORDS_LUA = (
    lua_function(id_field)
    + "\n"
    + lua(
        "bayesq.protocol",
        "records",
        HEADER=_HEADER.format.replace("I", "I4"),
        HEADER_BYTES=_HEADER.size,
        MODEL=0,
        INDEXED=1,
        COLUMNS=2,
        FIRST_TEXT=_FIRST_TEXT,
    )
)


RETENTION_LUA = lua("bayesq.protocol", "retention")  # follows RECORDS_LUA


def made_up_ids(record: str, count: int) -> list[str]:
    """Each names its text's place, so it needs no index."""
    if count > len(_SUFFIXES):
        return [f"{record}.{position}" for position in range(count)]
    return [record + suffix for suffix in _SUFFIXES[:count]]


def pack(time: int, indexed: list[str], columns: ResultColumns, texts: Iterable[bytes]) -> bytes:
    # Where every id is made up, the record's name gives them all.
    stored = columns if indexed else msgspec.structs.replace(columns, ids=[])
    sections = [
        columns.model.encode(),
        msgspec.json.encode(indexed),
        msgspec.json.encode(stored.compact()),
    ]
    sections += texts
    start = _HEADER.size + 4 * (len(sections) + 1)
    offsets = struct.pack(f"<{len(sections) + 1}I", *accumulate(map(len, sections), initial=start))
    return b"".join([_HEADER.pack(len(sections), time), offsets, *sections])


def unpack_texts(record: bytes) -> list[bytes]:
    """Those that are not erased. Of a record that is cut short, those that are whole."""
    sections, _ = _HEADER.unpack_from(record)
    offsets = struct.unpack_from(f"<{sections + 1}I", record, _HEADER.size)[_FIRST_TEXT:]
    texts = (record[start:end] for start, end in pairwise(offsets) if start < end <= len(record))
    return [text for text in texts if text[0] != 0xFF]


def unpack_columns(record: str, stored: bytes) -> ResultColumns:
    """Takes a record's COLUMNS section."""
    columns = msgspec.json.decode(stored, type=ResultColumns)
    columns.ids = columns.ids or made_up_ids(record, len(columns.statuses))
    return columns
