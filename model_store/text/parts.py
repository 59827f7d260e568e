"""A text is read as parts, each with a bag of features and a weight."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array
from bayesq.model_store.text.features import Bags, scaled, summed

Weights = Mapping[str, float]  # by the name of a part, or of its treatment for all that lack one


class Treatment(NamedTuple):
    """How a part is read. A change to any but `scoring` needs a new revision in recipe.py."""

    learning: float  # its weight in the counts
    scoring: float  # its weight in a score, unless tuning has found a better one
    tokens: int  # that are read; this bounds what one text can cost Redis to learn
    paired: int = 200  # words that give pairs; further in, pairs add more noise than evidence
    detailed: bool = False  # whether spelling and position count too, if it is short
    own_counts: bool = False


MAX_TOKENS = 5000
FIELD_PARTS = ("text", "field", "category")  # each is named with a colon and its field's name
TREATMENTS = {
    "body": Treatment(1, 1, MAX_TOKENS, detailed=True),
    "greeting": Treatment(1 / 32, 0.1, 50),
    "signature": Treatment(1 / 16, 0.1, 300, paired=0),
    "quote": Treatment(1 / 8, 0.15, 2000, paired=40),
    "text": Treatment(1 / 4, 0.3, 300, detailed=True),  # a field such as a subject
    "field": Treatment(1 / 4, 0.2, 300, own_counts=True),  # the same field once more
    "category": Treatment(1 / 4, 0.25, 20, own_counts=True),  # a field such as a channel
}


def treatment(name: str) -> Treatment:
    return TREATMENTS[name.partition(":")[0]]


def weight_of(name: str, weights: Weights) -> float:
    return weights.get(name, weights.get(name.partition(":")[0], treatment(name).scoring))


class Parts(NamedTuple):
    """Text `i` has the parts `bounds[i]:bounds[i + 1]`. The first is its body, even if empty."""

    bounds: Array
    bags: Bags  # one for each part
    roles: Array  # part `j` is named `names[roles[j]]`
    names: Sequence[str]

    def weighted(self, weights: Weights, *, in_place: bool = False) -> Bags:
        """What is scored: each text's parts side by side, so that a key may come more than once.

        `in_place` saves a copy, and leaves these parts unfit for any other use.
        """
        return self._by_text(self.scaled(weights, in_place=in_place))

    def scaled(self, weights: Weights, *, in_place: bool = False) -> Bags:
        """The same, with one bag for each part."""
        factors = [weight_of(name, weights) for name in self.names]
        if self._are_bodies and factors[0] == 1:
            return self.bags
        return scaled(self.bags, np.array(factors, np.float64)[self.roles], in_place=in_place)

    def alone(self, name: str) -> Bags:
        """Each text's part of this name at weight 1, or an empty bag."""
        return self.weighted({each: float(each == name) for each in self.names})

    def learned(self) -> Bags:
        """What learning adds, with each key once in a text."""
        bags = self.weighted({name: treatment(name).learning for name in self.names})
        return bags if self._are_bodies else summed(bags)

    @property
    def _are_bodies(self) -> bool:
        return len(self.roles) == len(self.bounds) - 1

    def _by_text(self, bags: Bags) -> Bags:
        return bags if self._are_bodies else bags._replace(bounds=bags.bounds[self.bounds])
