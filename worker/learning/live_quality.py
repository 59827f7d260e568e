"""Scores feedback before it is learned, which is what live accuracy is made of."""

from typing import NamedTuple

import numpy as np

from bayesq.model_store.examples import Example, Version
from bayesq.model_store.storage.replica import Replica


class Lesson(NamedTuple):
    new: Version
    old: Example | None  # what the counts hold under its id


def hits(replica: Replica, lessons: list[Lesson]) -> dict[str, str]:
    """A "1" or "0" for each lesson's best guess: by label, and under "" for the whole model."""
    classifier, bags = replica.classifier, replica.analyzer.bags
    if len(classifier.names) < 2:
        return {}
    best = classifier.judge(classifier.score(bags([lesson.new.text for lesson in lessons]))).best
    relabelled = [(at, new, old) for at, (new, old) in enumerate(lessons) if old]
    if relabelled:
        places, news, olds = zip(*relabelled, strict=True)
        columns = np.array([classifier.columns[old.label] for old in olds])
        new_bags, old_bags = (bags([each.text for each in side]) for side in (news, olds))
        scores = classifier.score_held_out(new_bags, columns, old_bags)
        best[list(places)] = classifier.judge(scores).best
    windows = {"": ""}
    for lesson, guess in zip(lessons, classifier.guesses[best].tolist(), strict=True):
        hit = "1" if guess == lesson.new.label else "0"
        windows[""] += hit
        windows[lesson.new.label] = windows.get(lesson.new.label, "") + hit
    return windows
