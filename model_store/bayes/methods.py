"""The scoring method of each preset.

In the formulas, `x` is a feature's amount in the text and `n` its count under the label.
"""

from collections.abc import Container, Sequence

import numpy as np

from bayesq.model_store.bayes import kernels, weights
from bayesq.model_store.bayes.classifier import Classifier
from bayesq.model_store.bayes.kernels import Sums
from bayesq.model_store.bayes.labels import Label, Prior
from bayesq.model_store.bayes.weights import Formula
from bayesq.model_store.jit import Array
from bayesq.model_store.text.features import ONE, Bags
from bayesq.model_store.text.recipe import Preset

LEAST_SQUARES = 0.05  # keeps a text of nothing but evenly spread features from being magnified
_BALANCE = 0.8  # how far labels of different sizes are scaled towards the mean size
# Label sizes are rounded to steps of 4%, so that most feedback leaves cached weights valid.
_STEPS_PER_OCTAVE = 16
_LEAST_CONTENT = 0.03  # about one word of a short text


class MixtureClassifier(Classifier):
    """A tuned mixture of smoothings, which trusts a feature more the fewer labels it occurs under.

    score = sum(x * w) / sqrt(sum(x^2 * purity)) + head_start * log(mean examples / examples)
    w     = sum(factor * gate(purity) * log(1 + scale * n / smoothing)), over gates and smoothings
    """

    weighting = weights.MIXTURE
    precision = np.float32  # enough here, since these scores are normalised and so stay small

    def configure(
        self,
        labels: Sequence[Label],
        mixture: Sequence[float] | None,
        prior: Prior,
        retired: Container[str] = (),
    ) -> None:
        super().configure(labels, mixture, prior, retired)
        sizes = self.examples
        self._smallness = -np.log(sizes / sizes.mean() if len(sizes) else sizes)

    def mixture_terms(
        self, bags: Bags, columns: Array, rivals: int, own: Bags | None = None
    ) -> Array:
        """Held-out scores split by factor, in shape (texts, 1 + rivals, factors).

        Each text's own label comes first, then the labels that it is most like.
        """
        held_out = self._held_out(bags, columns, own)
        untuned = self._formula._replace(mixture=weights.untuned_mixture())
        sums = self._held_out_sums(bags, untuned, held_out)
        texts = np.arange(len(columns))
        values = sums.weights
        values[texts, columns] = np.inf
        chosen = np.argsort(-values, axis=1, kind="stable")[:, : rivals + 1]
        places = np.full((len(columns), self.table.width), -1, np.int64)
        places[texts[:, None], self.indices[chosen]] = np.arange(chosen.shape[1])
        terms = np.zeros((*chosen.shape, *weights.MIXTURE_SHAPE), np.float32)
        scratch = np.empty(self.table.width)
        kernels.add_up_terms(
            bags, self.table.arrays, self._formula, held_out, scratch, places, terms
        )
        terms *= _inverse_length(sums).reshape(-1, 1, 1, 1, 1)
        terms[:, :, *weights.HEAD_START] = self._smallness[chosen]
        return terms.reshape(*chosen.shape, -1)

    def part_sums(self, part: Bags, columns: Array, own: Bags) -> tuple[Array, Array]:
        """What one part of held-out texts adds to each of the formula's two sums."""
        sums = self._held_out_sums(part, self._formula, self._held_out(part, columns, own))
        return sums.weights / ONE, sums.squares / ONE**2

    def _likelihood(self, sums: Sums, masses: Array) -> Array:
        values = sums.weights
        values *= _inverse_length(sums)[:, None]
        return values

    def _log_prior(self, formula: Formula, examples: Array, masses: Array) -> Array:
        head_starts: Array = formula.mixture[weights.HEAD_START] * self._smallness
        return head_starts.astype(np.float32)

    def _substance(self, sums: Sums) -> Array:
        """Undoes the division by length, and weighs by the part that is known content words."""
        substance: Array = _length(sums) / ONE * np.sqrt(sums.content / ONE**2 + _LEAST_CONTENT)
        return substance

    def _label_scales(self) -> Array:
        steps = np.rint(_STEPS_PER_OCTAVE * np.log2([*self._masses, self._masses.mean()]))
        scales: Array = np.exp2(_BALANCE * (steps[-1] - steps[:-1]) / _STEPS_PER_OCTAVE) / ONE
        return scales

    def _held_out_scales(self, columns: Array, own: Bags) -> Array:
        masses = self._masses[columns]
        shrinkage = masses / np.maximum(masses - own.masses(), 1)
        scales: Array = super()._held_out_scales(columns, own) * shrinkage**_BALANCE
        return scales


class MultinomialClassifier(Classifier):
    """Textbook multinomial Naive Bayes, with add-one smoothing.

    score = sum(x * log((n + 1) / (mass + vocabulary))) + log(size), over the known features
    """

    weighting = weights.ADD_ONE

    def _likelihood(self, sums: Sums, masses: Array) -> Array:
        values = sums.weights
        values -= sums.known[:, None] * np.log(np.maximum(masses + self.table.vocabulary, 1))
        return values

    def _log_prior(self, formula: Formula, examples: Array, masses: Array) -> Array:
        logs: Array = np.log(np.maximum(masses if self._prior == "words" else examples, 1e-300))
        return logs


class VoteClassifier(Classifier):
    """Each word has one vote, which it splits among the labels that it has occurred under.

    score = sum(x * n / the sum of n over all labels)
    """

    weighting = weights.VOTE

    def _likelihood(self, sums: Sums, masses: Array) -> Array:
        return sums.weights

    def _log_prior(self, formula: Formula, examples: Array, masses: Array) -> float:
        return 0.0

    def _shares(self, values: Array, highest: Array) -> Array:
        return values + 1e-30  # so that a text with no votes does not divide by zero


CLASSIFIERS: dict[Preset, type[Classifier]] = {
    "default": MixtureClassifier,
    "classic": MultinomialClassifier,
    "vote": VoteClassifier,
}


def _length(sums: Sums) -> Array:
    return np.sqrt(np.maximum(sums.squares, LEAST_SQUARES * ONE * ONE))


def _inverse_length(sums: Sums) -> Array:
    return (1 / _length(sums)).astype(np.float32)
