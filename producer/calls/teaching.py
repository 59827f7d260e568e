"""Calls that change a model."""

from collections.abc import Callable
from typing import Any

import msgspec

from bayesq.producer.calls.outgoing import (
    GivenFields,
    OutgoingRequest,
    as_plain_key,
    checked_fields,
    checked_id,
    checked_text,
    column,
)
from bayesq.producer.calls.session import Session
from bayesq.producer.calls.steps import Batch, Call
from bayesq.protocol.errors import ConfigError, Rejected
from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.limits import MESSAGES
from bayesq.protocol.wire.answers import Receipt, Summary, read_receipts
from bayesq.protocol.wire.fields import Fields

_BATCH = 1000
Observer = Callable[[list[Receipt]], None]


def feedback(
    session: Session,
    model: str,
    label: str,
    text: str | None,
    fields: GivenFields,
    id: str | None,
    source: str | None,
    wait: bool,
) -> Call[Receipt | None]:
    if not (as_plain_key(label) or "").strip():
        raise Rejected("invalid_label", MESSAGES["invalid_label"])
    values = {"label": label, "fields": checked_fields(fields), **_example(text, id)}
    return _send(session, wait, model=model, source=source, **values)


def forget(
    session: Session, model: str, id: str | None, text: str | None, wait: bool
) -> Call[bool | None]:
    receipt = yield from _send(session, wait, model=model, forget=1, **_example(text, id))
    return receipt.outcome == "forgotten" if receipt else None


def feedback_many(
    session: Session,
    model: str,
    source: str | None,
    mode: str | None,
    wait: bool,
    observe: Observer | None,
) -> Call[Summary | None]:
    summary, ended = Summary(), False

    def next_request() -> Call[dict[str, Any] | None]:
        nonlocal ended
        batch = Batch(_BATCH)
        if not ended:
            yield batch
        ended = not batch.full
        if not batch.items:
            return None
        values = {f"{name}s": column(batch.items, name) for name in ("label", "text", "id")}
        values["fields"] = column(batch.items, "fields")
        values["labels"] = values["labels"] or [None] * len(batch.items)
        return {"queue": FEEDBACK, "model": model, "source": source, "mode": mode, **values}

    def answered(answer: Fields) -> Call[None]:
        if b"outcomes" not in answer:
            _raise_if_rejected(answer)
        receipts = read_receipts(answer)
        numbered = enumerate(receipts, summary.outcomes.total())
        summary.rejected += [(at, receipt) for at, receipt in numbered if receipt.code]
        summary.outcomes.update(receipt.outcome for receipt in receipts)
        if observe:
            observe(receipts)
        yield from ()

    if wait:
        yield from session.ask_many(next_request, answered)
        return summary
    while values := (yield from next_request()):
        yield from session.submit(OutgoingRequest(**values))
    return None


def operate(session: Session, model: str, op: str, args: object) -> Call[int]:
    """Runs an operation in its turn among the feedback. Returns how many examples it changed."""
    answer = yield from session.ask(FEEDBACK, model=model, op=op, args=msgspec.json.encode(args))
    _raise_if_rejected(answer)
    return int(answer[b"changed"])


def _send(session: Session, wait: bool, **values: Any) -> Call[Receipt | None]:
    if not wait:
        yield from session.submit(OutgoingRequest(FEEDBACK, **values))
        return None
    answer = yield from session.ask(FEEDBACK, **values)
    _raise_if_rejected(answer)
    return read_receipts(answer)[0]


def _example(text: str | None, id: str | None) -> dict[str, str | None]:
    if text is None and id is None:
        raise ConfigError(MESSAGES["missing_text"])
    return {
        "text": None if text is None else checked_text(text),
        "id": None if id is None else checked_id(id),
    }


def _raise_if_rejected(answer: Fields) -> None:
    if answer[b"status"] == b"error":
        raise Rejected(answer[b"code"].decode(), answer[b"error"].decode())
