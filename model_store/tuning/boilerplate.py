"""Tells boilerplate from signal.

A passage says nothing if it recurs in texts whose other words point to many different labels. An
alert's template has hardly any other words, and an outage's tickets all point the same way.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayesq.model_store.bayes.unsure import SURE, UnsureRules
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.metadata import DEFAULT_THRESHOLD, ModelMetadata, Tuning
from bayesq.model_store.storage.replica import Borrow
from bayesq.model_store.text.passages import Passage
from bayesq.model_store.text.passages.matching import NO_PASSAGE, Matcher
from bayesq.model_store.text.passages.recurring import length_in_words, recurring
from bayesq.model_store.text.passages.words import Words, words_of
from bayesq.model_store.text.reading import read

_FEWEST_VOTES = 12
_FEWEST_OTHER_WORDS = 3
_ENOUGH_LABELS = 5
_SLICE = 50  # texts for which the model is kept from other threads


class Sample(NamedTuple):
    texts: list[str]
    labels: Sequence[str] | None = None  # of examples; traffic is given the model's own answers


def find_boilerplate(borrow: Borrow, sample: Sample) -> Iterator[Passage]:
    """The passages of the model that the sample has too, then new ones."""
    with borrow() as replica:
        metadata = replica.metadata
    known = Matcher(metadata.options.boilerplate)
    words = words_of(read(sample.texts).characters, len(sample.texts))
    owners = known.match(words)
    is_taken = owners != NO_PASSAGE
    yield from (known.passages[at] for at in np.unique(owners[is_taken]))
    if not (found := list(recurring(words, is_taken, _FEWEST_VOTES))):
        return
    ignored = [replace(p, vetoed=False) for p in known.passages] + [p for p, _ in found]
    labels = sample.labels or _answers(borrow, sample.texts, ignored)
    rests = _rests(words, is_taken)

    def votes(texts: Iterable[int]) -> Counter[str]:
        """One for each different rest. "" stands for an unsure one."""
        return Counter({rests[at]: labels[at] for at in texts if rests[at]}.values())

    enough = min(_ENOUGH_LABELS, 0.6 * _variety(votes(range(len(rests)))))
    for passage, texts in found:
        if _is_scattered(metadata, cast := votes(texts)) and _variety(cast) >= enough:
            yield passage


def _answers(borrow: Borrow, texts: list[str], ignored: list[Passage]) -> list[str]:
    with borrow() as replica:
        analyzer, weights = replica.analyzer.ignoring(ignored), replica.part_weights
    answers: list[str] = []
    for start in range(0, len(texts), _SLICE):
        bags = analyzer.bags(texts[start : start + _SLICE], None, weights)
        with borrow() as replica:
            classifier, tuning = replica.classifier, replica.metadata.options.tuning
            # A strict threshold of the user's would leave too few votes.
            rules = UnsureRules(
                classifier.names, DEFAULT_THRESHOLD, tuning.floors if tuning else {}
            )
            verdicts = classifier.judge(classifier.score(bags))
            is_sure = rules.reasons(verdicts) == SURE
            answers += classifier.guesses[np.where(is_sure, verdicts.best, -1)].tolist()
    return answers


def _rests(words: Words, is_taken: Array) -> list[int]:
    """A hash of what each text has beside its passages, or 0 if that is too little to go by."""

    def by_text(values: Array) -> Array:
        return np.diff(np.insert(np.cumsum(values * ~is_taken), 0, 0)[words.bounds])

    is_enough = by_text(length_in_words(words.are_units)) >= _FEWEST_OTHER_WORDS
    rests: list[int] = (by_text(words.hashes) * is_enough).tolist()
    return rests


def _is_scattered(metadata: ModelMetadata, votes: Counter[str]) -> bool:
    """Whether the model is about as sure of the rests as of any text, and no label dominates."""
    sure = [count for label, count in votes.items() if label]
    usual = (metadata.options.tuning or Tuning(0, 0)).at(DEFAULT_THRESHOLD)
    if sum(sure) < max(_FEWEST_VOTES, 0.5 * (usual.answered if usual else 1) * votes.total()):
        return False
    largest = max(metadata.state.generation.sizes().values(), default=0)
    return max(sure) / sum(sure) <= (1 + largest / max(metadata.state.examples, 1)) / 2


def _variety(votes: Counter[str]) -> float:
    """The number of equally frequent labels among which two votes would agree as often."""
    sure = [count for label, count in votes.items() if label]
    return sum(sure) ** 2 / max(sum(count * count for count in sure), 1)
