"""The lines of a text, as the rules for quotes, greetings and signatures see them."""

from typing import Any

import numpy as np

from bayesq.model_store.jit import Array, inlined
from bayesq.model_store.jit.intrinsics import WINDOW, trailing_zeros, within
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
_BLOCKQUOTE, _SIGNATURE = ord(QUOTE_MARK), ord(SIGNATURE_MARK)


@inlined
def find_lines(text: Text, at: int, end: int, lines: Array) -> int:
    """Fills in the lines that are not blank, and returns their number."""
    codes, count, after_gap = text.codes, 0, False
    while at < end:
        stop = _line_end(codes, at, end)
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
    return count


@inlined
def _line_end(codes: Array, at: int, end: int) -> int:
    while at < end:
        breaks = within(codes, at, _FEED, _RETURN)
        if breaks:
            return min(at + int(trailing_zeros(breaks)), end)
        at += WINDOW
    return end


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
