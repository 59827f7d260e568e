"""Sizes writes so that none holds Redis, or keeps other models from the learner, for long."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate, islice
from typing import TypeVar

T = TypeVar("T")
_TARGET_CELLS = 7000  # about 20 ms of Redis's time
_TARGET_SECONDS = 0.015  # of counting; analyzers differ fifty times in speed
_MOST_EXAMPLES, _MOST_CHARACTERS, _FEWEST_CHARACTERS = 1000, 300_000, 20_000


class WriteSizer:
    """Finds out from each write how many examples and characters the next may have."""

    def __init__(self, examples: int = 32, target_cells: int = _TARGET_CELLS) -> None:
        self.examples, self._target_cells = examples, target_cells
        self._characters = 2 * _FEWEST_CHARACTERS

    def fit(self, lengths: Iterable[int], attempt: Callable[[int], tuple[T, int]]) -> tuple[T, int]:
        """Calls `attempt(examples) -> (write, cells)` until it is small enough.

        `lengths` are those of the next texts. Returns the write and its number of examples.
        """
        totals = [0, *accumulate(islice(lengths, self.examples))]
        available = min(len(totals) - 1, max(1, bisect_right(totals, self._characters) - 1))
        while True:
            size, started = min(self.examples, available), time.thread_time()
            write, cells = attempt(size)
            self._adjust(size, cells, totals[size], time.thread_time() - started)
            if size <= 1 or cells <= 1.5 * self._target_cells:
                return write, size

    def _adjust(self, examples: int, cells: int, characters: int, seconds: float) -> None:
        """A write that was well under a limit says nothing about it."""
        if examples == self.examples or cells > self._target_cells:
            fitting = examples * self._target_cells // max(cells, 1)
            self.examples = max(1, min(fitting, 2 * examples, _MOST_EXAMPLES))
        if 2 * characters > self._characters:
            fitting = int(characters * _TARGET_SECONDS / max(seconds, 1e-6))
            self._characters = max(_FEWEST_CHARACTERS, min(fitting, _MOST_CHARACTERS))
