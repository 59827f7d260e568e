"""Finds known passages in texts, and blanks them out."""

from collections.abc import Sequence

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.text.characters import SPACE, Characters
from bayesq.model_store.text.features import chain
from bayesq.model_store.text.passages import FEWEST_WORDS, Passage
from bayesq.model_store.text.passages.words import Words, words_of
from bayesq.model_store.text.tokenizer import SEED

NO_PASSAGE = -1
_ROW = np.dtype([("hash", "u8"), ("opening", "u8"), ("words", "i8")])


class Matcher:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = sorted(passages, key=lambda each: -each.words)  # the longest wins
        self._rows = np.array([(int(p.id, 16), p.opening, p.words) for p in self.passages], _ROW)
        self._openings = np.zeros(1 << 16, np.bool_)
        self._openings[self._rows["opening"]] = True
        self._is_ignored = np.array([*(not each.vetoed for each in self.passages), False])

    def match(self, words: Words) -> Array:
        """For each word, its passage's place in `passages`, or `NO_PASSAGE`."""
        owners = np.full(len(words.hashes), NO_PASSAGE)
        _match(words.bounds, words.hashes, self._rows, self._openings, owners)
        return owners

    def blank(self, characters: Characters, texts: int) -> None:
        """A text that has nothing else keeps its passages."""
        words = words_of(characters, texts)
        _blank(characters, words, self._is_ignored[self.match(words)])


def passage_of(hashes: Array) -> Passage:
    whole, opening = _describe(hashes)
    return Passage(f"{whole:016x}", int(opening), len(hashes))


@compiled
def _describe(hashes: Array) -> tuple[np.uint64, np.uint64]:
    return _hash(hashes), _opening(hashes)


@inlined
def _hash(hashes: Array) -> np.uint64:
    digest = SEED
    for each in hashes:
        digest = chain(digest, each)
    return digest


@inlined
def _opening(hashes: Array) -> np.uint64:
    return _hash(hashes[:FEWEST_WORDS]) >> np.uint64(48)


@compiled
def _match(bounds: Array, hashes: Array, rows: Array, openings: Array, owners: Array) -> None:
    for text in range(len(bounds) - 1):
        at, end = bounds[text], bounds[text + 1]
        while at + FEWEST_WORDS <= end:
            opening, size = _opening(hashes[at:end]), 1
            for index in range(len(rows) if openings[opening] else 0):
                row = rows[index]
                fits = row["opening"] == opening and at + row["words"] <= end
                if fits and _hash(hashes[at : at + row["words"]]) == row["hash"]:
                    size = row["words"]
                    owners[at : at + size] = index
                    break
            at += size


@compiled
def _blank(characters: Characters, words: Words, is_ignored: Array) -> None:
    for text in range(len(words.bounds) - 1):
        first, end = words.bounds[text], words.bounds[text + 1]
        for at in range(first, first if is_ignored[first:end].all() else end):
            if is_ignored[at]:  # with the punctuation after it
                stop = words.starts[at + 1] if at + 1 < end else characters.bounds[text + 1]
                characters.kinds[words.starts[at] : stop] = SPACE
