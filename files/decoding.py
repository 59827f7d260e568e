"""Bytes as text, in blocks or lines, with every kind of line end turned into LF."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import chardet

from bayesq.files import limits
from bayesq.files.failures import FileError

BLOCK = 1 << 16
# What English and Chinese get saved in. With every encoding to choose from, chardet takes about
# one short Windows-1252 file in eight for something else.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
# These say nothing of the encoding, and drown out a few Chinese words in an English file.
ASCII_RUN = re.compile(rb"(?<=[\x01-\x7f]{3})[\x01-\x7f]{24,}(?=[\x01-\x7f]{3})")
# Backspaces and escapes, pasted from a terminal, would make a short sample look binary.
TERMINAL_CODES = bytes.maketrans(b"\b\x1b", b"  ")
# What an English file in GBK, with one Chinese name or a few curly quotes, can be taken for
UNCERTAIN = ("cp1252", "big5")

# Bad bytes become a mark that no valid text holds, so that we can say which line they are on.
BAD_BYTES = "\udfff"
codecs.register_error("bayesq.mark", lambda error: (BAD_BYTES, error.end))


class TextFile:
    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        self._size, self._modified = self._stamp()
        self._position = 0
        self.encoding = _known(encoding) if encoding else _detect(self._chunks())

    def progress(self) -> float:
        return self._position / self._size if self._size else 1.0

    def blocks(self) -> Iterator[str]:
        """The text from its start, in pieces that end anywhere."""
        decoder = codecs.getincrementaldecoder(self.encoding)("bayesq.mark")
        decoder_to_lf = io.IncrementalNewlineDecoder(decoder, translate=True)
        line = 1
        for index, chunk in enumerate(chain(self._chunks(), [b""])):
            try:
                block = decoder_to_lf.decode(chunk, final=not chunk)
            except UnicodeError:  # such as utf-16 without its byte order mark
                block = BAD_BYTES
            if BAD_BYTES in block:
                line += block.count("\n", 0, block.index(BAD_BYTES))
                raise FileError(
                    f"line {line} is not valid {self.encoding}; "
                    "name the encoding with --encoding, or save the file as UTF-8"
                )
            line += block.count("\n")
            yield block if index else block.removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """The lines from the start, each with its LF."""
        return chain.from_iterable(map(io.StringIO, self._blocks_of_whole_lines()))

    def _blocks_of_whole_lines(self) -> Iterator[str]:
        unfinished = ""
        for block in self.blocks():
            end = block.rfind("\n") + 1
            if end:
                yield unfinished + block[:end]
                unfinished = ""
            unfinished += block[end:]
            if len(unfinished) > limits.RECORD:
                raise FileError(f"a line is longer than {limits.in_words(limits.RECORD)}")
        yield unfinished

    def _chunks(self) -> Iterator[bytes]:
        for offset in range(0, self._size, BLOCK):
            if self._stamp() != (self._size, self._modified):
                raise FileError("it changed while it was being read")
            self._file.seek(offset)  # another pass may have moved it
            chunk = self._file.read(BLOCK)
            self._position = offset + len(chunk)
            yield chunk

    def _stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


def _known(encoding: str) -> str:
    try:
        " ".encode(encoding)
    except (LookupError, ValueError) as error:
        raise FileError(f"--encoding {encoding} is not a known text encoding") from error
    return codecs.lookup(encoding).name


def _detect(chunks: Iterable[bytes]) -> str:
    found = chardet.detect(
        _telling_bytes(iter(chunks)), include_encodings=ENCODINGS, no_match_encoding=None
    )["encoding"]
    if found is None:
        raise FileError("it is not text in a usual encoding; if it is text, give --encoding")
    return codecs.lookup(found).name


def _telling_bytes(chunks: Iterator[bytes]) -> bytes:
    """The first stretch that is more than ASCII, however far into the file it is."""
    for chunk in chunks:
        if not chunk.isascii() or b"\0" in chunk:
            return ASCII_RUN.sub(b"  ", chunk + next(chunks, b"")).translate(TERMINAL_CODES)
    return b""
