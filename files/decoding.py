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
from bayesq.files.failures import Choice, FileError, Question

BLOCK = 1 << 16
# What English and Chinese get saved in. With every encoding to choose from, chardet takes about
# one short Windows-1252 file in eight for something else.
USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
# These are never taken, but one that fits better puts the usual ones in doubt.
OTHERS = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1256", "cp932", "cp949", "mac-roman")
# These say nothing of the encoding, and drown out a few Chinese words in an English file.
ASCII_RUN = re.compile(rb"(?<=[\x01-\x7f]{3})[\x01-\x7f]{24,}(?=[\x01-\x7f]{3})")
BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")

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
    sample = _telling_bytes(iter(chunks))
    as_utf8 = sample.decode(errors="replace")
    if 0 < 3 * as_utf8.count("\ufffd") < len(as_utf8) - len(as_utf8.encode("ascii", "ignore")):
        return "utf-8"  # but for a few bytes, whose line the reader will name
    ranked = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=USUAL + OTHERS, no_match_encoding=None
    )
    fits = {known(each["encoding"]): each["confidence"] for each in ranked if each["encoding"]}
    if not fits:
        raise FileError("it is not text, nor in a format that bayesq reads")
    usual = next((name for name in fits if name.removesuffix("hkscs") in USUAL), None)
    if usual and not _is_in_doubt(usual, fits, sample):
        return usual
    start = max(0, len(sample) - len(sample.lstrip(bytes(range(128)))) - 3)
    choices = [Choice(name, sample[start:].decode(name, "replace")[:20]) for name in fits]
    readings = ", ".join(f"{name} reads {text!r}" for name, text in choices[:3])
    raise Question(
        f"its encoding is in doubt ({readings}); name it with --encoding, or save it as UTF-8",
        "encoding",
        choices,
    )


def _is_in_doubt(usual: str, fits: dict[str, float], sample: bytes) -> bool:
    text = sample.decode(usual, "replace")
    rivals = {name: fit for name, fit in fits.items() if sample.decode(name, "replace") != text}
    if usual != "cp1252":
        return not _beats(usual, fits[usual], max(rivals.values(), default=0))
    # Nearly any bytes are valid Windows-1252, and it scores low even where it is right.
    in_pairs = not any(len(run) % 2 for run in BEYOND_ASCII.findall(sample))  # as Chinese is
    return in_pairs or any(_beats(name, fit, fits[usual]) for name, fit in rivals.items())


def _beats(encoding: str, fit: float, other: float) -> bool:
    """Scores up to 0.02 come by chance. A few curly quotes are all that tell a Mac's encoding."""
    return fit > 2 * other + (0.003 if encoding == "mac-roman" else 0.02)


def _telling_bytes(chunks: Iterator[bytes]) -> bytes:
    """The first stretch that is more than ASCII, however far into the file it is."""
    for chunk in chunks:
        if not chunk.isascii() or 10 * chunk.count(0) > len(chunk):  # UTF-16 has many NULs
            return ASCII_RUN.sub(b"  ", chunk + next(chunks, b""))
    return b""
