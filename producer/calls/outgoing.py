"""Builds request entries."""

import json
import secrets
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from bayesq.protocol.errors import ConfigError
from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.limits import MAX_ID, MAX_NAME, MAX_TEXT, MESSAGES
from bayesq.protocol.scripts import Command, Script, lua
from bayesq.protocol.settings import Settings
from bayesq.protocol.wire.feedback import QUEUED_AFTER, frees_memory
from bayesq.protocol.wire.fields import ENTRIES_LUA, Fields, as_key, is_name, retry_key

GivenFields = Mapping[str, str] | None

_SUBMIT_LUA = lua("bayesq.producer", "submit", FEEDBACK=FEEDBACK, QUEUED_AFTER=QUEUED_AFTER)
_SUBMIT = Script(ENTRIES_LUA, _SUBMIT_LUA)
_SUBMIT_WHEN_FULL = Script(ENTRIES_LUA, _SUBMIT_LUA, flags="allow-oom")


class OutgoingRequest:
    """One entry. Its token stays the same however often it is sent."""

    def __init__(self, queue: str, awaited: Sequence[str] = (), **values: Any) -> None:
        self.queue, self.awaited = queue, awaited
        self.fields = encode_fields(**{"token": secrets.token_hex(12), **values})
        self.token = self.fields[b"token"]
        self.retry_key = retry_key(self.fields)
        self.frees_memory = frees_memory(self.fields)

    def submission(self, settings: Settings, results: str = "") -> Command:
        """The command that queues it, if the stream `results` has room. It is safe to repeat."""
        free = self.frees_memory
        limits = (0, 0) if free else (settings.max_backlog, settings.max_backlog_bytes)
        return (_SUBMIT_WHEN_FULL if free else _SUBMIT).command(
            settings.keys,
            *(self.queue, self.retry_key, results, *limits),
            msgspec.json.encode(self.awaited),
            *chain.from_iterable(self.fields.items()),
        )


def encode_fields(**values: Any) -> Fields:
    return {name.encode(): _encode(value) for name, value in values.items() if value is not None}


def checked_name(value: str, what: str) -> str:
    if not isinstance(value, str) or not value or not is_name(value):
        raise ConfigError(f"{what} must be printable text of 1 to {MAX_NAME} characters")
    return value


def as_plain_key(value: object) -> str | None:
    """Like `as_key`, and takes NumPy's strings and integers too."""
    return as_key(value if isinstance(value, int) else _plain(value))


def checked_id(value: object) -> str:
    if id := as_plain_key(value):
        return id
    raise ConfigError(
        MESSAGES["invalid_id"]
        if id is None and value is not None
        else f"an id takes 1 to {MAX_ID:,} characters"
    )


def checked_text(text: object) -> str:
    if isinstance(text, str):
        return text
    raise TypeError(f"the text must be a str, not {type(text).__name__}")


def checked_fields(fields: object) -> GivenFields:
    if fields is None or isinstance(fields, Mapping):
        return fields
    raise TypeError(f"the fields must be a mapping, not {type(fields).__name__}")


def column(items: Sequence[Any], name: str) -> list[Any] | None:
    """One key of a batch of mappings, or None where no item has it."""
    if not all(isinstance(item, Mapping) for item in items):
        raise TypeError('each item must be a mapping, such as {"text": ..., "label": ...}')
    values = [item.get(name) for item in items]
    return None if values.count(None) == len(values) else values


def _encode(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=_plain).encode()
    if not isinstance(value, list):
        return str(value)[: MAX_TEXT + 1].encode("utf-8", "surrogatepass")
    try:
        if len(data := msgspec.json.encode(value, enc_hook=_plain)) <= MAX_TEXT:
            return data
        return msgspec.json.encode([_sendable(item) for item in value], enc_hook=_plain)
    except UnicodeEncodeError:
        # Lone surrogates go as escapes, so that the worker refuses only the texts that have them.
        return json.dumps([_sendable(item) for item in value], default=_plain).encode()


def _sendable(item: Any) -> Any:
    """Cuts an endless text to a length that can travel and is still refused."""
    return item[: MAX_TEXT + 1] if isinstance(item, str) else item


def _plain(item: Any) -> Any:
    """NumPy's strings and integers are what they look like; anything else is no text."""
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, Mapping):
        return dict(item)
    return item.__index__() if hasattr(item, "__index__") else False
