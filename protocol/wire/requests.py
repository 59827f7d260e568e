"""Reads an inbox or bulk entry. Whatever its bytes, it becomes a request that can be answered."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from bayesq.protocol.errors import Rejected
from bayesq.protocol.limits import MAX_BATCH, MAX_TEXT, MAX_TOP
from bayesq.protocol.wire.fields import (
    Envelope,
    Fields,
    TextFields,
    as_key,
    as_text_fields,
    decode,
    decode_array,
    fields_column,
    flag,
    malformed,
    model_of,
    subject_of,
    text_fault,
    values_of,
)

_Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT)]
_decode_sound_texts = msgspec.json.Decoder(
    Annotated[list[_Text], Meta(max_length=MAX_BATCH)]
).decode


class Request(Envelope, gc=False):
    texts: list[str] = field(default_factory=list)  # empty where the text has a fault
    ids: list[str] | None = None  # empty where none was given
    fields: list[TextFields | None] | None = None
    faults: dict[int, str] | None = None  # error codes by position
    top: int = 0
    dry: bool = False  # answer only: retain nothing and count nothing
    explain: bool = False

    def each_texts_fields(self) -> list[TextFields | None]:
        return self.fields or [None] * len(self.texts)


def fields_of(requests: list[Request]) -> list[TextFields | None] | None:
    """For all of their texts in a row, or None if no text has any."""
    if not any(request.fields for request in requests):
        return None
    return [fields for request in requests for fields in request.each_texts_fields()]


def parse_request(entry: str, fields: Fields) -> Request:
    request = Request(entry, many=b"texts" in fields)
    try:
        request.open(fields)
        if request.many:
            _read_many(request, fields)
        elif b"text" in fields and b"ids" not in fields:
            _check(
                request,
                [decode(fields[b"text"])],
                [decode(fields[b"id"])] if b"id" in fields else None,
            )
        else:
            raise malformed("an entry needs `text` (with `id`) or `texts` (with `ids`)")
        if b"fields" in fields:
            _read_text_fields(request, fields)
        if b"top" in fields or b"dry" in fields or b"explain" in fields:
            _read_options(request, fields)
    except Rejected as fault:
        _refuse(request, fields, fault)
    return request


def _read_many(request: Request, fields: Fields) -> None:
    if b"text" in fields or b"id" in fields:
        raise malformed("`texts` does not go with `text` or `id`")
    ids = decode_array(fields, "ids") if b"ids" in fields else None
    try:
        texts = _decode_sound_texts(fields[b"texts"])
        sound = not any(map(str.isspace, texts))
    except (msgspec.DecodeError, UnicodeError):
        texts, sound = decode_array(fields, "texts"), False
    if ids is not None and len(ids) != len(texts):
        raise malformed("`ids` and `texts` differ in length")
    _check(request, texts, ids, texts_are_sound=sound)


def _check(
    request: Request, texts: list[Any], ids: list[Any] | None, *, texts_are_sound: bool = False
) -> None:
    faults = {}
    if not texts_are_sound:
        faults = {at: fault for at, text in enumerate(texts) if (fault := text_fault(text))}
    if ids:
        ids = ["" if id is None else as_key(id) for id in ids]
        if None in ids:
            faults |= {at: "invalid_id" for at, id in enumerate(ids) if id is None}
            ids = [id or "" for id in ids]
    for at in faults:
        texts[at] = ""
    request.texts, request.ids, request.faults = texts, ids, faults


def _read_text_fields(request: Request, fields: Fields) -> None:
    request.fields, faults = [], request.faults or {}
    for at, given in enumerate(fields_column(fields, len(request.texts), many=request.many)):
        if (checked := {} if given is None else as_text_fields(given)) is None:
            request.texts[at], faults[at] = "", faults.get(at, "invalid_fields")
        elif faults.get(at) == "empty_text" and (subject := subject_of(checked)):
            request.texts[at] = subject
            del faults[at]
        request.fields.append(None if at in faults else checked or None)
    request.faults = faults


def _read_options(request: Request, fields: Fields) -> None:
    top = fields.get(b"top") or b"0"
    if not top.isdigit() or len(top) > 3 or int(top) > MAX_TOP:
        raise malformed(f"`top` must be a whole number up to {MAX_TOP}")
    request.top, request.explain = int(top), flag(fields, "explain")
    request.dry = _is_dry(fields)
    if request.explain and request.many:
        raise malformed("`explain` takes one `text`")


def _refuse(request: Request, fields: Fields, fault: Rejected) -> None:
    """Keeps what can be told of the ids, so that the sender can match the refusal to them."""
    ids: list[Any] = [decode(fields.get(b"id", b""))]
    request.many = False
    with suppress(Rejected, KeyError):
        ids, request.many = decode_array(fields, "ids") or ids, True
    request.ids = [as_key(id) or "" for id in ids]
    request.texts, request.fields, request.faults = [""] * len(ids), None, None
    request.refuse(fault)
    request.explain = False
    try:
        request.dry = _is_dry(fields)
    except Rejected:  # it may have been meant so, and then must not replace a retained text
        request.dry = True


def retains_id(fields: Fields, model: str, id: str) -> bool:
    """Whether serving an entry will retain an answer under the id. Its texts may be left out."""
    with suppress(Rejected):
        named = model_of(fields) == model and id in map(as_key, values_of(fields, "id"))
        return named and not _is_dry(fields)
    return False


def _is_dry(fields: Fields) -> bool:
    return flag(fields, "explain") | flag(fields, "dry")
