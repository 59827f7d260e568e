"""MessagePack, in which scripts take their larger arguments."""

from typing import Any

import msgspec
from msgspec import Raw

pack = msgspec.msgpack.Encoder().encode


def lua_string(data: bytes) -> Raw:
    """Bytes as a MessagePack string, since Redis's decoder does not know the binary type."""
    return Raw(b"\xdb" + len(data).to_bytes(4) + data)


def lua_strings(values: list[Any]) -> list[Any]:
    return [lua_string(value) if type(value) is bytes else value for value in values]
