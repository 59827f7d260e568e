"""Scores stored examples as if each had not been learned: to tune a model, and to judge it."""

import random
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from bayesq.model_store.bayes.classifier import Scores, Verdicts
from bayesq.model_store.bayes.methods import MixtureClassifier
from bayesq.model_store.bayes.unsure import SURE, UnsureRules
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.examples import Example
from bayesq.model_store.storage.metadata import Tuning
from bayesq.model_store.storage.replica import Borrow, Replica
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.parts import Weights
from bayesq.model_store.tuning import familiarity, fitting
from bayesq.model_store.tuning.evaluation import Trial
from bayesq.model_store.tuning.part_weights import PARTS_SAMPLE, fit_part_weights, part_sums
from bayesq.model_store.tuning.slices import Slice, in_slices

MAX_SAMPLE = 16_000
_MOST_SCORES = 4_000_000  # examples times labels, held at once to fit the confidence scale


class _Scored(NamedTuple):
    scores: Scores
    columns: Array
    has_company: Array
    names: list[str]  # of the columns


def trials(store: Store, replica: Replica) -> Iterator[tuple[str, Example, Trial]]:
    """Every stored example, judged by the model without it."""

    def judge(part: Slice) -> Iterator[tuple[str, Example, Trial]]:
        classifier = part.classifier
        verdicts = classifier.judge(_held_out(part, replica.fitted_weights))
        answers = verdicts.best, verdicts.confidence, replica.rules.reasons(verdicts) == SURE
        for (id, example), best, confidence, sure in zip(
            part.examples.items(), *(column.tolist() for column in answers), strict=True
        ):
            yield id, example, Trial(example.label, classifier.guesses[best], confidence, sure)

    ids = store.sample_ids(replica.metadata.state, replica.metadata.state.examples)
    return chain.from_iterable(in_slices(store, lambda: nullcontext(replica), ids, judge))


def tune(store: Store, borrow: Borrow) -> Tuning:
    """Fits the mixture, if the method has one, and the floors. Then tries each threshold."""
    with borrow() as replica:
        state, options = replica.metadata.state, replica.metadata.options
        names = replica.classifier.names
        has_mixture = isinstance(replica.classifier, MixtureClassifier)
    if len(names) < 2:
        return Tuning(state.changes, state.examples)
    ids = store.sample_ids(state, MAX_SAMPLE)
    random.Random(0).shuffle(ids)  # so that the first of them are a fair sample too
    mixture, weights = None, dict[str, float]()
    if has_mixture:
        weights = fit_part_weights(list(in_slices(store, borrow, ids[:PARTS_SAMPLE], part_sums)))
        terms = in_slices(store, borrow, ids, partial(_mixture_terms, weights))
        mixture = fitting.fit_mixture(list(terms))

    def score(part: Slice) -> _Scored:
        scores = _held_out(part, weights, mixture)
        return _Scored(scores, part.columns, part.has_company, part.classifier.names)

    later = in_slices(store, borrow, ids, score)
    first = list(_while_they_fit(later))
    if not first:
        return Tuning(state.changes, state.examples)
    scale = fitting.fit_scale(list(map(_own_label_first, first))) if has_mixture else 1.0
    names, columns, verdicts = _judge(borrow, chain(first, later), scale)
    floors = familiarity.fit_floors(names, columns, verdicts)
    eligible = UnsureRules(names, 0, floors, options.fallback_label).reasons(verdicts) == SURE
    right = verdicts.best == columns
    return Tuning(
        changes=state.changes,
        examples=state.examples,
        accuracy=float(right.mean()),
        mixture=None if mixture is None else (mixture * scale).ravel().tolist(),
        part_weights=weights,
        cutoffs=fitting.cutoffs(verdicts.confidence, right, eligible),
        floors=floors,
        judged=len(right),
    )


def _held_out(part: Slice, weights: Weights, mixture: Array | None = None) -> Scores:
    bags = part.bags(weights)
    scores = part.classifier.score_held_out(bags, part.columns, part.learned, mixture)
    return scores.averaged_over(part.parts, weights)


def _mixture_terms(weights: Weights, part: Slice) -> fitting.Page:
    assert isinstance(part.classifier, MixtureClassifier)
    terms = part.classifier.mixture_terms(
        part.bags(weights), part.columns, fitting.RIVALS, part.learned
    )
    importance = fitting.importance(part.classifier.examples)[part.columns]
    return fitting.Page(terms[part.has_company], importance[part.has_company])


def _while_they_fit(slices: Iterator[_Scored]) -> Iterator[_Scored]:
    room = _MOST_SCORES
    while room > 0 and (scored := next(slices, None)):
        room -= scored.scores.values.size
        yield scored


def _own_label_first(scored: _Scored) -> Array:
    values, columns = scored.scores.values, scored.columns
    swapped, rows = values.copy(), np.arange(len(columns))
    swapped[rows, 0], swapped[rows, columns] = values[rows, columns], values[rows, 0]
    teaching: Array = swapped[scored.has_company]
    return teaching


def _judge(
    borrow: Borrow, slices: Iterator[_Scored], scale: float
) -> tuple[list[str], Array, Verdicts]:
    """The labels, each example's own as a place among them, and the verdict on it."""
    parts, columns, places = [], [], dict[str, int]()
    known, moved = list[str](), np.empty(0)
    for scores, own, _, names in slices:
        with borrow() as replica:
            verdicts = replica.classifier.judge(scores._replace(values=scores.values * scale))
        if names != known:  # columns shift when a label comes or goes meanwhile
            known = names
            moved = np.array([*(places.setdefault(name, len(places)) for name in names), -1])
        parts.append(verdicts._replace(best=moved[verdicts.best]))
        columns.append(moved[own])
    joined = Verdicts(*map(np.concatenate, zip(*parts, strict=True)))
    return list(places), np.concatenate(columns), joined
