"""Scores feedback before it is learned, which is what live accuracy is made of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesq.model_store.storage.examples import Example, Version, texts_and_fields
from bayesq.model_store.storage.live_accuracy import new_hits
from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.text.features import Bags


class Correction(NamedTuple):
    new: Version
    old: Example | None  # what the counts hold under its id


def hits(replica: Replica, corrections: list[Correction]) -> dict[str, str]:
    """Whether the model has each right. A relabelled example is scored without itself."""

    def bags(versions: Sequence[Version]) -> Bags:
        return replica.scoring_analyzer.bags(*texts_and_fields(versions), replica.part_weights)

    classifier = replica.classifier
    if len(classifier.names) < 2:
        return {}
    best = classifier.judge(classifier.score(bags([each.new for each in corrections]))).best
    relabelled = [
        (at, new, old)
        for at, (new, old) in enumerate(corrections)
        if old and old.label in classifier.columns  # a retired label's counts are out already
    ]
    if relabelled:
        places, news, olds = zip(*relabelled, strict=True)
        columns = np.array([classifier.columns[old.label] for old in olds])
        learned = replica.analyzer.bags(*texts_and_fields(olds))
        scores = classifier.score_held_out(bags(news), columns, learned)
        best[list(places)] = classifier.judge(scores).best
    labels = [each.new.label for each in corrections]
    return new_hits(zip(labels, classifier.guesses[best].tolist(), strict=True))
