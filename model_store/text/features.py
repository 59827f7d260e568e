"""A feature is a 64-bit key: its family in the top four bits, a hash of its text below."""

from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, compiled, inlined

ONE = 1 << 16  # a count of 1.0, in fixed point
_LOG_FREQUENCY = np.rint(1024 * (1 + np.log(np.arange(1, 1025)))).astype(np.int64)
_SMALL_BATCH = 2048  # items; below it, finding the longest text costs more than spare room
_FEW_REPEATS = 200  # with fewer features, so many are new that a branch on it is predictable
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Occurrences(NamedTuple):
    """Features as they occur in a batch; text `i` owns `keys[bounds[i]:bounds[i + 1]]`."""

    bounds: Array
    keys: Array
    spans: Array  # the start and end of each occurrence in its text, where asked for


class Bags(NamedTuple):
    """Each text's features and their amounts. In what is learned, a key comes once in a text."""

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
        found = np.zeros_like(self.amounts)
        _find_amounts(self, other, _slots(other.bounds), found)
        return found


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
    return _tallied(found.bounds, found.keys, None, normalise)


def summed(bags: Bags) -> Bags:
    """Adds up the amounts of a key that comes more than once in a text."""
    return _tallied(*bags, normalise=False)


def scaled(bags: Bags, factors: Array, *, in_place: bool = False) -> Bags:
    """Multiplies each bag by its factor, in integers. A factor of 0 empties the bag."""
    fixed = np.rint(factors * ONE).astype(np.int64)
    if not fixed.all():
        sizes = bags.sizes()
        kept = np.repeat(fixed != 0, sizes)
        bounds = np.concatenate(([0], np.cumsum(sizes * (fixed != 0))))
        bags = Bags(bounds, bags.keys[kept], bags.amounts[kept])
    elif not in_place:
        bags = bags._replace(amounts=bags.amounts.copy())
    _scale(bags.bounds, bags.amounts, fixed)
    return bags


def _tallied(bounds: Array, keys: Array, amounts: Array | None, normalise: bool) -> Bags:
    bags = Bags(np.zeros(len(bounds), np.int64), np.empty_like(keys), np.empty(len(keys), np.int64))
    _tally(bounds, keys, amounts, normalise, _slots(bounds), bags)
    return Bags(bags.bounds, bags.keys[: bags.bounds[-1]], bags.amounts[: bags.bounds[-1]])


def _slots(bounds: Array) -> Array:
    """A hash table with room for the longest text.

    A slot holds a position in the batch plus one, so earlier texts' slots read as free.
    """
    return np.zeros(4 << max(longest(bounds), 256).bit_length(), np.uint32)


def longest(bounds: Array) -> int:
    """No text is longer than this."""
    total = int(bounds[-1])
    return total if total < _SMALL_BATCH else int((bounds[1:] - bounds[:-1]).max())


@inlined
def _slot_of(key: np.uint64, keys: Array, first: np.uint64, slots: Array) -> np.uint64:
    mask, step = np.uint64(len(slots) - 1), np.uint64(1)
    slot = home_slot(key, mask)
    while True:
        # In a long text, whether a key is new is unpredictable. So only a collision takes a branch.
        place = np.uint64(slots[slot])
        taken = np.uint64(np.int64(first - place) >> 32)  # all ones, or none
        if not (keys[max(place, step) - step] ^ key) & taken:
            return slot
        slot = (slot + step) & mask


@compiled
def _tally(
    bounds: Array, keys: Array, given: Array | None, normalise: bool, slots: Array, bags: Bags
) -> None:
    ends, distinct, amounts = bags
    step = np.uint64(1)
    used = np.uint64(0)
    for text in range(len(bounds) - 1):
        first, is_short = used, bounds[text + 1] - bounds[text] < _FEW_REPEATS
        for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            key, amount = keys[at], 1 if given is None else given[at]
            slot = home_slot(key, np.uint64(len(slots) - 1))
            if is_short and slots[slot] <= first:
                distinct[used], amounts[used], slots[slot] = key, amount, used + step
                used += step
                continue
            slot = _slot_of(key, distinct, first, slots)
            is_new = np.uint64(slots[slot] <= first)
            place = max(np.uint64(slots[slot]), (used + step) * is_new)
            distinct[used], amounts[used], slots[slot] = key, 0, place
            amounts[place - step] += amount
            used += is_new
        ends[text + 1] = used
        if normalise:
            _normalise(amounts[first:used])


@compiled
def _find_amounts(bags: Bags, other: Bags, slots: Array, found: Array) -> None:
    for text in range(len(bags.bounds) - 1):
        first = np.uint64(other.bounds[text])
        for at in range(other.bounds[text], other.bounds[text + 1]):
            slots[_slot_of(other.keys[at], other.keys, first, slots)] = at + 1
        for at in range(bags.bounds[text], bags.bounds[text + 1] if len(other.keys) else 0):
            place = slots[_slot_of(bags.keys[at], other.keys, first, slots)]
            found[at] = other.amounts[place - 1] if place > first else 0


@compiled
def _scale(bounds: Array, amounts: Array, factors: Array) -> None:
    for bag, factor in enumerate(factors):
        if factor != ONE:
            for at in range(np.uint64(bounds[bag]), np.uint64(bounds[bag + 1])):
                amounts[at] = (amounts[at] * factor + ONE // 2) >> 16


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
