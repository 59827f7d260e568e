"""Fits the floor that a text must reach to be familiar, from held-out examples alone."""

from collections.abc import Sequence

import numpy as np

from bayesq.model_store.bayes import evidence
from bayesq.model_store.bayes.classifier import Verdicts
from bayesq.model_store.bayes.labels import Floor
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.metadata import DEFAULT_THRESHOLD

# The share of its right answers that a small model gives up. A larger model has seen more of
# what there is to say, so its share falls with the square root of its size.
_GIVEN_UP, _SMALL = 0.05, 100
# A floor is a share of its label's mean lead. Few examples keep that share near the usual one.
_USUAL_SHARE, _USUAL_WEIGHT, _HIGHEST_SHARE = 0.33, 200, 0.6
_FUNCTION_WORD_SHARE = 0.05  # of a label's examples, and at least two


def fit_floors(names: Sequence[str], columns: Array, verdicts: Verdicts) -> dict[str, Floor]:
    """`columns` are the examples' own labels. A label with nothing to go by gets no floor."""
    right = (verdicts.best == columns) & (verdicts.confidence >= DEFAULT_THRESHOLD)

    def by_label(values: Array) -> Array:
        return np.bincount(columns, values, len(names))

    # A copy of another example says nothing about how close new texts come.
    new = verdicts.evidence < evidence.ALL
    if not (right & new & np.isfinite(verdicts.lead)).any():
        return {}
    sizes = by_label(new)
    # The mean of all labels counts as one more example of each.
    means = (by_label(verdicts.lead * new) + verdicts.lead[new].mean()) / (sizes + 1)
    shares = (verdicts.lead / means[columns])[right & new]
    measured = np.quantile(shares, _GIVEN_UP * min(1, np.sqrt(_SMALL / len(columns))))
    share = np.average([measured, _USUAL_SHARE], weights=[len(shares), _USUAL_WEIGHT])
    leads = means * np.clip(share, 0, _HIGHEST_SHARE)
    by_function_words = by_label(right & (verdicts.evidence == evidence.FUNCTION_WORD))
    suffice = by_function_words >= np.maximum(_FUNCTION_WORD_SHARE * sizes, 2)
    return {
        name: Floor(round(float(leads[column]), 4), bool(suffice[column]))
        for column, name in enumerate(names)
        if sizes[column] > 1
    }
