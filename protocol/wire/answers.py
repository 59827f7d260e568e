"""Answers: as the caller gets them, and as stream entries."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, Self

import msgspec
from msgspec import Struct, field

from bayesq.protocol.wire.fields import Envelope, Fields

Top = list[tuple[str, float]]
_encode = msgspec.json.encode

# Each column of a batch answer, and its field in the answer for one text.
_SINGULAR = {
    "codes": "code",
    "errors": "error",
    "replies": "reply",
    "tops": "top",
    "reasons": "reason",
}
_COLUMNS = ("ids", "statuses", "labels", "confidences", *_SINGULAR)


class Result(Struct, gc=False, omit_defaults=True):
    id: str
    status: str  # "ok", "unsure" or "error"
    label: str
    confidence: float
    model: str = ""
    model_version: int = 0
    code: str | None = None
    error: str | None = None
    reply: str | None = None
    top: Top | None = None
    reason: str | None = None  # why it is unsure


class Word(Struct):
    """A word's share of the label's and the runner-up's scores; it is `text[start:end]`."""

    start: int
    end: int
    for_label: float
    for_runner_up: float
    word: str = ""

    @property
    def margin(self) -> float:
        return self.for_label - self.for_runner_up


class Explanation(Struct):
    result: Result
    runner_up: str
    words: list[Word]  # in the order of the text
    field_words: dict[str, list[Word]] = {}  # by the field's name; places count within its value

    def for_label(self) -> list[Word]:
        """The words that favoured the label over the runner-up, strongest first."""
        return sorted((w for w in self._all_words() if w.margin > 0), key=lambda w: -w.margin)

    def for_runner_up(self) -> list[Word]:
        return sorted((w for w in self._all_words() if w.margin < 0), key=lambda w: w.margin)

    def _all_words(self) -> Iterator[Word]:
        return chain(self.words, *self.field_words.values())


class ResultColumns(Struct, omit_defaults=True):
    """Answers in columns, which is how they are computed, sent and retained."""

    model: str
    model_version: int
    ids: list[str]
    statuses: list[str]
    labels: list[str]
    confidences: list[float]
    codes: list[str | None] | None = None
    errors: list[str | None] | None = None
    replies: list[str | None] | None = None
    tops: list[Top | None] | None = None
    reasons: list[str | None] | None = None
    # Stands for `replies` in a record: each label's, and under "" that of unsure answers.
    canned: dict[str, str] | None = None

    def compact(self) -> Self:
        if not self.replies:
            return self
        answers = zip(self.labels, self.statuses, self.replies, strict=True)
        canned = {label if status == "ok" else "": text for label, status, text in answers if text}
        return msgspec.structs.replace(self, replies=None, canned=canned)

    def fill_replies(self, by_label: dict[str, str], for_unsure: str | None) -> None:
        others = {"unsure": for_unsure}
        self.replies = [
            by_label.get(label) if status == "ok" else others.get(status)
            for label, status in zip(self.labels, self.statuses, strict=True)
        ]

    def results(self) -> list[Result]:
        if self.canned:
            self.fill_replies(self.canned, self.canned.get(""))
        extras = [getattr(self, name) for name in _SINGULAR]
        extras = [column or repeat(None) for column in extras] if any(extras) else []
        model = repeat(self.model), repeat(self.model_version)
        return list(
            map(Result, self.ids, self.statuses, self.labels, self.confidences, *model, *extras)
        )

    def part(self, start: int, end: int) -> Self:
        whole = ((name, getattr(self, name)) for name in _COLUMNS)
        return msgspec.structs.replace(self, **{name: c[start:end] for name, c in whole if c})

    def one_as_fields(self, at: int) -> list[Any]:
        fields: list[Any] = [
            "id", self.ids[at], "status", self.statuses[at], "label", self.labels[at],
            "confidence", repr(self.confidences[at]), "model_version", str(self.model_version),
        ]  # fmt: skip
        if self.codes or self.replies or self.tops or self.reasons:
            for name, singular in _SINGULAR.items():
                if (column := getattr(self, name)) and (value := column[at]):
                    fields += singular, value if isinstance(value, str) else _encode(value)
        return fields

    def as_fields(self) -> list[Any]:
        fields: list[Any] = ["model_version", str(self.model_version)]
        for name in _COLUMNS:
            column = getattr(self, name)
            if name not in _SINGULAR or (column and any(column)):
                fields += name, _encode(column)
        return fields


class Receipt(Struct, gc=False, omit_defaults=True):
    """What one piece of feedback did."""

    id: str
    status: str  # "ok" or "error"
    outcome: str  # added, replaced, unchanged, conflicting, erased, forgotten, not_found, rejected
    code: str | None = None
    error: str | None = None


class Summary(Struct):
    """What a run of feedback did. Positions count from 0 over the whole run."""

    outcomes: Counter[str] = field(default_factory=Counter)
    rejected: list[tuple[int, Receipt]] = []


def heading(kind: str, request: Envelope) -> list[Any]:
    fields = ["kind", kind, "request", request.entry, "model", request.model]
    return [*fields, "token", request.token] if request.token else fields


def read_results(fields: Fields) -> list[Result]:
    model, version = fields[b"model"].decode(), int(fields[b"model_version"])
    if b"statuses" in fields:
        columns = {name: _json(fields, name) for name in _COLUMNS if name != "tops"}
        return ResultColumns(
            model, version, **columns, tops=_json(fields, "tops", list[Top | None])
        ).results()
    result = Result(
        fields[b"id"].decode(),
        fields[b"status"].decode(),
        fields[b"label"].decode(),
        float(fields[b"confidence"]),
        model,
        version,
    )
    if result.status != "ok" or b"reply" in fields or b"top" in fields:
        result.code, result.error, result.reply, result.reason = (
            _text(fields, name) for name in ("code", "error", "reply", "reason")
        )
        result.top = _json(fields, "top", Top)
    return [result]


def read_receipts(fields: Fields) -> list[Receipt]:
    if b"outcomes" in fields:
        names = ("ids", "statuses", "outcomes", "codes", "errors")
        return list(
            map(
                Receipt,
                _json(fields, "ids"),
                *(_json(fields, n) or repeat(None) for n in names[1:]),
            )
        )
    id, status, outcome = (fields[name].decode() for name in (b"id", b"status", b"outcome"))
    return [Receipt(id, status, outcome, _text(fields, "code"), _text(fields, "error"))]


def _json(fields: Fields, name: str, kind: Any = Any) -> Any:
    value = fields.get(name.encode())
    return None if value is None else msgspec.json.decode(value, type=kind)


def _text(fields: Fields, name: str) -> str | None:
    value = fields.get(name.encode())
    return None if value is None else value.decode()
