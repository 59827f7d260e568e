"""The `rejected` and `dead` streams: requests that were not served, one text to an entry.

An entry is the request as it could be sent again, with the fields of `NOTES` added.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bayesq.producer.wire.feedback import Feedback, Item
from bayesq.producer.wire.fields import (
    DEFAULT_MODEL,
    FEEDBACK,
    PRIVATE,
    Envelope,
    Fields,
    decode,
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
_MOST_INDEXED = 100_000


def dead_texts(queue: str, request: Request) -> list[list[Any]]:
    # Whoever waited on a private stream has its error and is gone by the time of a retry.
    reply_to = None if request.reply_to.startswith(PRIVATE) else request.reply_to
    return [
        _entry(queue, request, "poison", model=request.model, reply_to=reply_to, id=id, text=text)
        for id, text in zip(request.ids or [""] * len(request.texts), request.texts, strict=True)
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
        self._link = link
        self._reset()

    def entries(self, model: str, ids: list[str]) -> dict[str, list[str]]:
        if len(self._by_id) > _MOST_INDEXED:  # most have been trimmed from Redis by now
            self._reset()
        found = defaultdict[str, list[str]](list)
        for stream in STREAMS:
            for entry, fields in read(self._link, stream, self._read[stream]):
                self._read[stream] = entry
                owner = decode(fields.get(b"model", b"")) or DEFAULT_MODEL
                for id in decode(fields.get(b"id", b"")), id_for(decode(fields.get(b"text", b""))):
                    self._by_id[index_field(owner, id)].append((stream, entry.decode()))
        for id in ids:
            for stream, known in self._by_id.get(index_field(model, id), ()):
                found[stream].append(known)
        return found

    def _reset(self) -> None:
        self._read = dict.fromkeys(STREAMS, b"0")
        self._by_id = defaultdict[str, list[tuple[str, str]]](list)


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
