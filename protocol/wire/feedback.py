"""Reads a feedback entry: examples to learn or forget, or an operation on a model."""

from typing import Any, NamedTuple

from msgspec import field

from bayesq.protocol.errors import Rejected
from bayesq.protocol.wire.fields import (
    Envelope,
    Fields,
    as_key,
    decode,
    decode_array,
    flag,
    id_for,
    malformed,
    text_fault,
)

# Training never replaces a correction, unless it overwrites. Neither counts as live quality.
MODES = ("", "train", "overwrite")


class Item(NamedTuple):
    id: str
    text: str | None
    label: str
    fault: str | None


class Feedback(Envelope, gc=False):
    items: list[Item] = field(default_factory=list)
    forget: bool = False
    source: str = ""
    mode: str = ""
    op: str = ""
    args: bytes = b"{}"

    @property
    def frees_memory(self) -> bool:
        return self.forget or self.op == "delete"


def parse_feedback(entry: str, fields: Fields) -> Feedback:
    feedback = Feedback(entry)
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
    feedback.items = [_item(*each, forget) for each in zip(ids, texts, labels, strict=True)]


def _item(given_id: Any, text: Any, given_label: Any, forget: bool) -> Item:
    id = "" if given_id is None else as_key(given_id)
    label = (as_key(given_label) or "").strip()
    fault = None if text is None or (forget and id) else text_fault(text)
    if id is None:
        fault = "invalid_id"
    elif not id and text is None:
        fault = "missing_text"
    elif not id and not fault:
        id = id_for(text)
    if not (fault or forget or label):
        fault = "invalid_label"
    return Item(id or "", text, label, fault)
