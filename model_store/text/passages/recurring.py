"""Finds the runs of words that many texts have in common."""

from collections.abc import Iterator

import numpy as np

from bayesq.model_store.jit import Array
from bayesq.model_store.text.passages import MOST_WORDS, Passage
from bayesq.model_store.text.passages.matching import NO_PASSAGE, passage_of
from bayesq.model_store.text.passages.words import Words

_SHORTEST_RUN = 4  # unless it opens a line, or is a form's key
_LONG_RUN = 8  # fewer words within a line are an ordinary turn of speech
_AGREEMENT = 0.9  # of a run's occurrences, that must go on alike for it to grow
_TOGETHER = 0.8  # of two runs' texts, that have both if they are pieces of one template
_MOST_SEEDS, _MOST_RUNS = 500, 100


class Runs:
    """Grows the most frequent short runs at both ends.

    `owners` says which of `passages` each word belongs to. Both take in what is found.
    """

    def __init__(self, words: Words, passages: list[Passage], owners: Array, fewest: int) -> None:
        self.passages, self.owners = list(passages), owners.copy()
        self._words, self._texts, self._fewest = words, words.texts, fewest
        self._most = len(passages) + _MOST_RUNS
        short = []
        for seed in _SHORTEST_RUN, 1:
            for starts, size in self._grow(seed, words.are_keys if seed == 1 else None):
                if self._stands_out(starts, size):
                    self._take(starts, size)
                else:
                    short.append((starts, size))
        self._take_templates(short)
        if self.passages:
            self._take_templates([*self._grow(2, words.open_lines)], alone=False)

    def texts_with(self, passage: int) -> Array:
        return np.unique(self._texts[self.owners == passage])

    def _grow(self, size: int, may_start: Array | None) -> Iterator[tuple[Array, int]]:
        """The starts and the size of each run. A seed within an earlier one is passed over."""
        is_used = self.owners != NO_PASSAGE
        for starts in self._seeds(size, may_start):
            starts = starts[~is_used[starts] & ~is_used[starts + size - 1]]
            starts = starts[np.unique(self._texts[starts], return_index=True)[1]]  # one a text
            if len(starts) >= self._fewest:
                starts, length = self._grown(starts, size)
                is_used[starts[:, None] + np.arange(length)] = True
                yield starts, length

    def _seeds(self, size: int, may_start: Array | None) -> Iterator[Array]:
        """The places of each frequent run of that size, the most frequent first."""
        texts = self._texts
        places = np.flatnonzero(texts[: len(texts) + 1 - size] == texts[size - 1 :])
        places = places if may_start is None else places[may_start[places]]
        keys = np.zeros(len(places), np.uint64)
        for offset in range(size):
            keys = keys * np.uint64(1_000_003) + self._words.hashes[places + offset]
        order = keys.argsort()
        _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        frequent = np.flatnonzero(counts >= self._fewest)
        for seed in frequent[np.argsort(-counts[frequent], kind="stable")][:_MOST_SEEDS]:
            yield np.sort(places[order[firsts[seed] : firsts[seed] + counts[seed]]])

    def _grown(self, starts: Array, size: int) -> tuple[Array, int]:
        for leftwards in True, False:
            while size < MOST_WORDS:
                wanted = starts - 1 if leftwards else starts + size
                places = wanted.clip(0, len(self._texts) - 1)
                agree = (places == wanted) & (self._texts[places] == self._texts[starts])
                hashes = self._words.hashes[places]
                # A value that most of them have is also the one in the middle.
                agree &= hashes == np.sort(hashes)[len(hashes) // 2]
                agree &= self.owners[places] == NO_PASSAGE
                if agree.mean() < _AGREEMENT:
                    break
                starts, size = starts[agree] - leftwards, size + 1
        return starts, size

    def _stands_out(self, starts: Array, size: int) -> bool:
        words, own = self._words, slice(starts[0], starts[0] + size)
        after = starts + size
        ends_line = (after == len(self._texts)) | words.open_lines.take(after, mode="clip")
        is_line = size >= _SHORTEST_RUN and ends_line.all()
        is_long = size - words.are_units[own].sum() / 2 >= _LONG_RUN
        return bool(
            is_long or (words.open_lines[starts].all() and (is_line or words.are_keys[own].any()))
        )

    def _take_templates(self, runs: list[tuple[Array, int]], *, alone: bool = True) -> None:
        """Takes the short runs that go with a passage or, if `alone`, with each other."""
        own = [set(self._texts[starts].tolist()) for starts, _ in runs]
        taken = [set(self.texts_with(at).tolist()) for at in np.unique(self.owners) if at >= 0]
        for (starts, size), texts in zip(runs, own, strict=True):
            for other in taken + own * alone:
                is_near = _TOGETHER <= len(texts) / len(other) <= 1 / _TOGETHER
                if (
                    is_near
                    and other is not texts
                    and len(texts & other) >= _TOGETHER * len(texts | other)
                ):
                    self._take(starts, size)
                    break

    def _take(self, starts: Array, size: int) -> None:
        places = starts[:, None] + np.arange(size)
        places = places[(self.owners[places] == NO_PASSAGE).all(1)]
        if len(places) >= self._fewest and len(self.passages) < self._most:
            is_weak = size < _SHORTEST_RUN and not self._words.are_keys[places[0]].any()
            self.owners[places] = len(self.passages)
            self.passages.append(passage_of(self._words.hashes[places[0]], opens_line=is_weak))
