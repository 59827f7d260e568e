"""Scores bags of features against a table of counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesq.model_store.bayes import kernels, weights
from bayesq.model_store.bayes.kernels import Sums
from bayesq.model_store.bayes.table import Table
from bayesq.model_store.bayes.weights import ADD_ONE, SMOOTHED, VOTE, Formula, Own
from bayesq.model_store.jit import Array
from bayesq.model_store.recipe import Preset
from bayesq.model_store.records import Label, Prior
from bayesq.model_store.text.features import ONE, Bags

_METHODS = {"default": SMOOTHED, "classic": ADD_ONE, "vote": VOTE}
# Label sizes are rounded to these steps, so that stored weights outlive most feedback.
_STEPS_PER_OCTAVE = 16
_LAST_STAMP = 0xFFFF


class Scores(NamedTuple):
    """A row for each text, a column for each of the classifier's `names`."""

    values: Array
    evidence: Array


class Verdicts(NamedTuple):
    best: Array  # a column, or -1 where there is no guess
    confidence: Array
    grounded: Array  # whether a known word took part in a choice between labels


class Classifier:
    def __init__(self, preset: Preset, expected_cells: int = 0) -> None:
        self.method = _METHODS[preset]
        # Unnormalised scores run into the thousands, where single precision is too coarse.
        self.table = Table(np.float32 if self.method == SMOOTHED else np.float64, expected_cells)
        self._stamp = 0
        self._signature: object = None
        self.configure([], None, "documents")

    def configure(
        self, labels: Sequence[Label], mixture: Sequence[float] | None, prior: Prior
    ) -> None:
        """Takes in the label totals and settings that go with the table's counts."""
        self.table.widen(max(len(labels), 1))
        # Columns go by name, so that ties and rounding do not depend on the order of learning.
        live = sorted((label.name, index) for index, label in enumerate(labels) if label.examples)
        self.names = [name for name, _ in live]
        self.guesses = np.array([*self.names, ""], object)  # column -1 is no guess
        self.columns = {name: column for column, name in enumerate(self.names)}
        self.indices = np.array([index for _, index in live], np.int64)
        self._masses = np.array([max(labels[index].mass, 1) for _, index in live], np.float64)
        self.examples = np.array([labels[index].examples for _, index in live], np.float64)
        self._prior = prior
        self._smallness = -np.log(self.examples / self.examples.mean() if live else self.examples)
        scales = np.ones(self.table.width)
        if self.method == SMOOTHED and live:
            steps = np.rint(_STEPS_PER_OCTAVE * np.log2([*self._masses, self._masses.mean()]))
            exponents = weights.BALANCE * (steps[-1] - steps[:-1]) / _STEPS_PER_OCTAVE
            scales[self.indices] = np.exp2(exponents) / ONE
        self._formula = Formula(
            self.method,
            self.indices,
            scales,
            float(np.log(max(len(live), 2))),
            np.reshape(mixture, weights.MIXTURE_SHAPE) if mixture else weights.untuned_mixture(),
        )
        signature = scales.tobytes(), len(live), self._formula.mixture.tobytes()
        if signature != self._signature:
            self._signature, self._stamp = signature, self._stamp % _LAST_STAMP + 1
            if self._stamp == 1:  # it may have come round
                self.table.arrays.rows["stamp"] = 0

    def score(self, bags: Bags) -> Scores:
        sums = self._sums(bags)
        values = self._evidence(sums, self._masses)
        values += self._log_prior(self._formula, 0, 0)
        return Scores(values, sums.evidence)

    def score_held_out(
        self, bags: Bags, columns: Array, own: Bags | None = None, mixture: Array | None = None
    ) -> Scores:
        """Scores each text as if `own`, by default the text itself, were not under its column."""
        formula = self._formula if mixture is None else self._formula._replace(mixture=mixture)
        sums = self._held_out_sums(bags, formula, self._own(bags, columns, own))
        mine = np.arange(len(self.names)) == columns[:, None]
        mass = mine * (own or bags).masses()[:, None]
        values = self._evidence(sums, self._masses - mass) + self._log_prior(formula, mine, mass)
        return Scores(values, sums.evidence)

    def score_features(self, bag: Bags) -> Array:
        """What each feature of one text adds to its score under each label."""
        sums = self._sums(bag._replace(bounds=np.arange(len(bag.keys) + 1)))
        sums.squares[:] = sums.squares.sum()
        return self._evidence(sums, self._masses)

    def mixture_terms(self, bags: Bags, columns: Array, rivals: int) -> Array:
        """Held-out scores split by term: under each text's own label, then its closest rivals."""
        own = self._own(bags, columns, None)
        sums = self._held_out_sums(
            bags, self._formula._replace(mixture=weights.untuned_mixture()), own
        )
        texts = np.arange(len(columns))
        values = sums.weights
        values[texts, columns] = np.inf
        chosen = np.argsort(-values, axis=1, kind="stable")[:, : rivals + 1]
        places = np.full((len(columns), self.table.width), -1, np.int64)
        places[texts[:, None], self.indices[chosen]] = np.arange(chosen.shape[1])
        terms = np.zeros((*chosen.shape, *weights.MIXTURE_SHAPE), np.float32)
        kernels.add_up_terms(
            bags, self.table.arrays, self._formula, own, np.empty(self.table.width), places, terms
        )
        terms *= _inverse_length(sums).reshape(-1, 1, 1, 1, 1)
        terms[:, :, *weights.HEAD_START] = self._smallness[chosen]
        return terms.reshape(*chosen.shape, -1)

    def probabilities(self, values: Array) -> Array:
        if not self.names:
            return values
        shares = self._shares(values, values.max(1))
        probabilities: Array = shares / shares.sum(1)[:, None]
        return probabilities

    def judge(self, scores: Scores) -> Verdicts:
        values, evidence = scores
        if len(self.names) < 2:
            nothing = np.zeros(len(evidence))
            return Verdicts(np.full(len(evidence), len(self.names) - 1), nothing, nothing > 0)
        best, guessed = values.argmax(1), evidence > kernels.NOTHING_KNOWN
        places = np.arange(len(best)) * values.shape[1] + best
        shares = self._shares(values, values.take(places))
        confidence = (shares.take(places) / shares.sum(1)).astype(np.float64)
        return Verdicts(
            np.where(guessed, best, -1), confidence * guessed, evidence == kernels.WORD_KNOWN
        )

    def _shares(self, values: Array, highest: Array) -> Array:
        """In proportion to the probabilities."""
        if self.method == VOTE:
            return values + 1e-30
        shares: Array = values - highest[:, None]
        np.exp(shares, out=shares)
        return shares

    def _sums(self, bags: Bags) -> Sums:
        scratch, sums = kernels.buffers(bags, self.table, len(self.names))
        kernels.add_up(bags, self.table.arrays, self._formula, self._stamp, scratch, sums)
        return sums

    def _held_out_sums(self, bags: Bags, formula: Formula, own: Own) -> Sums:
        scratch, sums = kernels.buffers(bags, self.table, len(self.names))
        kernels.add_up_held_out(bags, self.table.arrays, formula, own, scratch, sums)
        return sums

    def _own(self, bags: Bags, columns: Array, own: Bags | None) -> Own:
        indices = self.indices[columns]
        scales = self._formula.scales[indices]
        if self.method == SMOOTHED:
            left = np.maximum(self._masses[columns] - (own or bags).masses(), 1)
            scales = scales * (self._masses[columns] / left) ** weights.BALANCE
        return Own(indices, scales, bags.amounts_in(own) if own else bags.amounts)

    def _evidence(self, sums: Sums, masses: Array) -> Array:
        values = sums.weights
        if self.method == SMOOTHED:
            values *= _inverse_length(sums)[:, None]
        elif self.method == ADD_ONE:
            values -= sums.known[:, None] * np.log(np.maximum(masses + self.table.vocabulary, 1))
        return values

    def _log_prior(
        self, formula: Formula, less_examples: Array | int, less_mass: Array | int
    ) -> Array | float:
        if self.method == VOTE:
            return 0.0
        if self.method == SMOOTHED:
            head_starts: Array = formula.mixture[weights.HEAD_START] * self._smallness
            return head_starts.astype(np.float32)
        by_words = self._prior == "words"
        sizes = self._masses - less_mass if by_words else self.examples - less_examples
        logs: Array = np.log(np.maximum(sizes, 1e-300))
        return logs


def _inverse_length(sums: Sums) -> Array:
    # The floor keeps a text of nothing but evenly spread features from being magnified.
    return (1 / np.sqrt(np.maximum(sums.squares, 0.05 * ONE * ONE))).astype(np.float32)
