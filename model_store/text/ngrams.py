"""The default features, hashed straight from a batch's code points."""

from typing import Any

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.text import families as family
from bayesq.model_store.text.characters import Characters
from bayesq.model_store.text.features import Occurrences, chain, feature, join
from bayesq.model_store.text.layout import Layout
from bayesq.model_store.text.parts import MAX_TOKENS
from bayesq.model_store.text.tokenizer import SEED, TOKEN, tokenize

SHORT_TEXT = 60  # up to this many words, spelling and position carry evidence too
_SPELLED = 40  # letters of a word that give character 4-grams
_LEADING = 4
_BITS = np.uint64(16)  # of each character in a 4-gram
_START, _END = np.uint64(2), np.uint64(3)
# How the parts of one role are read, as in `Treatment`. A salt gives them counts of their own.
STYLE = np.dtype(
    [("tokens", "i8"), ("paired", "i8"), ("detailed", "?"), ("salt", "u8")], align=True
)


def extract(
    characters: Characters, layout: Layout, styles: Array, *, spans: bool = False
) -> Occurrences:
    """The features of each part. Spans count from the start of the batch."""
    parts = len(layout.roles)
    # A character gives at most four features, and those of fields may be read twice.
    size = len(characters.codes) + int(
        characters.bounds[-1] - characters.bounds[len(layout.bounds) - 1]
    )
    keys = np.empty(4 * min(size, parts * MAX_TOKENS) + 16 * parts, np.uint64)
    places = np.empty((len(keys) if spans else 0, 2), np.int64)
    words, marks = np.empty(MAX_TOKENS, TOKEN), np.empty(MAX_TOKENS, TOKEN)
    bounds = np.zeros(parts + 1, np.int64)
    _extract(*characters[1:], *layout[1:], styles, words, marks, bounds, keys, places)
    return Occurrences(bounds, keys[: bounds[-1]], places[: bounds[-1]])


@compiled
def _extract(
    codes: Array,
    kinds: Array,
    roles: Array,
    extents: Array,
    runs: Array,
    styles: Array,
    words: Array,
    marks: Array,
    ends: Array,
    keys: Array,
    spans: Array,
) -> None:
    at = 0
    for part in range(len(roles)):
        style, own = styles[roles[part]], runs[extents[part, 0] : extents[part, 1]]
        n_words, n_marks = tokenize(codes, kinds, own, style["tokens"], words, marks)
        if n_words == 0:  # a text such as ":-)" has only its punctuation to go by
            at = _words(marks[:n_marks], style["paired"], keys, spans, at)
        else:
            at = _words(words[:n_words], style["paired"], keys, spans, at)
            for mark in marks[:n_marks]:
                at = _emit(family.PUNCTUATION, mark["whole"], mark, mark, keys, spans, at)
        if style["detailed"] and 0 < n_words <= SHORT_TEXT:
            at = _spelling(words[:n_words], codes, keys, spans, at)
            at = _position(words[:n_words], keys, spans, at)
        for place in range(ends[part], at if style["salt"] else 0):
            keys[place] ^= style["salt"]
        ends[part + 1] = at


@inlined
def _emit(
    of: int, digest: np.uint64, first: Any, last: Any, keys: Array, spans: Array, at: int
) -> int:
    keys[np.uint64(at)] = feature(of, digest)
    if len(spans):
        spans[at, 0], spans[at, 1] = first["start"], last["end"]
    return at + 1


@inlined
def _words(words: Array, paired: int, keys: Array, spans: Array, at: int) -> int:
    """Each word, its stem, and the pair that it forms with the word before."""
    for index in range(len(words)):
        word = words[index]
        of = family.UNIT if word["unit"] else family.WORD
        at = _emit(of, word["whole"], word, word, keys, spans, at)
        if not word["unit"]:
            _emit(of, word["stem"], word, word, keys, spans, at)
            at += word["stem"] != word["whole"]  # cheaper than a branch, which is unpredictable
        if index and (index < paired or word["unit"]):
            before = words[index - 1]
            of = family.UNIT_PAIR if word["unit"] and before["unit"] else family.WORD_PAIR
            at = _emit(of, join(before["stem"], word["stem"]), before, word, keys, spans, at)
    return at


@inlined
def _spelling(words: Array, codes: Array, keys: Array, spans: Array, at: int) -> int:
    """Character 4-grams within `<word>`; for units, triples and pairs one apart."""
    for index in range(len(words)):
        word = words[index]
        if word["by_kind"]:
            continue
        if not word["unit"]:
            at = _grams(word, codes, keys, spans, at)
        elif index >= 2:
            first = words[index - 2]
            apart = join(first["stem"], word["stem"])
            at = _emit(family.UNIT_SKIP, apart, first, word, keys, spans, at)
            triple = join(apart, words[index - 1]["stem"])
            at = _emit(family.UNIT_TRIPLE, triple, first, word, keys, spans, at)
    return at


@inlined
def _grams(word: Any, codes: Array, keys: Array, spans: Array, at: int) -> int:
    """Writes them four at a time, since a branch on each letter would be mispredicted.

    What is written past the word's end is overwritten by the features that follow.
    """
    start: int = word["start"]
    end: int = min(word["end"], start + _SPELLED)
    place, window = start + 2, _slide(_slide(_START, codes, start), codes, start + 1)
    while True:
        for _ in range(4):
            window = _slide(window, codes, place)
            _emit(family.GRAM, chain(SEED, window), word, word, keys, spans, at + place - start - 2)
            place += 1
        if place >= end:
            break
    first = np.uint64(codes[max(end - 3, start)]) if end - start > 2 else _START
    window = _slide(_slide(first, codes, max(end - 2, start)), codes, end - 1) << _BITS ^ _END
    _emit(family.GRAM, chain(SEED, window), word, word, keys, spans, at + max(end - start - 2, 0))
    return at + end - start - 1


@inlined
def _slide(window: np.uint64, codes: Array, at: int) -> np.uint64:
    """A window holds the last four characters."""
    return window << _BITS ^ np.uint64(codes[np.uint64(at)])


@inlined
def _position(words: Array, keys: Array, spans: Array, at: int) -> int:
    """How the text starts and ends, and roughly how long it is."""
    for word in words[:_LEADING]:
        at = _emit(family.LEAD, word["stem"], word, word, keys, spans, at)
    first, last = words[0], words[-1]
    opening, closing = join(_START, first["stem"]), join(_END, last["stem"])
    at = _emit(family.EDGE, opening, first, first, keys, spans, at)
    at = _emit(family.EDGE, closing, last, last, keys, spans, at)
    if len(words) > 1:
        second, previous = words[1], words[-2]
        at = _emit(family.EDGE, join(opening, second["stem"]), first, second, keys, spans, at)
        at = _emit(family.EDGE, join(closing, previous["stem"]), previous, last, keys, spans, at)
    half_octaves = 0
    while (2 << half_octaves) <= len(words) ** 2:
        half_octaves += 1
    return _emit(family.LENGTH, chain(SEED, np.uint64(half_octaves)), first, last, keys, spans, at)
