"""Live accuracy: how much of its recent feedback a model already had right."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

WHOLE_MODEL = ""  # in place of a label
_HIT, _MISS = "1", "0"


class LiveAccuracy(NamedTuple):
    hits: str  # a character for each piece of feedback, oldest first

    @property
    def sample_size(self) -> int:
        return len(self.hits)

    @property
    def share(self) -> float | None:
        return self.hits.count(_HIT) / len(self.hits) if self.hits else None

    def trend(self, window: int) -> list[float]:
        """The share after each piece of feedback, over the `window` pieces up to it."""
        stretches = (self.hits[max(0, end - window) : end] for end in range(1, len(self.hits) + 1))
        return [round(LiveAccuracy(hits).share or 0, 4) for hits in stretches]


def new_hits(labels_and_guesses: Iterable[tuple[str, str]]) -> dict[str, str]:
    """What a write appends to the stored hits, by label."""
    hits = defaultdict[str, str](str)
    for label, guess in labels_and_guesses:
        for name in WHOLE_MODEL, label:
            hits[name] += _HIT if guess == label else _MISS
    return hits
