"""Reads a feedback entry: examples to learn or forget, or an operation on a model."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from bayesq.protocol.errors import Rejected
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
    id_for,
    malformed,
    subject_of,
    text_fault,
)

# Training never replaces a correction, unless it overwrites. Neither counts as live quality.
MODES = ("", "train", "overwrite")
# Clients add this field: the newest entries that were waiting in the inbox and in bulk.
QUEUED_AFTER = "queued_after"
_QUEUED_AFTER = re.compile(rb"\d{1,20}-\d{1,20} \d{1,20}-\d{1,20}")
# A recount drops the old counts first, and its model answers nothing until it is done.
_FREEING = (b"delete", b"import", b"revert", b"abandon_rebuild", b"recount")


class Item(NamedTuple):
    id: str
    text: str | None
    fields: TextFields | None  # None where none were given
    label: str
    fault: str | None
    has_own_id: bool  # as against one derived from its text


class Feedback(Envelope, gc=False):
    items: list[Item] = field(default_factory=list)
    forget: bool = False
    source: str = ""
    mode: str = ""
    op: str = ""
    args: bytes = b"{}"
    position: str = ""  # when it was sent, among the texts; `versions.lua` reads it


class _SetArguments(Struct):
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    lock_labels: bool | None = None


def frees_memory(fields: Fields) -> bool:
    """Whether an entry is served however short memory is."""
    with suppress(Rejected, msgspec.DecodeError, UnicodeError, RecursionError):
        if (op := fields.get(b"op")) != b"set":
            return op in _FREEING if op else flag(fields, "forget")
        # Ahead of its turn, a recipe or a lock would change what earlier feedback does.
        given = msgspec.json.decode(fields.get(b"args", b"{}"), type=_SetArguments)
        return bool(given.options.get("window")) and not given.recipe and given.lock_labels is None
    return False


def parse_feedback(entry: str, fields: Fields) -> Feedback:
    queued = _QUEUED_AFTER.fullmatch(fields.get(QUEUED_AFTER.encode(), b""))
    feedback = Feedback(entry, position=f"{entry} {queued[0].decode()}" if queued else entry)
    try:
        feedback.open(fields)
        if op := fields.get(b"op"):
            feedback.op, feedback.args = decode(op), fields.get(b"args", b"{}")
        else:
            _read_examples(feedback, fields)
    except Rejected as fault:
        feedback.refuse(fault)
        feedback.many, feedback.items = False, []
    return feedback


def columns(fields: Fields, *names: str) -> tuple[bool, list[list[Any]]]:
    """Whether the entry is a batch, and a list of equal length for each singular field name."""
    single = {name: decode(fields[name.encode()]) for name in names if name.encode() in fields}
    many = {
        name: decode_array(fields, f"{name}s") for name in names if f"{name}s".encode() in fields
    }
    if not many:
        return False, [[single.get(name)] for name in names]
    size, *others = set(map(len, many.values()))
    if single or others:
        raise malformed("give one item's fields, or arrays of equal length, and not both")
    return True, [many.get(name, [None] * size) for name in names]


def _read_examples(feedback: Feedback, fields: Fields) -> None:
    forget, mode = flag(fields, "forget"), decode(fields.get(b"mode", b""))
    source = as_key(decode(fields.get(b"source", b"")))
    if source is None or mode not in MODES:
        raise malformed("`source` or `mode` is not valid")
    feedback.many, (ids, texts, labels) = columns(fields, "id", "text", "label")
    if forget and any(labels):
        raise malformed("`forget` does not go with a label")
    feedback.forget, feedback.source, feedback.mode = forget, source, mode
    given = zip(
        ids, texts, fields_column(fields, len(ids), many=feedback.many), labels, strict=True
    )
    feedback.items = [_item(*each, forget) for each in given]


def _item(given_id: Any, text: Any, given_fields: Any, given_label: Any, forget: bool) -> Item:
    id = "" if given_id is None else as_key(given_id)
    label = (as_key(given_label) or "").strip()
    fault = None if text is None or (forget and id) else text_fault(text)
    fields = None if given_fields is None else as_text_fields(given_fields)
    if fault == "empty_text" and (subject := subject_of(fields)):
        text, fault = subject, None
    if id is None:
        fault = "invalid_id"
    elif not id and text is None:
        fault = "missing_text"
    elif not id and not fault:
        id = id_for(text, fields)
    if fields is None and given_fields is not None:
        fault = fault or "invalid_fields"
    if not (fault or forget or label):
        fault = "invalid_label"
    return Item(id or "", text, fields, label, fault, has_own_id=given_id not in (None, ""))
