"""Decides which answers are unsure, and why."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesq.model_store.bayes import evidence
from bayesq.model_store.bayes.classifier import Verdicts
from bayesq.model_store.bayes.labels import Floor
from bayesq.model_store.jit import Array, compiled

REASONS = (None, "low_confidence", "unfamiliar", "fallback_label", "too_few_labels")
SURE, LOW_CONFIDENCE, UNFAMILIAR, FALLBACK_LABEL, TOO_FEW_LABELS = range(len(REASONS))

_UNTUNED_LEAD = 0.45  # chosen on development files, for models of 2 to 20 examples a label


class UnsureRules:
    """`names` are the classifier's. `floors` are a tuning's, which may lack newer labels."""

    def __init__(
        self,
        names: Sequence[str],
        threshold: float,
        floors: Mapping[str, Floor],
        fallback_label: str | None = None,
    ) -> None:
        self._has_choice, self._threshold = len(names) > 1, float(threshold)
        self._fallback = names.index(fallback_label) if fallback_label in names else len(names)
        # Nothing is known of a new label, so it is asked for as little as any other.
        lowest = Floor(min((floor.lead for floor in floors.values()), default=_UNTUNED_LEAD))
        own = [floors.get(name, lowest) for name in names]
        self._leads = np.array([floor.lead for floor in own], np.float64)
        self._evidence = np.where(
            [floor.function_words for floor in own], evidence.FUNCTION_WORD, evidence.CONTENT_WORD
        )

    def reasons(self, verdicts: Verdicts) -> Array:
        """For each text, a place in `REASONS`."""
        reasons = np.full(len(verdicts.best), TOO_FEW_LABELS)
        if self._has_choice:
            _decide(verdicts, self._threshold, self._leads, self._evidence, self._fallback, reasons)
        return reasons


@compiled
def _decide(
    verdicts: Verdicts, threshold: float, leads: Array, needed: Array, fallback: int, reasons: Array
) -> None:
    for text, best in enumerate(verdicts.best):
        known, doubtful = verdicts.evidence[text], verdicts.confidence[text] < threshold
        # A text that two labels fit well has a small lead too, which does not make it unfamiliar.
        fit = verdicts.support[text] if doubtful else verdicts.lead[text]
        if best == fallback:
            reasons[text] = FALLBACK_LABEL
        elif known < evidence.ALL and (known < needed[best] or fit < leads[best]):
            reasons[text] = UNFAMILIAR
        else:
            reasons[text] = LOW_CONFIDENCE if doubtful else SURE
