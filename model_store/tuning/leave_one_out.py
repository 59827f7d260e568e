"""Scores stored examples as if each had not been learned: to tune a model, and to judge it."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from bayesq.model_store.bayes.classifier import Classifier, Scores, Verdicts
from bayesq.model_store.bayes.methods import MixtureClassifier
from bayesq.model_store.bayes.unsure import SURE, UnsureRules
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.examples import Example, texts_and_fields
from bayesq.model_store.storage.metadata import Tuning
from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.features import Bags
from bayesq.model_store.tuning import familiarity, fitting
from bayesq.model_store.tuning.evaluation import Trial

T = TypeVar("T")
Borrow = Callable[[], AbstractContextManager[Replica]]  # the model, for this thread alone

MAX_SAMPLE = 16_000
# A slice keeps the model from other threads for a few milliseconds.
_SLICE_CHARACTERS, _SLICE_EXAMPLES, _SLICE_SCORES = 20_000, 64, 100_000
_MOST_SCORES = 4_000_000  # examples times labels, held at once to fit the confidence scale


class _Slice(NamedTuple):
    examples: dict[str, Example]
    classifier: Classifier
    bags: Bags
    columns: Array  # of the examples' own labels

    @property
    def has_company(self) -> Array:
        """A label's only example cannot be got right without itself, so it teaches nothing."""
        found: Array = self.classifier.examples[self.columns] > 1
        return found


class _Scored(NamedTuple):
    scores: Scores
    columns: Array
    has_company: Array
    names: list[str]  # of the columns


def trials(store: Store, replica: Replica) -> Iterator[tuple[str, Example, Trial]]:
    """Every stored example, judged by the model without it."""

    def judge(part: _Slice) -> Iterator[tuple[str, Example, Trial]]:
        classifier = part.classifier
        verdicts = classifier.judge(classifier.score_held_out(part.bags, part.columns))
        answers = verdicts.best, verdicts.confidence, replica.rules.reasons(verdicts) == SURE
        for (id, example), best, confidence, sure in zip(
            part.examples.items(), *(column.tolist() for column in answers), strict=True
        ):
            yield id, example, Trial(example.label, classifier.guesses[best], confidence, sure)

    ids = store.sample_ids(replica.metadata.state, replica.metadata.state.examples)
    return chain.from_iterable(_in_slices(store, lambda: nullcontext(replica), ids, judge))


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
    mixture = None
    if has_mixture:
        mixture = fitting.fit_mixture(list(_in_slices(store, borrow, ids, _mixture_terms)))

    def score(part: _Slice) -> _Scored:
        scores = part.classifier.score_held_out(part.bags, part.columns, mixture=mixture)
        return _Scored(scores, part.columns, part.has_company, part.classifier.names)

    later = _in_slices(store, borrow, ids, score)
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
        cutoffs=fitting.cutoffs(verdicts.confidence, right, eligible),
        floors=floors,
        judged=len(right),
    )


def _in_slices(
    store: Store, borrow: Borrow, ids: list[str], work: Callable[[_Slice], T]
) -> Iterator[T]:
    """Gives the work's result for each slice of the examples. The model is free in between."""
    with borrow() as replica:
        state, analyzer = replica.metadata.state, replica.analyzer
    most = max(1, min(_SLICE_EXAMPLES, _SLICE_SCORES // max(len(state.generation.labels), 1)))
    done, size = 0, 8
    while done < len(ids):
        found = store.examples(state, ids[done : done + size])
        done += size
        texts = [example.text for example in found.values()]
        size = max(1, min(most, _SLICE_CHARACTERS * len(texts) // sum(map(len, texts), 1)))
        bags = analyzer.bags(*texts_and_fields(found.values()))
        with borrow() as replica:
            columns = replica.classifier.columns
            examples = {id: each for id, each in found.items() if each.label in columns}
            if not examples:
                continue
            if len(examples) < len(found):  # a label is retired, or has come or gone meanwhile
                bags = analyzer.bags(*texts_and_fields(examples.values()))
            own = np.array([columns[example.label] for example in examples.values()])
            result = work(_Slice(examples, replica.classifier, bags, own))
        yield result


def _mixture_terms(part: _Slice) -> fitting.Page:
    assert isinstance(part.classifier, MixtureClassifier)
    terms = part.classifier.mixture_terms(part.bags, part.columns, fitting.RIVALS)
    weights = fitting.importance(part.classifier.examples)[part.columns]
    return fitting.Page(terms[part.has_company], weights[part.has_company])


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
