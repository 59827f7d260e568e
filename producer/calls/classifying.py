"""Calls that send texts."""

import secrets
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import msgspec

from bayesq.producer.calls.outgoing import (
    GivenFields,
    OutgoingRequest,
    checked_fields,
    checked_id,
    checked_name,
    checked_text,
    column,
)
from bayesq.producer.calls.session import Session
from bayesq.producer.calls.steps import Batch, Call, Emit
from bayesq.protocol.errors import ConfigError, Rejected
from bayesq.protocol.keys import BULK, INBOX, id_field
from bayesq.protocol.wire.answers import Explanation, Result, Word, read_results
from bayesq.protocol.wire.fields import Fields

_FIRST_BATCH, _LARGEST_BATCH = 1024, 3072


class Batches:
    """Cuts the caller's texts into entries. A job that fits in one is not bulk."""

    def __init__(self, ids: Iterable[str] | None, largest: int) -> None:
        self._ids = None if ids is None else iter(ids)
        self._size, self._largest = _FIRST_BATCH, largest
        self._queue = INBOX
        self._ended = False

    def next(self) -> Call[dict[str, Any] | None]:
        batch = Batch(self._size)
        if not self._ended:
            yield batch
        self._size = min(self._size + self._size // 4, self._largest)
        self._queue = BULK if batch.full else self._queue
        self._ended = not batch.full
        texts, ids, fields = batch.items, None, None
        if set(map(type, texts)) != {str}:
            items = [item if isinstance(item, Mapping) else {"text": item} for item in texts]
            texts, ids = [item.get("text") for item in items], column(items, "id")
            fields = column(items, "fields")
        if self._ids is not None:
            ids = list(islice(self._ids, len(texts) + self._ended))
            if len(ids) != len(texts):
                raise ConfigError("`ids` and `texts` differ in length")
        ids = ids and [None if id is None else checked_id(id) for id in ids]
        return (
            {"queue": self._queue, "texts": texts, "ids": ids, "fields": fields} if texts else None
        )


def classify(
    session: Session, model: str, text: str, fields: GivenFields, id: str | None, top: int
) -> Call[Result]:
    values = _text(text, fields) | {"id": None if id is None else checked_id(id)}
    return _results((yield from session.ask(INBOX, model=model, top=top or None, **values)))[0]


def classify_many(
    session: Session, model: str, ids: Iterable[str] | None, top: int, dry: bool
) -> Call[None]:
    batches = Batches(ids, _LARGEST_BATCH if ids is None else _FIRST_BATCH)
    options = {"model": model, "top": top or None, "dry": int(dry) or None}

    def next_request() -> Call[dict[str, Any] | None]:
        values = yield from batches.next()
        return values and values | options

    def answered(answer: Fields) -> Call[None]:
        yield Emit(_results(answer))

    return session.ask_many(next_request, answered)


def explain(session: Session, model: str, text: str, fields: GivenFields) -> Call[Explanation]:
    answer = yield from session.ask(INBOX, model=model, explain=1, **_text(text, fields))
    [result] = _results(answer)
    words = msgspec.json.decode(answer.get(b"words", b"[]"), type=list[Word])
    by_field = msgspec.json.decode(answer.get(b"field_words", b"{}"), type=dict[str, list[Word]])
    for source, found in (
        (text, words),
        *(((fields or {})[name], by_field[name]) for name in by_field),
    ):
        for word in found:
            word.word = source[word.start : word.end]
    return Explanation(result, answer.get(b"runner_up", b"").decode(), words, by_field)


def submit(
    session: Session,
    model: str,
    text: str,
    fields: GivenFields,
    id: str | None,
    reply_to: str | None,
) -> Call[str]:
    id = secrets.token_hex(12) if id is None else checked_id(id)
    yield from _submit(session, model, [id], reply_to, queue=INBOX, id=id, **_text(text, fields))
    return id


def submit_many(
    session: Session, model: str, ids: Iterable[str] | None, reply_to: str | None
) -> Call[list[str]]:
    batches, submitted = Batches(ids, _FIRST_BATCH), list[str]()
    while values := (yield from batches.next()):
        stem, given = secrets.token_hex(10), values["ids"] or [None] * len(values["texts"])
        values["ids"] = [id or f"{stem}-{at}" for at, id in enumerate(given)]
        yield from _submit(session, model, values["ids"], reply_to, **values)
        submitted += values["ids"]
    return submitted


def _submit(
    session: Session, model: str, awaited: list[str], reply_to: str | None, **values: Any
) -> Call[None]:
    reply_to = reply_to and checked_name(reply_to, "reply_to")
    fields = [id_field(model, id) for id in awaited]
    request = OutgoingRequest(awaited=fields, model=model, reply_to=reply_to, **values)
    return session.submit(request, session.keys.results_for(reply_to))


def _text(text: str, fields: GivenFields) -> dict[str, Any]:
    return {"text": checked_text(text), "fields": checked_fields(fields) or None}


def _results(answer: Fields) -> list[Result]:
    if answer.get(b"code") == b"malformed":  # the call's own arguments, not one of its texts
        raise Rejected("malformed", answer[b"error"].decode())
    return read_results(answer)
