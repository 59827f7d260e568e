"""Bytes as text, in blocks or lines, with every kind of line end turned into LF."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from typing import IO

import chardet

from bayesq.files import limits
from bayesq.files.failures import Choice, FileError, Question

BLOCK = 1 << 16
# What English and Chinese get saved in. With every encoding to choose from, chardet takes about
# one short Windows-1252 file in eight for something else.
USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
# These are never taken, but one that fits clearly better puts the usual ones in doubt.
OTHERS = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1256", "cp932", "cp949", "mac-roman")
# These say nothing of the encoding, and drown out a few Chinese words in an English file.
ASCII_RUN = re.compile(rb"(?<=[\x01-\x7f]{3})[\x01-\x7f]{24,}(?=[\x01-\x7f]{3})")
# These pass for Windows-1252: a Mac's itÕs and cafŽ, and bytes only in pairs, as Chinese has them.
MISLEADING = re.compile(
    rb"[A-Za-z]\xd5[a-z]|[a-z][\x8e\x9f\xd3]|\A(?:[\x00-\x7f]|[\x80-\xff]{2})*+\Z"
)

# Bad bytes become a mark that no valid text holds, so that we can say which line they are on.
BAD_BYTES = "\udfff"
codecs.register_error("bayesq.mark", lambda error: (BAD_BYTES, error.end))


class TextFile:
    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        self._size, self._modified = self._stamp()
        self._position = 0
        self.encoding = known(encoding) if encoding else detect(self._chunks())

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
        if isinstance(self._file, io.BytesIO):
            return self._file.seek(0, os.SEEK_END), 0
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


def known(encoding: str) -> str:
    try:
        " ".encode(encoding)
    except (LookupError, ValueError) as error:
        raise FileError(f"--encoding {encoding} is not a known text encoding") from error
    return codecs.lookup(encoding).name


def detect(chunks: Iterable[bytes]) -> str:
    """The encoding, or a question where a wrong one could garble the text unnoticed."""
    # UTF-16 is told by its many NULs.
    rest = dropwhile(lambda chunk: chunk.isascii() and 10 * chunk.count(0) <= len(chunk), chunks)
    sample = ASCII_RUN.sub(b"  ", b"".join(islice(rest, 2)))
    as_utf8 = sample.decode(errors="replace")
    if 0 < 3 * as_utf8.count("\ufffd") < len(as_utf8) - len(as_utf8.encode("ascii", "ignore")):
        return "utf-8"  # but for a few bytes, whose line the reader will name
    ranked = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=USUAL + OTHERS, no_match_encoding=None
    )
    fits = {known(each["encoding"]): each["confidence"] for each in ranked if each["encoding"]}
    if not fits:
        raise FileError("it is not text, nor in a format that bayesq reads")
    best = max(fits, key=fits.__getitem__)
    # Windows-1252 scores low even where it is right, so another has to fit clearly better.
    if "cp1252" in fits and fits[best] <= 2 * fits["cp1252"] + 0.02:
        if not MISLEADING.search(sample):
            return "cp1252"
    elif best.removesuffix("hkscs") in USUAL:
        return best
    start = max(0, len(sample) - len(sample.lstrip(bytes(range(128)))) - 3)
    choices = [Choice(name, sample[start:].decode(name, "replace")[:20]) for name in fits]
    readings = ", ".join(f"{name} reads {text!r}" for name, text in choices[:3])
    raise Question(
        f"its encoding is in doubt ({readings}); name it with --encoding, or save it as UTF-8",
        "encoding",
        choices,
    )
