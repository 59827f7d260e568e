"""A batch of texts as two arrays: each character's folded code point, and its kind."""

import sys
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.jit.intrinsics import WINDOW, trailing_zeros, within
from bayesq.model_store.text.chinese import simplified

# A unit is a token by itself. A head is a letter that always starts a new word.
IGNORED, SPACE, MARK, UNIT, HEAD, LETTER, CAPITAL = range(7)

_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO")
_UNSPACED_ALPHABETS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")

# One entry a code point, filled when first met: its folded form, its kind and three flags.
_KIND_SHIFT, _KNOWN, _CONTEXTUAL, _RARE = 24, 1 << 30, 1 << 29, 1 << 28
_COMPOSES, _MARKUP = 1, 2  # what a text may need beyond the table
_LESS, _MORE, _SLASH, _BANG, _EQUALS, _AND, _HASH, _SEMICOLON = map(ord, "<>/!=&#;")
_B, _R, _ZERO, _NINE = map(ord, "br09")
_BLOCK = np.uint64(32)
_FIRST_TAG = np.uint64(8)  # characters within which a lone tag such as <p> can open a text
_MOST_MARKS = 30  # in a row; sorting them takes quadratic time
_TABLE = np.zeros(sys.maxunicode + 1, np.int32)


class Characters(NamedTuple):
    """Text `i` is `codes[bounds[i]:bounds[i + 1]]`. Loops may look a WINDOW past the end."""

    bounds: Array
    codes: Array
    kinds: Array

    def text(self, index: int) -> str:
        codes = self.codes[self.bounds[index] : self.bounds[index + 1]]
        return codes.tobytes().decode("utf-32-le")


def fold(
    texts: Sequence[str], render: Callable[[int], str] | None = None, most: int = sys.maxsize
) -> Characters:
    """Applies NFKC and lower case, drops accents and invisible characters, and simplifies Chinese.

    All of it is done by table where a character maps to one, which is the rule. `render` is given
    the index of each text that may be HTML, and returns what to fold in its place. Of each text,
    or of what is rendered, the first `most` characters are read.
    """
    characters, needs = _look_up(texts, most)
    changed = {}
    for index in needs.nonzero()[0].tolist():
        text = given = texts[index][:most]
        need = needs[index]
        if render and need & _MARKUP:
            text = render(index)[:most]
            need = 0 if text.isascii() else _look_up([text])[1][0]
        text = normalize(text) if need & _COMPOSES else text
        if text != given:
            changed[index] = text
    return _replaced(characters, changed) if changed else characters


def _replaced(characters: Characters, texts: dict[int, str]) -> Characters:
    """Folds these in the place of the texts at their indices, which ascend."""
    new, indices = _look_up([*texts.values()])[0], np.array([*texts])
    sizes = np.diff(characters.bounds, prepend=0)
    sizes[indices + 1] = np.diff(new.bounds)
    starts, ends = characters.bounds[indices].tolist(), characters.bounds[indices + 1].tolist()
    stretches = [*zip([0, *ends], starts, pairwise(new.bounds.tolist()), strict=False)]

    def spliced(old: Array, other: Array) -> Array:
        pieces = [each for a, b, (c, d) in stretches for each in (old[a:b], other[c:d])]
        return np.concatenate([*pieces, old[ends[-1] :], np.empty(WINDOW, old.dtype)])[:-WINDOW]

    return Characters(sizes.cumsum(), *map(spliced, characters[1:], new[1:]))


def may_be_html(text: str) -> bool:
    return bool(_look_up([text])[1][0] & _MARKUP)


def unfolded(text: str, spans: Array) -> tuple[int, Array]:
    """Counts the dropped characters back into spans of a folded text, and into its length."""
    if _look_up([text])[1][0] & _COMPOSES:
        text = normalize(text)
        _look_up([text])
    kept = np.flatnonzero((_TABLE[_code_points(text)] >> _KIND_SHIFT) & 7)
    return len(text), np.stack([kept[spans[:, 0]], kept[spans[:, 1] - 1] + 1], axis=1)


def normalize(text: str) -> str:
    """NFKC in linear time and space. No real text reaches either bound."""
    if len(text) > _MOST_MARKS:
        text = _long_runs_of_marks().sub(lambda run: run[0][:_MOST_MARKS], text)
    return unicodedata.normalize("NFKC", text)[: 3 * len(text) + 32]


@cache
def _long_runs_of_marks() -> Any:
    import regex  # most texts never need it

    return regex.compile(rf"[\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS + 1},}}")


def _code_points(text: str) -> Array:
    try:
        return np.frombuffer(text.encode("latin-1"), np.uint8)  # a plain copy, so much faster
    except UnicodeEncodeError:
        return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _look_up(texts: Sequence[str], most: int = sys.maxsize) -> tuple[Characters, Array]:
    joined, sizes = "".join(texts), np.fromiter(map(len, texts), np.int64, len(texts))
    if len(joined) > most and sizes.max() > most:
        return _look_up([text[:most] for text in texts])
    raw = _code_points(joined)
    bounds, needs = np.zeros(len(texts) + 1, np.int64), np.empty(len(texts), np.uint8)
    codes, kinds = np.empty(len(raw) + WINDOW, np.uint32), np.empty(len(raw) + WINDOW, np.uint8)
    while not _translate(raw, sizes, _TABLE, bounds, codes, kinds, needs):
        for code in np.unique(raw[_TABLE[raw] == 0]).tolist():
            _TABLE[code] = _describe(chr(code))
    return Characters(bounds, codes[: bounds[-1]], kinds[: bounds[-1]]), needs


