"""Scores stored examples as if each had not been learned: to tune a model, and to judge it."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from bayesq.model_store.bayes import tuning
from bayesq.model_store.bayes.classifier import Classifier, Verdicts
from bayesq.model_store.bayes.weights import SMOOTHED
from bayesq.model_store.evaluation import Trial
from bayesq.model_store.examples import Example
from bayesq.model_store.jit import Array
from bayesq.model_store.records import Tuning
from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.features import Bags

MAX_SAMPLE = 16_000
_SLICE_CHARACTERS = 20_000
_SLICE_EXAMPLES = 64


class Slice(NamedTuple):
    examples: dict[str, Example]
    classifier: Classifier
    bags: Bags
    columns: Array


def trials(store: Store, replica: Replica) -> Iterator[tuple[str, Example, Trial]]:
    """Every stored example, judged by the model without it."""
    ids = store.sample_ids(replica.head.state, replica.head.state.examples)
    for part in _slices(store, lambda: replica, ids):
        classifier = part.classifier
        verdicts = classifier.judge(classifier.score_held_out(part.bags, part.columns))
        for (id, example), best, confidence, grounded in zip(
            part.examples.items(), *(column.tolist() for column in verdicts), strict=True
        ):
            sure = grounded and confidence >= replica.threshold
            yield id, example, Trial(example.label, classifier.guesses[best], confidence, sure)


def tune(store: Store, current: Callable[[], Replica]) -> Generator[None, None, Tuning]:
    """Yields between short slices of work. `current` gives the replica, caught up."""
    state = current().head.state
    if len(state.generation.sizes()) < 2:
        return Tuning(state.changes, state.examples)
    ids = store.sample_ids(state, MAX_SAMPLE)
    mixture = None
    if current().classifier.method == SMOOTHED:
        terms = []
        for part in _slices(store, current, ids):
            page = part.classifier.mixture_terms(part.bags, part.columns, tuning.RIVALS)
            weights, fair = (
                tuning.importance(part.classifier.examples)[part.columns],
                _have_company(part),
            )
            terms.append(tuning.Page(page[fair], weights[fair]))
            yield
        mixture = yield from tuning.fit_mixture(terms)
        del terms

    scored = []
    for part in _slices(store, current, ids):
        scores = part.classifier.score_held_out(part.bags, part.columns, mixture=mixture)
        scored.append((scores, part.columns, _have_company(part)))
        yield
    scale = 1.0
    if mixture is not None:
        pages = [_own_first(scores.values, columns)[fair] for scores, columns, fair in scored]
        scale = yield from tuning.fit_scale(pages)
    if not scored:
        return Tuning(state.changes, state.examples)
    classifier = current().classifier
    judged = [classifier.judge(each._replace(values=each.values * scale)) for each, _, _ in scored]
    verdicts = Verdicts(*map(np.concatenate, zip(*judged, strict=True)))
    right = verdicts.best == np.concatenate([columns for _, columns, _ in scored])
    return Tuning(
        changes=state.changes,
        examples=state.examples,
        accuracy=float(right.mean()),
        mixture=None if mixture is None else (mixture * scale).ravel().tolist(),
        cutoffs=tuning.cutoffs(verdicts, right),
    )


def _slices(store: Store, current: Callable[[], Replica], ids: list[str]) -> Iterator[Slice]:
    done, size = 0, 8
    while done < len(ids):
        replica = current()
        columns = replica.classifier.columns
        found = store.examples(replica.head.state, ids[done : done + size])
        done += size
        if examples := {id: each for id, each in found.items() if each.label in columns}:
            texts = [example.text for example in examples.values()]
            own = np.array([columns[example.label] for example in examples.values()])
            yield Slice(examples, replica.classifier, replica.analyzer.bags(texts), own)
            fitting = _SLICE_CHARACTERS * len(texts) // sum(map(len, texts))
            size = max(1, min(fitting, _SLICE_EXAMPLES))


def _have_company(part: Slice) -> Array:
    """A label's only example cannot be got right without itself, so it teaches nothing."""
    fair: Array = part.classifier.examples[part.columns] > 1
    return fair


def _own_first(values: Array, columns: Array) -> Array:
    swapped, rows = values.copy(), np.arange(len(columns))
    swapped[rows, 0], swapped[rows, columns] = values[rows, columns], values[rows, 0]
    return swapped
