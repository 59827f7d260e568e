"""Answers the texts of one model's requests, all in one pass."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from bayesq.model_store.bayes.explain import explain
from bayesq.model_store.bayes.unsure import REASONS, SURE
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.replica import Replica
from bayesq.protocol.counters import CLASSIFIED, CONFIDENCE, MAX_METRIC_LABELS, OTHER_LABELS
from bayesq.protocol.limits import MESSAGES
from bayesq.protocol.wire.answers import ResultColumns, Top, Word
from bayesq.protocol.wire.fields import TextFields

FieldsColumn = list[TextFields | None] | None  # for each text, or None if no text has any
Fault = tuple[str, str]  # a code and a message
_STATUSES = np.array(["unsure", "ok"], object)
_REASONS = np.array(REASONS, object)
_CONFIDENCE_BOUNDS = np.array(CONFIDENCE.bounds)
_MOST_SCORES = 1 << 17  # texts times labels at once, so that they stay in the processor's cache


class Scored(NamedTuple):
    columns: ResultColumns
    counters: Counter[str]


def fault_of(code: str) -> Fault:
    return code, MESSAGES[code]


def refuse(model: str, size: int, faults: dict[int, Fault], otherwise: Fault) -> Scored:
    """Errors for every text. They are counted under no model: its name may be anything."""
    columns = ResultColumns(model, 0, [], [""] * size, [""] * size, [0.0] * size)
    _mark(columns, dict.fromkeys(range(size), otherwise) | faults)
    return Scored(columns, Counter({CLASSIFIED.field("", "error", ""): size}))


def score(
    replica: Replica, texts: list[str], fields: FieldsColumn, faults: dict[int, Fault], top: int
) -> Scored:
    classifier, metadata = replica.classifier, replica.metadata
    step = _MOST_SCORES // classifier.table.width
    parts = [
        _judge(replica, texts[at : at + step], fields and fields[at : at + step], top)
        for at in range(0, len(texts) or 1, step)
    ]
    best, confidence, reasons, tops = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    sure = (reasons == SURE).view(np.int8)
    columns = ResultColumns(
        metadata.name,
        metadata.state.version,
        [],
        _STATUSES.take(sure).tolist(),
        classifier.guesses.take(best).tolist(),
        confidence.tolist(),
        tops=tops.tolist() if top else None,
        reasons=None if sure.all() else _REASONS.take(reasons).tolist(),
    )
    if faults:
        _mark(columns, faults)
        best, confidence, sure = (
            np.delete(each, list(faults)) for each in (best, confidence, sure)
        )
    if (options := metadata.options).replies or options.unsure_reply:
        columns.fill_replies(options.replies, options.unsure_reply)
    counters = _count(replica, best, confidence, sure)
    if faults:
        counters[CLASSIFIED.field(metadata.name, "error", "")] = len(faults)
    return Scored(columns, counters)


def can_score(replica: Replica, text: str, fields: TextFields | None) -> bool:
    try:
        _judge(replica, [text], [fields], 0)
    except Exception:
        return False
    return True


def explanation(replica: Replica, text: str, fields: TextFields | None) -> list[Any]:
    """The extra fields of an answer that explains itself. They hold places, not the words."""
    classifier = replica.classifier
    if len(classifier.names) < 2:
        return []
    scores = replica.score([text], [fields])
    if classifier.judge(scores).best[0] < 0:
        return []
    columns = np.argsort(-scores.values[0], kind="stable")[:2].tolist()
    explained = explain(
        replica.scoring_analyzer, classifier, text, columns, fields, replica.part_weights
    )
    words = {
        source: [
            Word(*span, *own) for span, own in zip(spans, shares.round(6).tolist(), strict=True)
        ]
        for source, (spans, shares) in explained.items()
    }
    answer = [
        "runner_up",
        classifier.names[columns[1]],
        "words",
        msgspec.json.encode(words.pop(None)),
    ]
    return [*answer, "field_words", msgspec.json.encode(words)] if words else answer


def _judge(
    replica: Replica, texts: list[str], fields: FieldsColumn, top: int
) -> tuple[Array, Array, Array, Array]:
    classifier = replica.classifier
    scores = replica.score(texts, fields)
    verdicts = classifier.judge(scores)
    confidence = verdicts.confidence.round(6)
    reasons = replica.rules.reasons(verdicts._replace(confidence=confidence))
    tops = np.empty(len(texts) if top else 0, object)
    if top:
        probabilities = classifier.probabilities(scores.values)
        columns = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
        shares = np.take_along_axis(probabilities, columns, 1).astype(np.float64).round(6).tolist()
        for at, names in enumerate(classifier.guesses[columns].tolist()):
            ranked: Top = list(zip(names, shares[at], strict=True))
            tops[at] = ranked if confidence[at] else None
    return verdicts.best, confidence, reasons, tops


def _mark(columns: ResultColumns, faults: dict[int, Fault]) -> None:
    size = len(columns.statuses)
    columns.codes, columns.errors = [None] * size, [None] * size
    for at, fault in faults.items():
        columns.statuses[at], columns.labels[at], columns.confidences[at] = "error", "", 0.0
        columns.codes[at], columns.errors[at] = fault
        if columns.reasons:
            columns.reasons[at] = None


def _count(replica: Replica, best: Array, confidence: Array, sure: Array) -> Counter[str]:
    model, classifier, counters = replica.metadata.name, replica.classifier, Counter[str]()
    # Bin 0 and 1 are "no guess"; then each label has an unsure and an ok bin.
    bins = np.bincount(2 * best + 2 + sure)
    for place in bins.nonzero()[0].tolist():
        column = place // 2 - 1
        common = column < 0 or classifier.indices[column] < MAX_METRIC_LABELS
        label = classifier.guesses[column] if common else OTHER_LABELS
        status = "ok" if place & 1 else "unsure"
        counters[CLASSIFIED.field(model, status, label)] += int(bins[place])
    buckets = np.bincount(_CONFIDENCE_BOUNDS.searchsorted(confidence)).tolist()
    CONFIDENCE.add(counters, model, buckets, confidence.sum())
    return counters
