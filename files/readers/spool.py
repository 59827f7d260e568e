"""A path, a pipe or a gzip file as plain bytes that can be read more than once."""

import gzip
import sys
import tempfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from bayesq.files import limits
from bayesq.files.failures import FileError

GZIP_SIGNATURE = b"\x1f\x8b"


def open_bytes(path: str, stack: ExitStack) -> IO[bytes]:
    """The content of `path`, or of standard input for `-`, open until `stack` closes."""
    if path == "-":
        file = spool(sys.stdin.buffer, stack)
    else:
        file = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
        if not Path(path).is_file():
            file = spool(file, stack)
    if not first_bytes(file).startswith(GZIP_SIGNATURE):
        return file
    try:
        with gzip.open(file) as unpacked:
            return spool(unpacked, stack, packed=file)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError("the gzip data is cut short or damaged") from error


def first_bytes(file: IO[bytes]) -> bytes:
    file.seek(0)
    found = file.read(1024)
    file.seek(0)
    return found


def spool(
    stream: IO[bytes] | gzip.GzipFile, stack: ExitStack, packed: IO[bytes] | None = None
) -> IO[bytes]:
    # It has no name, so that users' texts are not left behind even after a kill.
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    size = unbroken = 0
    while chunk := stream.read(limits.MIB):
        size += copy.write(chunk)
        unbroken = 0 if b"\n" in chunk else unbroken + len(chunk)
        if packed and limits.is_bomb(packed.tell(), size):
            raise FileError(
                f"it unpacks to over {limits.EXPANSION} times its size; unpack it first"
            )
        if unbroken > limits.UNBROKEN:
            raise FileError(f"it has no line break in {limits.in_words(limits.UNBROKEN)}")
        if size > limits.SPOOLED:
            raise FileError(f"it is over {limits.in_words(limits.SPOOLED)}; give a plain file")
    copy.flush()
    return copy
