"""A feature is a 64-bit key: its family in the top four bits, a hash of its text below."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined

ONE = 1 << 16  # a count of 1.0, in fixed point
_LOG_FREQUENCY = np.rint(1024 * (1 + np.log(np.arange(1, 1025)))).astype(np.int64)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Occurrences(NamedTuple):
    """Features as they occur in a batch; text `i` owns `keys[bounds[i]:bounds[i + 1]]`."""

    bounds: Array
    keys: Array
    spans: Array  # the start and end of each occurrence in its text, where asked for


class Bags(NamedTuple):
    """Each text's distinct features, and the amount that learning it adds to each."""

    bounds: Array
    keys: Array
    amounts: Array

    def sizes(self) -> Array:
        return np.diff(self.bounds)

    def masses(self) -> Array:
        running = np.concatenate(([0], np.cumsum(self.amounts)))
        return np.diff(running[self.bounds])

    def amounts_in(self, other: "Bags") -> Array:
        """For each feature here, its amount in the corresponding text of `other`."""
        found: list[int] = []
        for (start, end), (first, last) in zip(
            pairwise(self.bounds), pairwise(other.bounds), strict=True
        ):
            theirs = dict(zip(other.keys[first:last], other.amounts[first:last], strict=True))
            found.extend(theirs.get(key, 0) for key in self.keys[start:end])
        return np.array(found, np.int64)


@inlined
def chain(digest: np.uint64, value: np.uint64) -> np.uint64:
    """Extends a hash by one character or by another hash."""
    mixed = (digest + value) * _GOLDEN
    return mixed ^ (mixed >> np.uint64(29))


@inlined
def join(first: np.uint64, second: np.uint64) -> np.uint64:
    """Hashes two hashes, in order."""
    return chain(first * _GOLDEN, second)


@inlined
def feature(family: int, digest: np.uint64) -> np.uint64:
    return (np.uint64(family) << np.uint64(60)) | ((digest * _GOLDEN) >> np.uint64(4))


@inlined
def family_of(key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(60)))


@inlined
def home_slot(key: np.uint64, mask: np.uint64) -> np.uint64:
    return (key >> np.uint64(24)) & mask


def tally(found: Occurrences, *, normalise: bool) -> Bags:
    """Counts repeats. Normalised amounts are 1 + ln(repeats), at unit length for each text."""
    longest = int((found.bounds[1:] - found.bounds[:-1]).max(initial=256))
    slots = np.zeros(4 << longest.bit_length(), np.uint32)
    bounds, amounts = np.zeros_like(found.bounds), np.empty(len(found.keys), np.int64)
    keys = np.empty_like(found.keys)
    _tally(found.bounds, found.keys, normalise, slots, Bags(bounds, keys, amounts))
    return Bags(bounds, keys[: bounds[-1]], amounts[: bounds[-1]])


@compiled
def _tally(bounds: Array, keys: Array, normalise: bool, slots: Array, bags: Bags) -> None:
    # A slot holds a position in the output plus one, so earlier texts' slots read as free.
    ends, distinct, amounts = bags
    mask = np.uint64(len(slots) - 1)
    step = np.uint64(1)
    used = np.uint64(0)
    for text in range(len(bounds) - 1):
        first = used
        for key in keys[bounds[text] : bounds[text + 1]]:
            slot = home_slot(key, mask)
            while slots[slot] > first and distinct[slots[slot] - step] != key:
                slot = (slot + step) & mask
            if slots[slot] > first:
                amounts[slots[slot] - step] += 1
            else:
                distinct[used] = key
                amounts[used] = 1
                used += step
                slots[slot] = used
        ends[text + 1] = used
        if normalise:
            _normalise(amounts[first:used])


@inlined
def _normalise(amounts: Array) -> None:
    # Integers, then one square root and one division: IEEE 754 fixes the result of each.
    squares = 0
    for index in range(len(amounts)):
        amounts[index] = _LOG_FREQUENCY[np.uint64(min(amounts[index], len(_LOG_FREQUENCY)) - 1)]
        squares += amounts[index] * amounts[index]
    scale = ONE / np.sqrt(max(squares, 1))
    for index in range(len(amounts)):
        amounts[index] = np.int64(amounts[index] * scale + 0.5)
