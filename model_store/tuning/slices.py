"""Goes through stored examples a few at a time, so that the model is free in between."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from bayesq.model_store.bayes.classifier import Classifier
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.examples import Example, texts_and_fields
from bayesq.model_store.storage.replica import Borrow
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.features import Bags
from bayesq.model_store.text.parts import Parts, Weights

T = TypeVar("T")

# A slice keeps the model from other threads for a few milliseconds.
_CHARACTERS, _EXAMPLES, _SCORES = 20_000, 64, 100_000


class Slice(NamedTuple):
    examples: dict[str, Example]
    classifier: Classifier
    parts: Parts  # as they are scored
    learned: Bags  # what they added to the counts
    columns: Array  # of their own labels
    default_weights: Weights

    def bags(self, fitted: Weights) -> Bags:
        return self.parts.weighted({**self.default_weights, **fitted})

    @property
    def has_company(self) -> Array:
        """A label's only example cannot be got right without itself, so it teaches nothing."""
        found: Array = self.classifier.examples[self.columns] > 1
        return found


def in_slices(
    store: Store, borrow: Borrow, ids: list[str], work: Callable[[Slice], T]
) -> Iterator[T]:
    """Gives the work's result for each slice of the examples."""
    with borrow() as replica:
        state, learning, scoring = (
            replica.metadata.state,
            replica.analyzer,
            replica.scoring_analyzer,
        )

    def analyze(examples: dict[str, Example]) -> tuple[Parts, Bags]:
        given = texts_and_fields(examples.values())
        parts = scoring.parts(*given)
        return parts, parts.learned() if scoring is learning else learning.bags(*given)

    most = max(1, min(_EXAMPLES, _SCORES // max(len(state.generation.labels), 1)))
    done, size = 0, 8
    while done < len(ids):
        found = store.examples(state, ids[done : done + size])
        done += size
        characters = sum((len(example.text) for example in found.values()), 1)
        size = max(1, min(most, _CHARACTERS * len(found) // characters))
        analyzed = analyze(found)
        with borrow() as replica:
            columns = replica.classifier.columns
            examples = {id: each for id, each in found.items() if each.label in columns}
            if not examples:
                continue
            if len(examples) < len(found):  # a label is retired, or has come or gone meanwhile
                analyzed = analyze(examples)
            own = np.array([columns[example.label] for example in examples.values()])
            result = work(
                Slice(examples, replica.classifier, *analyzed, own, replica.default_weights)
            )
        yield result
