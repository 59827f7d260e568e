"""Sizes writes so that none holds Redis for long."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
TARGET_CELLS = 7000


class WriteSizer:
    """Finds out how many examples make about `TARGET_CELLS` cells."""

    def __init__(self, examples: int = 32) -> None:
        self.examples = examples

    def fit(self, available: int, attempt: Callable[[int], tuple[T, int]]) -> tuple[T, int]:
        """Calls `attempt(examples) -> (write, cells)` until it is small enough.

        Returns that write and its number of examples.
        """
        while True:
            size = min(self.examples, available)
            write, cells = attempt(size)
            if size == self.examples or cells > TARGET_CELLS:
                self.examples = max(1, min(size * TARGET_CELLS // max(cells, 1), 2 * size, 1000))
            if size <= 1 or cells <= 1.5 * TARGET_CELLS:
                return write, size
