"""Standard input as lines that may keep coming, as from `tail -f`."""

import codecs
import os
import select
import sys
from collections.abc import Iterator

from bayesq.cli.terminal import tell
from bayesq.protocol.limits import MAX_TEXT

_PAUSE_SECONDS = 0.05


def bursts() -> Iterator[Iterator[str]]:
    """Runs of lines. A run ends when the input pauses, so that its answers need not wait."""
    descriptor = sys.stdin.fileno()
    if os.isatty(descriptor):
        tell("Type a text on each line. Ctrl-D ends.")
    decoder: codecs.IncrementalDecoder | None = None
    unfinished, ended = "", False

    def burst() -> Iterator[str]:
        nonlocal decoder, unfinished, ended
        while True:
            data = os.read(descriptor, 1 << 20)
            decoder, ended = decoder or _decoder_for(data), not data
            text = unfinished + decoder.decode(data, final=ended)
            *lines, unfinished = text.replace("\r\n", "\n").split("\n")
            unfinished = unfinished[: MAX_TEXT + 1]  # enough to be refused
            yield from [*lines, unfinished] if ended and unfinished else lines
            if ended or not select.select([descriptor], [], [], _PAUSE_SECONDS)[0]:
                return

    while not ended:
        yield burst()


def _decoder_for(start: bytes) -> codecs.IncrementalDecoder:
    """A stream cannot be looked through first, so only a byte order mark tells its encoding."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return codecs.getincrementaldecoder("utf-16")("replace")
    return codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
