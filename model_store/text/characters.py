"""A batch of texts as two arrays: each character's folded code point, and its kind."""

import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, compiled

# A unit is a token by itself. A head is a letter that always starts a new word.
SPACE, MARK, UNIT, HEAD, LETTER = range(1, 6)

_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO")
_UNSPACED_ALPHABETS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")

# One entry a code point, filled when first met: its folded form, its kind and two flags.
_KIND_SHIFT, _KNOWN, _CONTEXTUAL = 24, 1 << 30, 1 << 29
_MOST_MARKS = 30  # in a row; sorting them takes quadratic time
_TABLE = np.zeros(sys.maxunicode + 1, np.int32)


class Characters(NamedTuple):
    """Text `i` is `codes[bounds[i]:bounds[i + 1]]`."""

    bounds: Array
    codes: Array
    kinds: Array

    def text(self, index: int) -> str:
        codes = self.codes[self.bounds[index] : self.bounds[index + 1]]
        return codes.tobytes().decode("utf-32-le")


def fold(texts: Sequence[str]) -> Characters:
    """Applies NFKC and lower case: by table where a character maps to one, which is the rule."""
    characters, contextual = _look_up(texts)
    if contextual.any():
        texts = [
            normalize(text) if needed else text
            for text, needed in zip(texts, contextual, strict=True)
        ]
        characters, _ = _look_up(texts)
    return characters


def normalize(text: str) -> str:
    """NFKC in linear time and space. No real text reaches either bound."""
    if len(text) > _MOST_MARKS:
        text = _long_runs_of_marks().sub(lambda run: run[0][:_MOST_MARKS], text)
    return unicodedata.normalize("NFKC", text)[: 3 * len(text) + 32]


@cache
def _long_runs_of_marks() -> Any:
    import regex  # most texts never need it

    return regex.compile(rf"[\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS + 1},}}")


def _look_up(texts: Sequence[str]) -> tuple[Characters, Array]:
    raw = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    bounds = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=bounds[1:])
    characters = Characters(bounds, np.empty_like(raw), np.empty(len(raw), np.uint8))
    contextual = np.empty(len(texts), np.bool_)
    while not _translate(raw, _TABLE, *characters, contextual):
        for code in np.unique(raw[_TABLE[raw] == 0]).tolist():
            _TABLE[code] = _describe(chr(code))
    return characters, contextual


def _describe(char: str) -> int:
    normal = unicodedata.normalize("NFKC", char)
    folded = (normal if len(normal) == 1 else char).lower()[0]
    kind = _kind(folded)
    jamo = "\u1100" <= folded <= "\u11ff"
    combines = jamo or unicodedata.category(folded).startswith("M")
    contextual = kind != SPACE and (combines or (len(normal) > 1 and kind != MARK))
    return _KNOWN | (_CONTEXTUAL if contextual else 0) | kind << _KIND_SHIFT | ord(folded)


def _kind(char: str) -> int:
    category, name = unicodedata.category(char), unicodedata.name(char, "")
    if category in ("So", "Cn"):  # emoji, with those newer than this Python's Unicode
        return UNIT
    if category[0] in "ZC" or name.startswith("VARIATION SELECTOR"):
        return SPACE
    if category[0] in "PS":
        return MARK
    return UNIT if name.startswith(_UNSPACED + _UNSPACED_ALPHABETS) else LETTER


@compiled
def _translate(
    raw: Array, table: Array, bounds: Array, codes: Array, kinds: Array, contextual: Array
) -> bool:
    """Returns whether the table knew every character."""
    known = _KNOWN
    for text in range(len(bounds) - 1):
        flags = 0
        for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            entry = table[raw[at]]
            codes[at] = entry & ((1 << _KIND_SHIFT) - 1)
            kinds[at] = (entry >> _KIND_SHIFT) & 7
            flags |= entry
            known &= entry
        contextual[text] = flags & _CONTEXTUAL != 0
    return known != 0
