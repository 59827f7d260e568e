"""The `rejected` and `dead` streams: requests that were not served, one text to an entry.

An entry is the request as it could be sent again, with the fields of `NOTES` added.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bayesq.producer.errors import Rejected
from bayesq.producer.wire.feedback import Feedback, Item
from bayesq.producer.wire.fields import (
    DEFAULT_MODEL,
    FEEDBACK,
    PRIVATE,
    Envelope,
    Fields,
    as_key,
    decode,
    decode_array,
    id_for,
    index_field,
)
from bayesq.producer.wire.limits import MAX_TEXT, MESSAGES
from bayesq.producer.wire.requests import Request
from bayesq.worker.link import Link, script, wire_values

STREAMS = ("rejected", "dead")
NOTES = (b"queue", b"request", b"code", b"error")
_RETRY = script("retry", flags="")
_MOST_FIELDS = 50


def dead_texts(queue: str, request: Request, ids: list[str]) -> list[list[Any]]:
    # Whoever waited on a private stream has its error and is gone by the time of a retry.
    reply_to = None if request.reply_to.startswith(PRIVATE) else request.reply_to
    return [
        _entry(queue, request, "poison", model=request.model, reply_to=reply_to, id=id, text=text)
        for id, text in zip(ids, request.texts, strict=True)
    ]


def example(feedback: Feedback, item: Item, code: str) -> list[Any]:
    return _entry(
        FEEDBACK,
        feedback,
        code,
        model=feedback.model,
        id=item.id,
        text=item.text,
        label=item.label,
        forget=feedback.forget and 1,
        source=feedback.source,
        mode=feedback.mode,
    )


def whole(feedback: Feedback, fields: Fields, code: str, message: str) -> list[Any]:
    """An entry that could not be taken apart, less the token that would make a retry a repeat."""
    kept = [pair for pair in fields.items() if pair[0] not in (*NOTES, b"token", b"reply_to")]
    flat = [part[: 4 * MAX_TEXT] for pair in kept[:_MOST_FIELDS] for part in pair]
    return wire_values(
        ["queue", FEEDBACK, "request", feedback.entry, "code", code, "error", message, *flat]
    )


def read(link: Link, stream: str, after: bytes = b"0") -> Iterator[tuple[bytes, Fields]]:
    while page := link.redis.xrange(link.prefix + stream, b"(" + after, count=100):
        yield from page
        after = page[-1][0]


def retry(link: Link, entry: str) -> bool:
    """Moves a dead letter back to its queue. Returns whether it was there."""
    return bool(link.call(_RETRY, entry))


class Index:
    """Finds set-aside entries by id, so that `forget` can take their texts too."""

    def __init__(self, link: Link) -> None:
        self._streams = [_StreamIndex(link, stream) for stream in STREAMS]

    def entries(self, model: str, ids: list[str]) -> dict[str, list[str]]:
        """By stream, those that are still there."""
        fields = [index_field(model, id) for id in ids]
        return {each.stream: found for each in self._streams if (found := each.find(fields))}


class _StreamIndex:
    def __init__(self, link: Link, stream: str) -> None:
        self._link, self.stream, self._key = link, stream, link.prefix + stream
        self._by_field = defaultdict[str, list[str]](list)
        self._indexed = deque[tuple[str, tuple[str, ...]]]()  # oldest first, with their fields

    def find(self, fields: list[str]) -> list[str]:
        self._drop_trimmed()
        last = self._indexed[-1][0] if self._indexed else "0"
        for entry, values in read(self._link, self.stream, last.encode()):
            self._add(entry.decode(), values)
        known = {entry for field in fields for entry in self._by_field.get(field, ())}
        return [entry for entry in known if self._link.redis.xrange(self._key, entry, entry)]

    def _add(self, entry: str, values: Fields) -> None:
        model = decode(values.get(b"model", b"")) or DEFAULT_MODEL
        ids = filter(None, map(as_key, _values(values, "id")))
        texts = (text for text in _values(values, "text") if isinstance(text, str))
        fields = tuple(index_field(model, id) for id in {*ids, *map(id_for, texts)})
        self._indexed.append((entry, fields))
        for field in fields:
            self._by_field[field].append(entry)

    def _drop_trimmed(self) -> None:
        oldest = self._link.redis.xrange(self._key, count=1) if self._indexed else []
        first = oldest[0][0].decode() if oldest else None
        while self._indexed and self._indexed[0][0] != first:
            for field in self._indexed.popleft()[1]:
                del self._by_field[field][0]
                if not self._by_field[field]:
                    del self._by_field[field]


def _values(fields: Fields, name: str) -> Iterator[Any]:
    """A field's value, and those of its array, as far as they can be read."""
    with suppress(KeyError):
        yield decode(fields[name.encode()])
    with suppress(KeyError, Rejected):
        yield from decode_array(fields, f"{name}s")


def _entry(queue: str, request: Envelope, code: str, **values: object) -> list[Any]:
    fields: list[Any] = [
        "queue",
        queue,
        "request",
        request.entry,
        "code",
        code,
        "error",
        MESSAGES[code],
    ]
    for name, value in values.items():
        if value:
            fields += name, str(value)[: MAX_TEXT + 1].encode("utf-8", "backslashreplace")
    return wire_values(fields)
