"""A text as a record holds it: UTF-8, or 0xFE and a Zstandard frame. Clients never read one."""

import threading

import zstandard

_COMPRESSED = b"\xfe"
_SHORTEST, _LONGEST = 256, 65_536  # bytes; an excerpt of a compressed text has to read all of it


class _Compressor(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress


_compressor = _Compressor()


def pack(text: str) -> bytes:
    data = text.encode()
    if _SHORTEST <= len(data) <= _LONGEST:
        return min(data, _COMPRESSED + _compressor.compress(data), key=len)
    return data


def unpack_bytes(data: bytes) -> bytes:
    return zstandard.decompress(data[1:]) if data.startswith(_COMPRESSED) else data


def unpack(data: bytes) -> str:
    return unpack_bytes(data).decode()
