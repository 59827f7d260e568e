"""What the scoring methods of `methods.py` share: summing weights, and picking an answer."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayesq.model_store.bayes import evidence, kernels, weights
from bayesq.model_store.bayes.kernels import Sums
from bayesq.model_store.bayes.labels import Label, Prior
from bayesq.model_store.bayes.table import CountTable
from bayesq.model_store.bayes.weights import Formula, HeldOut
from bayesq.model_store.jit import Array
from bayesq.model_store.text.features import Bags
from bayesq.model_store.text.parts import Parts, Weights

_LAST_STAMP = 0xFFFF
_LEAST_PARTS = 0.25  # keeps a text with no body from being magnified without bound
_NO_KEYS = np.empty(0, np.uint64)


class Scores(NamedTuple):
    values: Array  # (texts, labels), in the order of the classifier's `names`
    evidence: Array  # (texts,): how much of each the model knows, as in `evidence.py`
    substance: Array | None = None  # (texts,): turns values into what compares between texts

    def make_certain(self, text: int, column: int) -> None:
        """Puts a label so far ahead that its confidence rounds to 1."""
        self.values[text, column] = self.values[text].max() + 30
        self.evidence[text] = evidence.ALL

    def averaged_over(self, parts: Parts, fitted: Weights) -> "Scores":
        """Makes a lead the mean of its parts' and not their sum, so that one floor suits any parts.

        A part with no fitted weight is rare among the examples, and so does not water it down.
        """
        if not fitted or self.substance is None or len(parts.roles) == len(self.substance):
            return self
        by_role = np.array([fitted.get(name, float(name == "body")) for name in parts.names])
        each, starts = by_role[parts.roles] * (parts.bags.sizes() > 0), parts.bounds[:-1]
        # A lead is a sum over features, times the root of a sum of squares.
        growth = np.add.reduceat(each, starts) * np.sqrt(np.add.reduceat(each**2, starts))
        return self._replace(substance=self.substance / np.maximum(growth, _LEAST_PARTS))


class Verdicts(NamedTuple):
    """Each is of shape (texts,)."""

    best: Array  # a column, or -1 where there is no guess
    confidence: Array
    evidence: Array
    # The best score times the text's substance, and how far that is above the others' mean.
    # Both are infinite for a method whose scores cannot be compared between texts.
    support: Array
    lead: Array


class Classifier(ABC):
    """Scores bags of features against a table of counts.

    Scoring caches weights in the table, so only one thread may use a classifier at a time.
    """

    weighting: ClassVar[int]  # the branch of `weights.weigh_row` that gives a feature's weights
    precision: ClassVar[type[np.floating[Any]]] = np.float64

    def __init__(self, expected_cells: int = 0) -> None:
        self.table = CountTable(self.precision, expected_cells)
        self._stamp = 0  # cached weights are valid while they carry this number
        self._signature: object = None
        self.configure([], None, "documents")

    def configure(
        self,
        labels: Sequence[Label],
        mixture: Sequence[float] | None,
        prior: Prior,
        retired: Container[str] = (),
    ) -> None:
        """Takes in the label totals and settings that go with the table's counts.

        The counts of `retired` labels are passed over, as if they had not been learned.
        """
        self.table.widen(max(len(labels), 1))
        # Columns go by name, so that ties and rounding do not depend on the order of learning.
        live = sorted(
            (label.name, index)
            for index, label in enumerate(labels)
            if label.examples and label.name not in retired
        )
        self.names = [name for name, _ in live]
        self.guesses = np.array([*self.names, ""], object)  # column -1 is no guess
        self.columns = {name: column for column, name in enumerate(self.names)}
        self.indices = np.array([index for _, index in live], np.int64)
        self.examples = np.array([labels[index].examples for _, index in live], np.float64)
        self._masses = np.array([max(labels[index].mass, 1) for _, index in live], np.float64)
        self._prior = prior
        scales = np.zeros(self.table.width)
        if live:
            scales[self.indices] = self._label_scales()
        self._formula = Formula(
            self.weighting,
            self.indices,
            scales,
            float(np.log(max(len(live), 2))),
            np.reshape(mixture, weights.MIXTURE_SHAPE) if mixture else weights.untuned_mixture(),
            evidence.function_words() if self.weighting == weights.MIXTURE else _NO_KEYS,
        )
        signature = scales.tobytes(), len(live), self._formula.mixture.tobytes()
        if signature != self._signature:
            self._signature, self._stamp = signature, self._stamp % _LAST_STAMP + 1
            if self._stamp == 1:  # the numbers have wrapped, and old weights may carry this one
                self.table.arrays.rows["stamp"] = 0

    def score(self, bags: Bags) -> Scores:
        sums = self._sums(bags)
        values = self._likelihood(sums, self._masses)
        values += self._log_prior(self._formula, self.examples, self._masses)
        return Scores(values, sums.evidence, self._substance(sums))

    def score_held_out(
        self, bags: Bags, columns: Array, own: Bags | None = None, mixture: Array | None = None
    ) -> Scores:
        """Scores each text as if `own`, by default the text itself, were not under its column."""
        formula = self._formula if mixture is None else self._formula._replace(mixture=mixture)
        sums = self._held_out_sums(bags, formula, self._held_out(bags, columns, own))
        is_own = np.arange(len(self.names)) == columns[:, None]
        masses = self._masses - is_own * (own or bags).masses()[:, None]
        prior = self._log_prior(formula, self.examples - is_own, masses)
        return Scores(self._likelihood(sums, masses) + prior, sums.evidence, self._substance(sums))

    def score_features(self, bag: Bags) -> Array:
        """What each feature of one text adds to its scores, in shape (features, labels)."""
        sums = self._sums(bag._replace(bounds=np.arange(len(bag.keys) + 1)))
        sums.squares[:] = sums.squares.sum()
        return self._likelihood(sums, self._masses)

    def probabilities(self, values: Array) -> Array:
        if not self.names:
            return values
        shares = self._shares(values, values.max(1))
        probabilities: Array = shares / shares.sum(1)[:, None]
        return probabilities

    def judge(self, scores: Scores) -> Verdicts:
        values, known, substance = scores
        if values.shape[1] < 2:
            best, nothing = np.full(len(known), values.shape[1] - 1), np.zeros(len(known))
            return Verdicts(best, nothing, known, nothing, nothing)
        best, guessed = values.argmax(1), known >= evidence.SPELLING
        places = np.arange(len(best)) * values.shape[1] + best
        highest = values.take(places)
        shares = self._shares(values, highest)
        confidence = (shares.take(places) / shares.sum(1)).astype(np.float64)
        if substance is None:
            support = lead = np.full(len(best), np.inf)
        else:
            support = highest * substance
            others = (np.einsum("tl->t", values) - highest) / (values.shape[1] - 1)
            lead = support - others * substance
        return Verdicts(np.where(guessed, best, -1), confidence * guessed, known, support, lead)

    @abstractmethod
    def _likelihood(self, sums: Sums, masses: Array) -> Array:
        """The part of the scores that the features give, in shape (texts, labels)."""

    @abstractmethod
    def _log_prior(self, formula: Formula, examples: Array, masses: Array) -> Array | float:
        """The part that the labels' sizes give. Those are of shape (labels,) or (texts, labels)."""

    def _substance(self, sums: Sums) -> Array | None:
        return None

    def _label_scales(self) -> Array | float:
        """What each label's counts are multiplied by before they are weighed."""
        return 1.0

    def _held_out_scales(self, columns: Array, own: Bags) -> Array:
        """The same for each text's own label, were the text not learned."""
        scales: Array = self._formula.scales[self.indices[columns]]
        return scales

    def _shares(self, values: Array, highest: Array) -> Array:
        """In proportion to the probabilities: the softmax, before it is divided by its sum."""
        shares: Array = values - highest[:, None]
        np.exp(shares, out=shares)
        return shares

    def _sums(self, bags: Bags) -> Sums:
        scratch, sums = kernels.buffers(bags, self.table, len(self.names))
        kernels.add_up(bags, self.table.arrays, self._formula, self._stamp, scratch, sums)
        return sums

    def _held_out_sums(self, bags: Bags, formula: Formula, held_out: HeldOut) -> Sums:
        scratch, sums = kernels.buffers(bags, self.table, len(self.names))
        kernels.add_up_held_out(bags, self.table.arrays, formula, held_out, scratch, sums)
        return sums

    def _held_out(self, bags: Bags, columns: Array, own: Bags | None) -> HeldOut:
        amounts = bags.amounts_in(own) if own else bags.amounts
        return HeldOut(self.indices[columns], self._held_out_scales(columns, own or bags), amounts)
