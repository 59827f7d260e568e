"""Finds known passages in texts, and blanks them out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.text.characters import SPACE, Characters
from bayesq.model_store.text.features import chain
from bayesq.model_store.text.passages import Passage
from bayesq.model_store.text.passages.words import Words, words_of
from bayesq.model_store.text.tokenizer import SEED

NO_PASSAGE = -1
_OPENING_WORDS, _TO_OPENING = 4, np.uint64(48)
_ROW = np.dtype([("hash", "u8"), ("opening", "u8"), ("words", "i8"), ("opens_line", "?")], True)


class Gaps(NamedTuple):
    """The words that follow each passage, up to the next one or the end of their line."""

    starts: Array
    sizes: Array
    owners: Array  # the passage before


class Matcher:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = sorted(passages, key=lambda each: -each.words)  # the longest wins
        rows = [(int(p.id, 16), p.opening, p.words, p.opens_line) for p in self.passages]
        self._rows, self._openings = np.array(rows, _ROW), np.zeros(1 << 16, np.bool_)
        self._openings[self._rows["opening"]] = True
        self._is_ignored = np.array([*(not each.vetoed for each in self.passages), False])
        self._has_slots = any(each.slot for each in passages)

    def match(self, words: Words) -> Array:
        """For each word, its passage's place in `passages`, or `NO_PASSAGE`."""
        owners = np.full(len(words.hashes), NO_PASSAGE)
        _match(words, self._rows, self._openings, owners)
        return owners

    def blank(self, characters: Characters, texts: int) -> None:
        """A text that has nothing else keeps its passages."""
        words = words_of(characters, texts)
        owners = self.match(words)
        if self._has_slots:
            owners = with_slots(words, owners, self.passages)
        _blank(characters, words, self._is_ignored[owners])


def gaps(words: Words, owners: Array) -> Gaps:
    is_free = owners == NO_PASSAGE
    follows = is_free[1:] & ~is_free[:-1] & (np.diff(words.texts) == 0)
    starts = np.flatnonzero(follows) + 1
    stops = np.append(np.flatnonzero(~is_free | words.open_lines), len(owners))
    return Gaps(starts, stops[stops.searchsorted(starts, "right")] - starts, owners[starts - 1])


def with_slots(words: Words, owners: Array, passages: Sequence[Passage]) -> Array:
    """Gives each passage the gaps after it that fit its slot."""
    found = gaps(words, owners)
    fits = found.sizes <= np.array([each.slot for each in passages])[found.owners]
    steps = np.zeros(len(owners) + 1, np.int64)
    steps[found.starts[fits]] = found.owners[fits] - NO_PASSAGE
    steps[(found.starts + found.sizes)[fits]] -= found.owners[fits] - NO_PASSAGE
    filled: Array = owners + steps.cumsum()[:-1]
    return filled


def passage_of(hashes: Array, *, opens_line: bool = False) -> Passage:
    opening = int(_digest(hashes[:_OPENING_WORDS])) >> int(_TO_OPENING)
    return Passage(f"{_digest(hashes):016x}", opening, len(hashes), opens_line)


@compiled
def _digest(hashes: Array) -> np.uint64:
    return _hash(hashes)


@inlined
def _hash(hashes: Array) -> np.uint64:
    digest = SEED
    for each in hashes:
        digest = chain(digest, each)
    return digest


@compiled
def _match(words: Words, rows: Array, openings: Array, owners: Array) -> None:
    for text in range(len(words.bounds) - 1):
        at, end = words.bounds[text], words.bounds[text + 1]
        while at < end:
            digest, size = SEED, 0
            for place in range(at, min(at + _OPENING_WORDS, end)):
                digest = chain(digest, words.hashes[place])
                for index in range(len(rows) if openings[digest >> _TO_OPENING] else 0):
                    row = rows[index]
                    if (
                        row["opening"] == digest >> _TO_OPENING
                        and size < row["words"] <= end - at
                        and (words.open_lines[at] or not row["opens_line"])
                        and _hash(words.hashes[at : at + row["words"]]) == row["hash"]
                    ):
                        size = row["words"]
                        owners[at : at + size] = index
            at += max(size, 1)


@compiled
def _blank(characters: Characters, words: Words, is_ignored: Array) -> None:
    for text in range(len(words.bounds) - 1):
        first, end, has_more = words.bounds[text], words.bounds[text + 1], False
        for at in range(first, end):
            has_more |= not is_ignored[at]
        for at in range(first, end if has_more else first):
            if is_ignored[at]:  # with the punctuation after it, and at the start that before it
                start = words.starts[at] if at > first else characters.bounds[text]
                stop = words.starts[at + 1] if at + 1 < end else characters.bounds[text + 1]
                characters.kinds[start:stop] = SPACE
