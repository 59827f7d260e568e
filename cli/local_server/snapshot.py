"""The RDB snapshot that begins the append-only file in a folder written by bayesq 0.1.

It ties the data to one line of servers: an older Redis cannot read it, nor can the other product.
"""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bayesq.cli.local_server.binaries import Release

_HEADER_BYTES = 9  # as in REDIS0014 or VALKEY080
_FIELD, _END = b"\xfa", b"\xff"
_INTEGER_BYTES = {0xC0: 1, 0xC1: 2, 0xC2: 4}


class Snapshot(NamedTuple):
    path: Path
    writer: Release
    is_empty: bool


def find_snapshot(folder: Path) -> Snapshot | None:
    files = folder / "appendonlydir"
    try:
        manifest = (files / "appendonly.aof.manifest").read_text(errors="replace")
        base = re.search(r"(?m)^file (\S+\.rdb) seq \d+ type b", manifest)
        return _read(files / base[1]) if base else None
    except (FileNotFoundError, ValueError):  # if it is damaged, the server will say how
        return None


def _read(path: Path) -> Snapshot | None:
    """Reads the fields that describe the writer, which come before any key."""
    fields = {}
    with path.open("rb") as file:
        file.seek(_HEADER_BYTES)
        while (opcode := file.read(1)) == _FIELD:
            name = _read_string(file)
            fields[name] = _read_string(file)
    for product in "Valkey", "Redis":
        if version := fields.get(f"{product.lower()}-ver"):
            return Snapshot(path, Release.parse(product, version), opcode == _END)
    return None


def _read_string(file: BinaryIO) -> str:
    [length] = file.read(1)
    if length >= 64 and length not in _INTEGER_BYTES:
        raise ValueError("no known field is so long")
    return file.read(_INTEGER_BYTES.get(length, length)).decode("latin-1")
