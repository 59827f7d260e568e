"""Shares out a text's score among the words that a reader sees in it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from typing import NamedTuple

import numpy as np

from bayesq.model_store.bayes.classifier import Classifier
from bayesq.model_store.jit import Array
from bayesq.model_store.text.analyzer import MAX_CHARACTERS, Analyzer, Fields, Span, Weights
from bayesq.model_store.text.families import LENGTH
from bayesq.model_store.text.features import tally


class WordScores(NamedTuple):
    spans: list[Span]
    scores: Array  # a row for each word, a column for each of the columns asked for


def explain(
    analyzer: Analyzer,
    classifier: Classifier,
    text: str,
    columns: list[int],
    fields: Fields = None,
    weights: Weights | None = None,
) -> WordScores:
    found, words = analyzer.locate(text[:MAX_CHARACTERS])
    bag = tally(found, normalise=analyzer.normalises)
    by_feature = dict(
        zip(bag.keys.tolist(), classifier.score_features(bag)[:, columns], strict=True)
    )
    repeats = Counter(found.keys.tolist())
    exact = {span: index for index, span in enumerate(words)}
    starts, ends = [start for start, _ in words], [end for _, end in words]
    scores = np.zeros((len(words), len(columns)))
    for key, (start, end) in zip(found.keys.tolist(), found.spans.tolist(), strict=True):
        if key >> 60 == LENGTH:  # no word is behind it
            continue
        # A feature of two words gives half to each, and none to punctuation between them.
        first = exact.get((start, end), bisect_right(ends, start))
        last = exact.get((start, end), bisect_left(starts, end) - 1)
        for word in (first, last) if first <= last else ():
            scores[word] += by_feature[key] / repeats[key] / 2
    return WordScores(words, scores)
