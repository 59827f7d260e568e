"""Finds the runs of words that many texts have in common."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array
from bayesq.model_store.text.passages import FEWEST_WORDS, MOST_WORDS, Passage
from bayesq.model_store.text.passages.matching import passage_of
from bayesq.model_store.text.passages.words import Words

# Fewer words than this, within a line, are an ordinary turn of speech. Two units count as one.
_WORDS_WITHIN_A_LINE = 8
_AGREEMENT = 0.9  # of a run's occurrences, that must go on alike for it to grow
_MOST_SEEDS = 2000


class Recurring(NamedTuple):
    passage: Passage
    texts: Array  # that have it


def recurring(words: Words, is_taken: Array, fewest: int) -> Iterator[Recurring]:
    """Grows the most frequent short runs at both ends. Marks the words that it takes."""
    owners = np.repeat(np.arange(len(words.bounds) - 1), np.diff(words.bounds))
    for starts in _seeds(words.hashes, owners, fewest):
        starts = starts[~is_taken[starts] & ~is_taken[starts + FEWEST_WORDS - 1]]
        starts = starts[np.unique(owners[starts], return_index=True)[1]]  # one for each text
        if len(starts) < fewest:
            continue
        starts, size = _grown(words, owners, is_taken, starts)
        if len(starts) >= fewest and _stands_out(words, starts, size):
            is_taken[starts[:, None] + np.arange(size)] = True
            yield Recurring(passage_of(words.hashes[starts[0] : starts[0] + size]), owners[starts])


def length_in_words(are_units: Array) -> Array:
    """What each token counts for."""
    return np.where(are_units, 0.5, 1)


def _seeds(hashes: Array, owners: Array, fewest: int) -> Iterator[Array]:
    """The places of each frequent run of `FEWEST_WORDS`, the most frequent first."""
    places = np.flatnonzero(owners[: 1 - FEWEST_WORDS] == owners[FEWEST_WORDS - 1 :])
    keys = np.zeros(len(places), np.uint64)
    for offset in range(FEWEST_WORDS):
        keys = keys * np.uint64(1_000_003) + hashes[places + offset]
    order = keys.argsort()
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    frequent = np.flatnonzero(counts >= fewest)
    for seed in frequent[np.argsort(-counts[frequent], kind="stable")][:_MOST_SEEDS]:
        yield np.sort(places[order[firsts[seed] : firsts[seed] + counts[seed]]])


def _grown(words: Words, owners: Array, is_taken: Array, starts: Array) -> tuple[Array, int]:
    size = FEWEST_WORDS
    for leftwards in True, False:
        while size < MOST_WORDS:
            wanted = starts - 1 if leftwards else starts + size
            places = wanted.clip(0, len(owners) - 1)
            is_free = (places == wanted) & (owners[places] == owners[starts]) & ~is_taken[places]
            hashes = words.hashes[places]
            # A value that most of them have is also the one in the middle.
            agree = is_free & (hashes == np.sort(hashes)[len(hashes) // 2])
            if agree.mean() < _AGREEMENT:
                break
            starts, size = starts[agree] - leftwards, size + 1
    return starts, size


def _stands_out(words: Words, starts: Array, size: int) -> bool:
    length = length_in_words(words.are_units[starts[0] : starts[0] + size]).sum()
    after = starts + size
    ends_a_line = (after == len(words.hashes)) | words.open_lines.take(after, mode="clip")
    return bool(length >= _WORDS_WITHIN_A_LINE or (words.open_lines[starts] & ends_a_line).all())
