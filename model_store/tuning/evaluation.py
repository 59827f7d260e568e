"""Quality figures from a model's answers and the right labels."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from bayesq.model_store.bayes.intervals import Interval, interval

BINS = 10


class Trial(NamedTuple):
    truth: str
    guess: str  # the best guess, also when unsure; empty where there was none
    confidence: float
    sure: bool


class LabelFigures(Struct):
    tp: int
    fp: int
    fn: int
    tn: int
    precision: float
    recall: float
    f1: float
    accuracy: float


class Confusion(Struct):
    label: str
    predicted: str
    count: int


class Bin(Struct):
    count: int
    confidence: float
    accuracy: float


class Report(Struct):
    examples: int
    accuracy: float
    accuracy_interval: Interval
    macro_f1: float
    ece: float
    unsure_rate: float
    sure_precision: float  # the accuracy of the answers that were not unsure
    sure_precision_interval: Interval
    labels: dict[str, LabelFigures]
    confusions: list[Confusion]  # most frequent first
    reliability: list[Bin]


def evaluate(trials: Iterable[Trial]) -> Report:
    pairs = Counter[tuple[str, str]]()
    counts, hits, confidences = [0] * BINS, [0] * BINS, [0.0] * BINS
    sure = sure_hits = 0
    for trial in trials:
        hit, place = trial.truth == trial.guess, min(int(trial.confidence * BINS), BINS - 1)
        pairs[trial.truth, trial.guess] += 1
        counts[place] += 1
        hits[place] += hit
        confidences[place] += trial.confidence
        sure += trial.sure
        sure_hits += trial.sure and hit
    total, labels = sum(counts), _label_figures(pairs)
    return Report(
        examples=total,
        accuracy=_share(sum(hits), total),
        accuracy_interval=interval(_share(sum(hits), total), total),
        macro_f1=_share(sum(figures.f1 for figures in labels.values()), len(labels)),
        ece=_share(sum(abs(c - h) for c, h in zip(confidences, hits, strict=True)), total),
        unsure_rate=_share(total - sure, total),
        sure_precision=_share(sure_hits, sure),
        sure_precision_interval=interval(_share(sure_hits, sure), sure),
        labels=labels,
        confusions=[Confusion(a, b, count) for (a, b), count in pairs.most_common() if a != b],
        reliability=[
            Bin(count, _share(confidence, count), _share(hit, count))
            for count, confidence, hit in zip(counts, confidences, hits, strict=True)
        ],
    )


def _label_figures(pairs: Counter[tuple[str, str]]) -> dict[str, LabelFigures]:
    actual, predicted, total = Counter[str](), Counter[str](), pairs.total()
    for (truth, guess), count in pairs.items():
        actual[truth] += count
        predicted[guess] += count
    figures = {}
    for label in sorted({*actual, *predicted} - {""}):
        tp = pairs[label, label]
        fp, fn = predicted[label] - tp, actual[label] - tp
        figures[label] = LabelFigures(
            tp=tp,
            fp=fp,
            fn=fn,
            tn=total - tp - fp - fn,
            precision=_share(tp, tp + fp),
            recall=_share(tp, tp + fn),
            f1=_share(2 * tp, 2 * tp + fp + fn),
            accuracy=_share(total - fp - fn, total),
        )
    return figures


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
