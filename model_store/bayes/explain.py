"""Shares out a text's score among the words that a reader sees in it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from typing import NamedTuple

import numpy as np

from bayesq.model_store.bayes.classifier import Classifier
from bayesq.model_store.jit import Array
from bayesq.model_store.text.analyzer import Analyzer, Fields, Source, Span, Weights
from bayesq.model_store.text.families import LENGTH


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
) -> dict[Source, WordScores]:
    """The words of the text, under None, and those of each field that is read, under its name."""
    parts, found, sources, words = analyzer.locate(text, fields)
    bags = parts.scaled(weights or {})
    scores = classifier.score_features(bags)[:, columns]
    explained = {
        source: WordScores(spans, np.zeros((len(spans), len(columns))))
        for source, spans in words.items()
    }
    for part, source in enumerate(sources):
        own, occurring = (slice(*each.bounds[part : part + 2]) for each in (bags, found))
        if by_feature := dict(zip(bags.keys[own].tolist(), scores[own], strict=True)):
            keys, spans = found.keys[occurring].tolist(), found.spans[occurring].tolist()
            _share_out(by_feature, keys, spans, explained[source])
    return explained


def _share_out(
    by_feature: dict[int, Array], keys: list[int], spans: list[Span], words: WordScores
) -> None:
    repeats = Counter(keys)
    exact = {span: index for index, span in enumerate(words.spans)}
    starts, ends = [start for start, _ in words.spans], [end for _, end in words.spans]
    for key, (start, end) in zip(keys, spans, strict=True):
        if key >> 60 == LENGTH:  # no word is behind it
            continue
        # A feature of two words gives half to each, and none to punctuation between them.
        first = exact.get((start, end), bisect_right(ends, start))
        last = exact.get((start, end), bisect_left(starts, end) - 1)
        for word in (first, last) if first <= last else ():
            words.scores[word] += by_feature[key] / repeats[key] / 2
