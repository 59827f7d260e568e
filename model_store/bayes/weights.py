"""From one feature's counts to its weight under each label."""

from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.bayes.table import label_at
from bayesq.model_store.jit import Array, inlined
from bayesq.model_store.text import features
from bayesq.model_store.text.families import FAMILIES, LENGTH, PUNCTUATION

MIXTURE, ADD_ONE, VOTE = range(3)

# The default weight is a mixture over three smoothings and three powers of purity.
SMOOTHINGS = (0.01, 0.1, 1.0)
_CURVE_SIZES = (0.5, 1.0, 2.0)  # bring the three to one size, so that one penalty suits all
MIXTURE_SHAPE = (FAMILIES, 3, len(SMOOTHINGS))
# No feature is of family 0, so its first factor is free for the head start that a small label
# gets: it has seen few words, and would lose to a large one on coverage alone.
HEAD_START = (0, 0, 0)
UNSEEN_PURITY = 0.5  # unseen features lengthen a query, which lowers its confidence


class Formula(NamedTuple):
    """All that a weight depends on, beside its feature's counts."""

    weighting: int
    indices: Array  # of the labels that have examples, in the order of their names
    scales: Array  # multiplies each label's counts
    log_labels: float
    mixture: Array
    function_words: Array  # sorted keys


class HeldOut(NamedTuple):
    """What to take out of the counts for each text, to score it as if it were not learned."""

    labels: Array
    scales: Array  # the label's scale without the text
    amounts: Array  # one for each feature of the batch


def untuned_mixture() -> Array:
    mixture = np.zeros(MIXTURE_SHAPE)
    mixture[1:, 1, 1] = 1.5
    mixture[HEAD_START] = 0.3
    mixture[[LENGTH, PUNCTUATION], 1, 1] = 0.75
    return mixture


@inlined
def scale_row(
    row: Any,
    labels: Array,
    counts: Array,
    formula: Formula,
    own: tuple[int, float, int],
    scaled: Array,
) -> tuple[float, float]:
    """Writes the row's scaled counts. Returns their sum and purity: 1 less their entropy."""
    own_label, own_scale, own_amount = own
    total = entropy = 0.0
    for offset in range(row["size"]):
        label, count = label_at(row, labels, offset), counts[row["start"] + offset]
        if np.int64(label) == own_label:
            value = max(count - own_amount, 0) * own_scale
        else:
            value = count * formula.scales[label]
        scaled[offset] = value
        if value > 0:
            total += value
            entropy -= value * np.log(value)
    if total == 0:
        return 0.0, UNSEEN_PURITY
    return total, max(1 - (np.log(total) + entropy / total) / formula.log_labels, 0.0)


@inlined
def gates(purity: float) -> tuple[float, float, float]:
    return 0.5, np.sqrt(purity), purity * purity


@inlined
def curve(which: int, count: float) -> float:
    return float(_CURVE_SIZES[which] * np.log(1 + count / SMOOTHINGS[which]))


@inlined
def weigh_row(
    row: Any, scaled: Array, total: float, purity: float, formula: Formula, weights: Array
) -> None:
    mixture = formula.mixture[features.family_of(row["key"])]
    a, b, c = gates(purity)
    factors = (
        a * mixture[0, 0] + b * mixture[1, 0] + c * mixture[2, 0],
        a * mixture[0, 1] + b * mixture[1, 1] + c * mixture[2, 1],
        a * mixture[0, 2] + b * mixture[1, 2] + c * mixture[2, 2],
    )
    for offset in range(row["size"]):
        count, weight = scaled[offset], 0.0
        if count and formula.weighting == ADD_ONE:
            weight = np.log1p(count)
        elif count and formula.weighting == VOTE:
            weight = count / total
        elif count:
            for which, factor in enumerate(factors):
                if factor:
                    weight += factor * curve(which, count)
        weights[offset] = weight
