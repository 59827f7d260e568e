"""Fits the weights of quotes, signatures and fields to held-out scores. The body's stays at 1."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from bayesq.model_store.bayes.methods import LEAST_SQUARES, MixtureClassifier
from bayesq.model_store.jit import Array
from bayesq.model_store.text.parts import treatment
from bayesq.model_store.tuning.fitting import RIVALS
from bayesq.model_store.tuning.slices import Slice

PARTS_SAMPLE = 4000  # examples
# A part that fewer examples have keeps its default: those few say little about real ones.
_FEWEST_EXAMPLES, _SMALLEST_SHARE = 10, 0.05
_MOST_PARTS, _HEAVIEST = 24, 4.0
_PENALTY = 20.0  # pulls towards the defaults


class PartSums(NamedTuple):
    """Of a slice, by the name of the part. Labels are the example's own, then its rivals."""

    examples: int
    sums: dict[str, Array]  # (examples, labels)
    squares: dict[str, Array]  # (examples,)


def part_sums(part: Slice) -> PartSums:
    assert isinstance(part.classifier, MixtureClassifier)
    sums, squares, kept = {}, {}, part.has_company
    for role in np.unique(part.parts.roles):
        name = part.parts.names[role]
        found = part.classifier.part_sums(part.parts.alone(name), part.columns, part.learned)
        sums[name], squares[name] = found[0][kept], found[1][kept]
    total = np.sum([treatment(name).scoring * each for name, each in sums.items()], axis=0)
    total[np.arange(len(total)), part.columns[kept]] = np.inf
    chosen = np.argsort(-total, axis=1, kind="stable")[:, : RIVALS + 1]
    sums = {name: np.take_along_axis(each, chosen, 1) for name, each in sums.items()}
    return PartSums(len(total), sums, squares)


def fit_part_weights(slices: Sequence[PartSums]) -> dict[str, float]:
    # The number of labels may have changed meanwhile.
    slices = [s for s in slices if s.sums["body"].shape[1] == slices[-1].sums["body"].shape[1]]
    having = Counter[str]()
    for each in slices:
        having.update({name: int((values > 0).sum()) for name, values in each.squares.items()})
    fewest = max(_FEWEST_EXAMPLES, _SMALLEST_SHARE * sum(each.examples for each in slices))
    common = [name for name, count in having.most_common(_MOST_PARTS) if count >= fewest]
    if not (tuned := [name for name in common if name != "body"]):
        return {}

    def stacked(pages: list[dict[str, Array]]) -> Array:
        columns = (
            np.concatenate([page.get(name, 0 * page["body"]) for page in pages])
            for name in ["body", *tuned]
        )
        return np.stack(list(columns), axis=-1).astype(np.float64)

    sums, squares = stacked([s.sums for s in slices]), stacked([s.squares for s in slices])
    defaults = np.array([treatment(name).scoring for name in tuned])
    bounds = [(0.05, 20), *[(0, _HEAVIEST)] * len(tuned)]
    best = scipy.optimize.minimize(
        _loss, [1, *defaults], (sums, squares, defaults), jac=True, bounds=bounds
    ).x
    return dict(zip(tuned, best[1:].round(3).tolist(), strict=True))


def _loss(trial: Array, sums: Array, squares: Array, defaults: Array) -> tuple[float, Array]:
    """Log loss and its gradient. A trial is the scale of the scores, then the weights.

    `sums` is of shape (examples, labels, parts), and `squares` of shape (examples, parts).
    """
    scale, weights = trial[0], np.array([1, *trial[1:]])
    lengths = np.sqrt(squares @ weights**2 + LEAST_SQUARES)[:, None]
    scores = sums @ weights / lengths
    logs = scipy.special.log_softmax(scale * scores, axis=1)
    errors = np.exp(logs)
    errors[:, 0] -= 1
    along = (errors * scores).sum(1)
    by_weight = np.einsum("el,elp->p", errors / lengths, sums)
    by_weight -= along @ (squares / lengths**2) * weights
    gap = trial[1:] - defaults
    gradient = np.array([along.sum(), *(scale * by_weight[1:] + _PENALTY * gap)])
    return float(_PENALTY / 2 * gap @ gap - logs[:, 0].sum()), gradient
