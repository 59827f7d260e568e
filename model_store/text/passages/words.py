"""Texts as sequences of words, so that spacing, punctuation and numbers do not hide a passage."""

from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.jit.intrinsics import WINDOW, within
from bayesq.model_store.text.characters import Characters, is_digit
from bayesq.model_store.text.parts import MAX_TOKENS
from bayesq.model_store.text.tokenizer import TOKEN, tokenize

_ANY_NUMBER = np.uint64(1)
_LINE_BREAK = ord("\n")
_COLON, _BRACKET, _CHINESE_BRACKET = map(ord, ":]】")


class Words(NamedTuple):
    """Text `i` has the words `bounds[i]:bounds[i + 1]`. The others have an item for each word."""

    bounds: Array
    hashes: Array
    starts: Array  # among the batch's characters
    ends: Array
    are_units: Array
    are_keys: Array  # as in "Name:", which has another hash than "name"
    open_lines: Array  # whether it is the first of its line

    @property
    def texts(self) -> Array:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @property
    def sizes(self) -> Array:
        """What each counts for: two units are about one word."""
        return np.where(self.are_units, 0.5, 1)


def words_of(characters: Characters, texts: int) -> Words:
    """Of the first `texts` texts."""
    size = min(len(characters.codes), texts * MAX_TOKENS)
    starts, ends = np.empty((2, size), np.int64)
    flags = np.empty((3, size), np.bool_)
    words = Words(np.zeros(texts + 1, np.int64), np.empty(size, np.uint64), starts, ends, *flags)
    tokens, marks = np.empty((2, MAX_TOKENS), TOKEN)
    _split(characters, np.empty((1, 2), np.int64), tokens, marks, words)
    return Words(words.bounds, *(column[: words.bounds[-1]] for column in words[1:]))


@compiled
def _split(characters: Characters, run: Array, tokens: Array, marks: Array, words: Words) -> None:
    bounds, codes, kinds = characters
    at = np.uint64(0)
    for text in range(len(words.bounds) - 1):
        run[0, 0], run[0, 1] = bounds[text], bounds[text + 1]
        last_end = -1
        for token in tokens[: tokenize(codes, kinds, run, MAX_TOKENS, tokens, marks)[0]]:
            start, end = token["start"], token["end"]
            is_number = is_digit(codes[start])
            is_key = (end < run[0, 1]) & _ends_key(codes[end]) & (not is_number)
            digest = token["stem"] if token["by_kind"] else token["whole"]
            words.hashes[at] = (_ANY_NUMBER if is_number else digest) + np.uint64(is_key)
            words.starts[at], words.ends[at] = start, end
            words.are_units[at], words.are_keys[at] = token["unit"], is_key
            words.open_lines[at] = last_end < 0 or _has_line_break(codes, last_end, start)
            at, last_end = at + np.uint64(1), end
        words.bounds[text + 1] = at


@inlined
def _ends_key(code: int) -> bool:
    return (code == _COLON) | (code == _BRACKET) | (code == _CHINESE_BRACKET)


@inlined
def _has_line_break(codes: Array, at: int, end: int) -> bool:
    """Looks at a window at a time, since a loop's exit at each gap is mispredicted."""
    while True:
        breaks = within(codes, at, _LINE_BREAK, _LINE_BREAK) & ((1 << min(end - at, WINDOW)) - 1)
        at += WINDOW
        if (breaks != 0) | (at >= end):
            return bool(breaks)
