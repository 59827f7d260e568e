"""The fields that every request shares, and the checks on single values."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct

from bayesq.protocol.errors import Rejected
from bayesq.protocol.limits import (
    MAX_BATCH,
    MAX_ENTRY,
    MAX_FIELD_CHARACTERS,
    MAX_FIELDS,
    MAX_ID,
    MAX_NAME,
    MAX_TEXT,
)
from bayesq.protocol.scripts import lua

DEFAULT_MODEL = "default"
PRIVATE = "~"  # starts the reply_to of a stream that one waiting call reads, and that expires
_CONTENT = (
    *(b"model", b"reply_to", b"text", b"texts", b"id", b"ids", b"top", b"dry", b"explain"),
    *(b"label", b"labels", b"forget", b"source", b"mode", b"op", b"args"),
)

ENTRIES_LUA = lua("bayesq.protocol", "entries")

Fields = dict[bytes, bytes]  # of a stream entry
TextFields = dict[str, str]  # what comes with a text, such as its subject
Entries = list[tuple[str, Fields]]  # of a stream, with their ids


class Envelope(Struct, gc=False):
    """What every request has, whichever queue it is in."""

    entry: str = ""
    model: str = ""
    reply_to: str = ""
    token: str = ""
    retry_key: str = ""
    many: bool = False
    fault: Rejected | None = None  # what is wrong with the entry as a whole

    def refuse(self, fault: Rejected) -> None:
        # A copy: the original's traceback refers to this struct, and that cycle is never freed.
        self.fault = Rejected(*fault.args)

    def open(self, fields: Fields) -> None:
        """Reads the shared fields, `reply_to` first so that a refusal can find its way back."""
        if b"reply_to" in fields:
            self.reply_to = _name(fields[b"reply_to"], "reply_to")
        if token := fields.get(b"token"):
            self.token, self.retry_key = _name(token, "token"), retry_key(fields)
        self.model = _name(fields.get(b"model", b""), "model") or DEFAULT_MODEL
        if sum(map(len, fields.values())) > MAX_ENTRY:
            raise Rejected("too_large", f"the entry is larger than {MAX_ENTRY >> 20} MB")


def pairs(flat: list[bytes]) -> Fields:
    values = iter(flat)
    return dict(zip(values, values, strict=True))


def retry_key(fields: Mapping[bytes, bytes]) -> str:
    """The token with a checksum, so that a token reused for other content drops nothing."""
    checksum = 0
    for name in _CONTENT:
        checksum = crc32(fields.get(name, b""), checksum + 1)
    checksum = crc32(fields.get(b"fields", b""), checksum)
    return f"{fields[b'token'].decode()} {checksum:x}"


def read_entries(reply: list[Any]) -> Entries:
    return [(entry.decode(), pairs(flat)) for entry, flat in reply]


def model_of(fields: Fields) -> str:
    """The model that an entry names, be the name valid or not."""
    return decode(fields.get(b"model", b"")) or DEFAULT_MODEL


def values_of(fields: Fields, name: str) -> Iterator[Any]:
    """A field's value and those of its plural's array, as far as they can be read."""
    with suppress(KeyError):
        yield decode(fields[name.encode()])
    with suppress(KeyError, Rejected):
        yield from decode_array(fields, f"{name}s")


def id_for(text: str, fields: Mapping[str, str] | None = None) -> str:
    """The id of an example that was given none. With fields, it extends that of the text alone."""
    id = f"text-{_digest(text)[:32]}"
    return f"{id}-{_digest(json.dumps(sorted(fields.items())))[:16]}" if fields else id


def entry_time(entry: str) -> int:
    """When an entry was added, in milliseconds."""
    return int(entry.partition("-")[0])


def entry_order(entry: str) -> tuple[int, ...]:
    """Sorts the entries of one stream."""
    return tuple(map(int, entry.split("-")))


def request_time(entry: str, now: int) -> int:
    """When a request was made, in microseconds: within its entry's millisecond, and not later."""
    return min(now, 1000 * entry_time(entry) + 999)


def is_name(value: str) -> bool:
    return len(value) <= MAX_NAME and value.isprintable()


def decode(value: bytes) -> str:
    """Bad bytes become lone surrogates, which `text_fault` and `as_key` then find."""
    return value.decode("utf-8", "surrogateescape")


def decode_array(fields: Fields, name: str) -> list[Any]:
    data = fields[name.encode()]
    try:
        try:
            values = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            # This parser lets a badly encoded string through, so that only it fails.
            values = json.loads(decode(data))
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, list):
        raise malformed(f"`{name}` is not a JSON array")
    if len(values) > MAX_BATCH:
        raise Rejected("too_large", f"an entry takes at most {MAX_BATCH:,} items")
    return values


def text_fault(text: object) -> str | None:
    if not isinstance(text, str):
        return "not_text"
    if not text or text.isspace():
        return "empty_text"
    if len(text) > MAX_TEXT:
        return "too_large"
    return None if _is_unicode(text) else "invalid_utf8"


def as_key(value: object) -> str | None:
    """An id, label or source as text, or None if it cannot be one. Whole numbers are welcome."""
    text = str(value) if type(value) is int else value
    return text if isinstance(text, str) and len(text) <= MAX_ID and _is_unicode(text) else None


def as_text_fields(value: object) -> TextFields | None:
    """Without the empty ones, or None if they are not valid."""
    if not isinstance(value, dict) or len(value) > MAX_FIELDS:
        return None
    given = {name: each for name, each in value.items() if each is not None}
    if not all(name and is_name(name) and isinstance(each, str) for name, each in given.items()):
        return None
    joined = "".join(given.values())
    if len(joined) > MAX_FIELD_CHARACTERS or not _is_unicode(joined):
        return None
    return {name: each for name, each in given.items() if each.strip()}


def subject_of(fields: TextFields | None) -> str:
    """It stands in for an empty text, since many tickets say it all there."""
    return next((value for name, value in (fields or {}).items() if name.lower() == "subject"), "")


def fields_column(fields: Fields, size: int, *, many: bool) -> list[Any]:
    """The entry's `fields` for each of its items, as they were sent."""
    if b"fields" not in fields:
        return [None] * size
    if not many:
        try:
            return [json.loads(decode(fields[b"fields"]) or "null")]
        except (ValueError, RecursionError):
            raise malformed("`fields` is not JSON") from None
    if len(column := decode_array(fields, "fields")) != size:
        raise malformed("`fields` must have an object or a null for each item")
    return column


def flag(fields: Fields, name: str) -> bool:
    value = fields.get(name.encode(), b"").lower()
    if value not in (b"", b"0", b"false", b"1", b"true"):
        raise malformed(f"`{name}` must be 1 or 0")
    return value in (b"1", b"true")


def malformed(message: str) -> Rejected:
    return Rejected("malformed", message)


def _name(value: bytes, field: str) -> str:
    if is_name(name := decode(value)):
        return name
    raise malformed(f"`{field}` must be printable text of at most {MAX_NAME} characters")


def _digest(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