def _describe(char: str) -> int:
    normal = unicodedata.normalize("NFKC", char)
    single = normal if len(normal) == 1 else char
    folded = _plain(single.lower()[0])
    kind = _kind(folded)
    jamo = "\u1100" <= folded <= "\u11ff"
    combines = jamo or unicodedata.category(folded).startswith("M")
    contextual = kind != SPACE and (combines or (len(normal) > 1 and kind != MARK))
    flags = _CONTEXTUAL * (contextual and not _is_invisible(char))
    flags |= _RARE * (kind == IGNORED or char in "<&")
    kind = CAPITAL if kind == LETTER and single.isupper() else kind
    return _KNOWN | flags | kind << _KIND_SHIFT | ord(folded)


def _plain(char: str) -> str:
    """Only Latin and Greek lose their marks: in other scripts a mark makes another letter."""
    name = unicodedata.name(char, "")
    if name.startswith("CJK"):
        return simplified(char)
    if name.startswith(("LATIN SMALL LETTER", "GREEK SMALL LETTER")):
        with suppress(KeyError):
            return unicodedata.lookup(name.partition(" WITH ")[0])
    return char


def _is_invisible(char: str) -> bool:
    name = unicodedata.name(char, "")
    return unicodedata.category(char) == "Cf" or "VARIATION SELECTOR" in name or char == "\u034f"


def _kind(char: str) -> int:
    category, name = unicodedata.category(char), unicodedata.name(char, "")
    if _is_invisible(char) or "\u0300" <= char <= "\u036f":  # accents that NFKC left on their own
        return IGNORED
    if category in ("So", "Cn"):  # emoji, with those newer than this Python's Unicode
        return UNIT
    if category[0] in "ZC":
        return SPACE
    if category[0] in "PS":
        return MARK
    return UNIT if name.startswith(_UNSPACED + _UNSPACED_ALPHABETS) else LETTER


@inlined
def is_digit(code: int) -> bool:
    return (code >= _ZERO) & (code <= _NINE)


@inlined
def word_end(kinds: Array, at: int, end: int) -> int:
    """Passes over letters a window at a time, since a loop's exit at each word is mispredicted."""
    while True:
        size: int = trailing_zeros(~within(kinds, at, LETTER, CAPITAL))
        at += size
        if size < WINDOW or at >= end:
            return min(at, end)


@compiled
def _translate(
    raw: Array, sizes: Array, table: Array, bounds: Array, codes: Array, kinds: Array, needs: Array
) -> bool:
    """Returns whether the table knew every character."""
    known, end, used = _KNOWN, np.uint64(0), np.uint64(0)
    for text in range(len(sizes)):
        start, end = end, end + np.uint64(sizes[text])
        flags, markup, opening = 0, False, start + _FIRST_TAG
        while start < end:
            stop = min(start + _BLOCK, end)
            if stop - start == _BLOCK and _translate_ascii(raw[start:], codes[used:], kinds[used:]):
                start, used = stop, used + _BLOCK
            for at in range(start, stop):
                entry = table[raw[at]]
                flags |= entry
                known &= entry
                if entry & _RARE:
                    if (entry >> _KIND_SHIFT) & 7 == IGNORED:
                        continue
                    markup = markup or _starts_markup(raw[at:end], bool(at < opening))
                codes[used] = entry & ((1 << _KIND_SHIFT) - 1)
                kinds[used] = (entry >> _KIND_SHIFT) & 7
                used += np.uint64(1)
            start = stop
        bounds[text + 1] = used
        needs[text] = _COMPOSES * (flags & _CONTEXTUAL != 0) | _MARKUP * markup
    return known != 0


@inlined
def _translate_ascii(raw: Array, codes: Array, kinds: Array) -> bool:
    """Does for one block what the table does, in vector instructions. Returns whether it could."""
    byte, fails = np.uint8, False
    for at in range(_BLOCK):
        code = byte(raw[at])
        fails |= (raw[at] > 126) | (code == _LESS) | (code == _AND)
        capital = byte(code - 65) < 26
        letter = (byte(code - 97) < 26) | (byte(code - _ZERO) < 10)
        codes[at] = byte(code + 32) if capital else code
        other = byte(MARK) if code > 32 else byte(SPACE)
        kinds[at] = byte(CAPITAL) if capital else byte(LETTER) if letter else other
    return not fails


@inlined
def _starts_markup(raw: Array, is_first: bool) -> bool:
    """Whether this may be a tag or an entity. It spares most plain texts a closer look."""
    at = 2 if len(raw) > 1 and (raw[1] == _SLASH or raw[1] == _HASH) else 1
    at = _name_end(raw, at)
    if at == 1 or at >= len(raw):
        return bool(len(raw) > 1 and raw[0] == _LESS and raw[1] == _BANG)
    if raw[0] == _AND:
        return bool(raw[at] == _SEMICOLON and at > 2)
    if raw[1] == _SLASH or (at == 3 and raw[1] | 32 == _B and raw[2] | 32 == _R):
        return True
    if raw[at] > 32:
        return bool(is_first and raw[at] == _MORE)
    at = _name_end(raw, at + 1)
    return bool(at < len(raw) and raw[at] == _EQUALS)


@inlined
def _name_end(raw: Array, at: int) -> int:
    while at < len(raw) and (97 <= raw[at] | 32 <= 122 or (at > 1 and is_digit(raw[at]))):
        at += 1
    return at
