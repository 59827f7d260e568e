"""The lines of a text, as the rules for quotes, greetings and signatures see them."""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text.cues import Text, match, skip
from bayesq.model_store.text.markup import QUOTE_MARK, SIGNATURE_MARK

BODY, GREETING, SIGNATURE, QUOTE = range(4)
INTRODUCTION = -1  # the depth of a line such as "Ann wrote:", which belongs to no mail
LINE = np.dtype(
    [
        ("start", "i8"),  # after any spaces and ">"
        ("end", "i8"),
        ("word", "i8"),  # where the first word starts, or the end if there is none
        ("cues", "i8"),  # of the phrase at the first word
        ("cue_end", "i8"),
        ("depth", "i8"),  # 0 in the newest mail, 1 in the one that it quotes, and so on
        ("part", "i8"),
        ("after_gap", "?"),
        ("marked", "?"),  # as a signature, by HTML
    ],
    align=True,
)
_FEED, _RETURN, _QUOTE, _BAR = map(ord, "\n\r>|")
_trailing_zeros: Any = numbers.trailing_zeros
_BLOCKQUOTE, _SIGNATURE = ord(QUOTE_MARK), ord(SIGNATURE_MARK)


def find_breaks(codes: Array) -> Array:
    """The places of all line breaks in a batch, and then its end."""
    breaks = np.empty(len(codes) + 1, np.int64)
    return breaks[: _find_breaks(codes, breaks)]


@compiled
def _find_breaks(codes: Array, breaks: Array) -> int:
    count, one = 0, np.uint32(1)
    for first in range(0, len(codes), 32):
        block, found = codes[first : first + 32], np.uint32(0)
        for at in range(len(block)):  # a bit for each, which takes only a few vector instructions
            is_break = np.uint32((block[at] >= _FEED) & (block[at] <= _RETURN))
            found = np.uint32(found | np.uint32(is_break << np.uint32(at)))
        while found:
            breaks[count] = first + _trailing_zeros(found)
            found, count = np.uint32(found & (found - one)), count + 1
    breaks[count] = len(codes)
    return count + 1


@inlined
def find_lines(text: Text, at: int, end: int, breaks: Array, lines: Array) -> tuple[int, int]:
    """Fills in the lines that are not blank. Returns their number, and the breaks passed."""
    codes, count, passed, after_gap = text.codes, 0, 0, False
    while at < end:
        while breaks[passed] < at:
            passed += 1
        stop = min(breaks[passed], end)
        depth, marked = 0, False
        while at < stop and _is_prefix(text, at, stop):
            depth += codes[at] in (_QUOTE, _BLOCKQUOTE)
            marked |= codes[at] == _SIGNATURE
            at += 1
        if at < stop:
            line = lines[count]
            set_line(text, line, at, stop)
            line["depth"], line["after_gap"], line["marked"] = depth, after_gap, marked
            count += 1
        after_gap = at == stop
        at = stop + 1 + (stop + 1 < end and codes[stop] == _RETURN and codes[stop + 1] == _FEED)
    return count, passed


@inlined
def set_line(text: Text, line: Any, start: int, end: int) -> None:
    while text.kinds[end - 1] == kind.SPACE:
        end -= 1
    line["start"], line["end"], line["word"] = start, end, skip(text, start, end, kind.MARK)
    line["part"] = BODY
    line["cues"], line["cue_end"] = match(text, line["word"], end)


@inlined
def _is_prefix(text: Text, at: int, end: int) -> bool:
    code = text.codes[at]
    barred = code == _BAR and at + 1 < end and text.codes[at + 1] == _QUOTE
    return bool(text.kinds[at] == kind.SPACE or code == _QUOTE or barred)
