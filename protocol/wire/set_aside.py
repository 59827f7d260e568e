"""The entries of the `rejected` and `dead` streams: requests that were not served.

An entry holds one text. It is the fields of `NOTES`, then the request as it could be sent again.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.limits import MAX_TEXT, MESSAGES
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.wire.feedback import QUEUED_AFTER, Feedback, Item
from bayesq.protocol.wire.fields import PRIVATE, Envelope, Fields, TextFields
from bayesq.protocol.wire.packing import lua_strings
from bayesq.protocol.wire.requests import Request

NOTES = (b"queue", b"request", b"code", b"error")
_MOST_FIELDS = 50


def dead_texts(queue: str, request: Request, ids: list[str]) -> list[list[Any]]:
    # Whoever waited on a private stream has its error and is gone by the time of a retry.
    reply_to = None if request.reply_to.startswith(PRIVATE) else request.reply_to
    shared = {"model": request.model, "reply_to": reply_to}
    return [
        _entry(queue, request, "poison", **shared, id=id, text=text, fields=_json(fields))
        for id, text, fields in zip(ids, request.texts, request.each_texts_fields(), strict=True)
    ]


def example(feedback: Feedback, item: Item, code: str) -> list[Any]:
    return _entry(
        FEEDBACK,
        feedback,
        code,
        model=feedback.model,
        id=item.id,
        text=item.text,
        fields=_json(item.fields),
        label=item.label,
        forget=feedback.forget and 1,
        source=feedback.source,
        mode=feedback.mode,
    )


def whole(feedback: Feedback, fields: Fields, code: str, message: str) -> list[Any]:
    """An entry that could not be taken apart, less the token that would make a retry a repeat."""
    dropped = (*NOTES, b"token", b"reply_to", QUEUED_AFTER.encode())
    kept = [pair for pair in fields.items() if pair[0] not in dropped]
    flat = [part[: 4 * MAX_TEXT] for pair in kept[:_MOST_FIELDS] for part in pair]
    return lua_strings([*_notes(FEEDBACK, feedback, code, message), *flat])


def read(namespace: Namespace, stream: str, after: str = "0") -> Iterator[tuple[str, Fields]]:
    while page := namespace.redis.xrange(stream, f"({after}", count=100):
        yield from ((entry.decode(), fields) for entry, fields in page)
        after = page[-1][0].decode()


def _entry(queue: str, request: Envelope, code: str, **values: object) -> list[Any]:
    fields = _notes(queue, request, code, MESSAGES[code])
    for name, value in values.items():
        if value:
            fields += name, str(value)[: MAX_TEXT + 1].encode("utf-8", "backslashreplace")
    return lua_strings(fields)


def _json(fields: TextFields | None) -> str | None:
    return msgspec.json.encode(fields).decode() if fields else None


def _notes(queue: str, request: Envelope, code: str, message: str) -> list[Any]:
    notes = zip(NOTES, (queue, request.entry, code, message), strict=True)
    return [part for note in notes for part in note]
