"""Zip archives: of one table, or of a folder."""

import errno
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from bayesq.files import limits
from bayesq.files.decoding import detect, known
from bayesq.files.failures import FileError
from bayesq.files.readers.spool import spool

SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OSError)
ENCRYPTED, UTF8_NAME = 0x1, 0x800


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """The archive, if listing and unpacking it stay within the limits."""
    with _explaining_damage():
        # ZipFile makes an object of every entry at once, and has no public way to count them first.
        ending = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if ending and ending[zipfile._ECD_SIZE] > limits.ZIP_DIRECTORY:  # type: ignore[attr-defined]
            raise FileError("the zip lists too many files; unpack it first")
        archive = zipfile.ZipFile(file)
    members = archive.infolist()
    if any(member.flag_bits & ENCRYPTED for member in members):
        raise FileError("the zip has a password; unpack it first")
    # Python unpacks a piece of the other methods whole, however large it turns out.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise FileError("the zip is packed by a method other than Deflate; unpack it first")
    return archive


class Archive:
    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._packed = file.seek(0, os.SEEK_END)
        self._zip = open_zip(file)
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        # Unless a flag says UTF-8, names are in the encoding of the system that packed them.
        raw = {m: m.filename.encode("cp437") for m in members if not m.flag_bits & UTF8_NAME}
        self._members = {m.filename: m for m in members if m not in raw}
        steps = {step for name in raw.values() for step in name.split(b"/") if not step.isascii()}
        legacy = _encoding_of(b"\n".join(sorted(steps)), encoding)
        self._members |= {name.decode(legacy, "replace"): m for m, name in raw.items()}
        self.names = sorted(self._members)

    def check_size(self) -> None:
        """Reading a file stops at the size that it declares."""
        unpacked = sum(member.file_size for member in self._members.values())
        if unpacked > limits.SPOOLED or limits.is_bomb(self._packed, unpacked):
            raise FileError(
                f"it unpacks to {limits.in_words(unpacked)}, which is over {limits.EXPANSION} "
                f"times its size or {limits.in_words(limits.SPOOLED)}; unpack it first"
            )

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            with _explaining_damage(), self._zip.open(self._members[name]) as member:
                is_small = self._members[name].file_size <= limits.MIB
                copy = io.BytesIO(member.read(limits.MIB + 1)) if is_small else spool(member, stack)
            yield copy


def _encoding_of(names: bytes, given: str | None) -> str:
    """`given` is meant for the files' content, so names that are valid UTF-8 stay that."""
    is_utf8 = names.decode(errors="ignore").encode() == names
    return "utf-8" if is_utf8 else known(given) if given else detect([names])


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise FileError("it is damaged or cut short, as a zip or a workbook") from error
