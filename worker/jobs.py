"""The functions that RQ jobs may name. They run only in a bayesq worker."""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import msgspec
from rq import get_current_job
from rq.job import Job

from bayesq.model_store.errors import ModelError
from bayesq.model_store.storage import leave_one_out
from bayesq.producer.calls.outgoing import encode_fields
from bayesq.producer.errors import ConfigError, Rejected
from bayesq.producer.wire.answers import read_receipts
from bayesq.producer.wire.fields import DEFAULT_MODEL
from bayesq.producer.wire.requests import parse_request
from bayesq.worker.queueing.relay import relay_feedback
from bayesq.worker.queueing.rq_worker import Worker

T = TypeVar("T")
_BUSY_SHARE = 0.1  # of a busy worker's time that tuning takes
_FEEDBACK_FIELDS = (
    *("label", "text", "id", "labels", "texts", "ids", "forget"),
    *("source", "mode", "model", "reply_to", "token"),
)


def classify(
    texts: list[str],
    model: str = DEFAULT_MODEL,
    ids: list[str] | None = None,
    reply_to: str | None = None,
    top: int | None = None,
) -> list[dict[str, Any]]:
    """Answers up to an entry's worth of texts, published and retained like an inbox entry."""
    worker, job = _context()
    if not isinstance(texts, list):
        raise Rejected("malformed", "`texts` must be a list")
    fields = encode_fields(texts=texts, model=model, ids=ids, reply_to=reply_to, top=top)
    request = parse_request(job.id, fields)
    if request.fault:
        raise Rejected(*request.fault.args)  # its own traceback would keep the request for good
    queued = job.enqueued_at or job.created_at
    worker.service.refresh()
    sheet = worker.service.answerer.serve_job(request, int(1000 * queued.timestamp()))
    results: list[dict[str, Any]] = msgspec.to_builtins(sheet.results())
    return results


def feedback(**fields: Any) -> dict[str, Any] | list[dict[str, Any]]:
    """Takes a feedback entry's fields, and returns its receipt, or a list of them, once applied."""
    worker, job = _context()
    if not set(fields).issubset(_FEEDBACK_FIELDS):
        raise Rejected("malformed", f"feedback takes these fields: {', '.join(_FEEDBACK_FIELDS)}")
    # The same for every run of this job, so a rerun after a crash is a retry.
    token = f"{job.id[:100]} {job.created_at.timestamp()} {job.repeats_left}"
    fields = {
        name: int(value) if isinstance(value, bool) else value
        for name, value in fields.items()
        if value is not None
    }
    answer = relay_feedback(worker, {"token": token, **fields})
    if b"outcomes" in answer:
        receipts: list[dict[str, Any]] = msgspec.to_builtins(read_receipts(answer))
        return receipts
    if answer[b"status"] == b"error":
        raise Rejected(answer[b"code"].decode(), answer[b"error"].decode())
    return {
        name: answer[name.encode()].decode()
        for name in ("id", "status", "outcome")
        if name.encode() in answer
    }


def tune(model: str = DEFAULT_MODEL) -> None:
    """Fits the model's settings to its stored examples, leave-one-out."""
    worker, _ = _context()
    models = worker.service.models
    try:
        worker.service.refresh()
        generation = models.replica(model).head.state.generation.id
        tuning = _in_slices(
            worker, leave_one_out.tune(worker.link.store, lambda: models.replica(model))
        )
    except ModelError as error:
        if error.code == "unknown_model":  # deleted meanwhile
            return
        raise
    if tuning:
        args = msgspec.json.encode({"generation": generation, "tuning": tuning})
        relay_feedback(worker, {"model": model, "op": "tuned", "args": args})


def _context() -> tuple[Worker, Job]:
    job = get_current_job()
    if not Worker.current or not job:
        raise ConfigError("bayesq's jobs need its own workers: start them with `bayesq worker`")
    return Worker.current, job


def _in_slices(worker: Worker, work: Generator[None, None, T]) -> T | None:
    """Gives up if the worker must stop."""
    while not worker.stopping:
        started = time.monotonic()
        try:
            next(work)
        except StopIteration as end:
            result: T = end.value
            return result
        resume = started + (time.monotonic() - started) / _BUSY_SHARE
        while worker.breathe() and time.monotonic() < resume and not worker.stopping:
            pass
    return None
