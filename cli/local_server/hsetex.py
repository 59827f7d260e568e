"""Takes out of the append-only file the one command that not every server knows.

RQ runs HINCRBYFLOAT after each job, and Redis 8 stores that as HSETEX, which keeps a field's
expiry. No field here has one, so HSET does the same.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def replace_hsetex(folder: Path) -> bool:
    """For a folder whose server is not running. Returns whether anything changed."""
    return sum(map(_replace_in, folder.glob("appendonlydir/*.incr.aof"))) > 0


def _replace_in(path: Path) -> bool:
    copy, changed = path.with_name("copy.tmp"), False
    try:
        copy.touch(0o600)
        with path.open("rb") as source, copy.open("wb") as target:
            for command in _commands(source):
                match command:
                    case [b"HSETEX", key, b"KEEPTTL", b"FIELDS", b"1", field, value]:
                        command, changed = [b"HSET", key, field, value], True
                target.write(_pack(command))
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
        if changed:
            copy.replace(path)
    finally:
        copy.unlink(missing_ok=True)
    return changed


def _commands(file: BinaryIO) -> Iterator[list[bytes]]:
    """Stops before anything but a whole command, which is left for the server to judge."""
    while True:
        start = file.tell()
        try:
            command = [_read_string(file) for _ in range(_read_length(file, b"*"))]
        except ValueError:
            file.seek(start)
            return
        yield command


def _read_length(file: BinaryIO, kind: bytes) -> int:
    line = file.readline()
    if not (line.startswith(kind) and line.endswith(b"\r\n")):
        raise ValueError
    return int(line[1:])


def _read_string(file: BinaryIO) -> bytes:
    string = file.read(_read_length(file, b"$"))
    if file.read(2) != b"\r\n":
        raise ValueError
    return string


def _pack(command: list[bytes]) -> bytes:
    strings = (b"$%d\r\n%b\r\n" % (len(string), string) for string in command)
    return b"*%d\r\n%b" % (len(command), b"".join(strings))
