"""A text as a record holds it. Clients never read one.

It is UTF-8, then 0xFD and JSON if it has fields; or it is 0xFE and a Zstandard frame of that.
"""

import threading

import msgspec
import zstandard

from bayesq.protocol.wire.fields import TextFields

_FIELDS, _COMPRESSED = b"\xfd", b"\xfe"
_SHORTEST, _LONGEST = 256, 65_536  # bytes; an excerpt of a compressed text has to read all of it


class _Compressor(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress


_compressor = _Compressor()


def pack(text: str, fields: TextFields | None) -> bytes:
    return text.encode() + _FIELDS + msgspec.json.encode(fields) if fields else text.encode()


def compress(data: bytes) -> bytes:
    if _SHORTEST <= len(data) <= _LONGEST:
        return min(data, _COMPRESSED + _compressor.compress(data), key=len)
    return data


def unpack(data: bytes) -> tuple[bytes, TextFields]:
    """The text's UTF-8, and its fields."""
    data = zstandard.decompress(data[1:]) if data.startswith(_COMPRESSED) else data
    text, _, fields = data.partition(_FIELDS)
    return text, msgspec.json.decode(fields, type=TextFields) if fields else {}
