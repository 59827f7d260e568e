"""The functions that RQ jobs may name. They run only in a bayesq worker."""

import time
from typing import Any

import msgspec
from rq import get_current_job
from rq.job import Job

from bayesq.model_store.tuning.requests import is_tuned, request_tuning
from bayesq.producer.calls.outgoing import encode_fields
from bayesq.protocol import connection
from bayesq.protocol.errors import BayesqError, Busy, ConfigError, Rejected
from bayesq.protocol.keys import INBOX
from bayesq.protocol.wire.answers import read_receipts
from bayesq.protocol.wire.fields import DEFAULT_MODEL
from bayesq.protocol.wire.requests import parse_request
from bayesq.worker.classifying.answerer import Answerer
from bayesq.worker.classifying.batch import Batch
from bayesq.worker.process.state import WorkerState
from bayesq.worker.rq.relay import relay_feedback

worker: WorkerState | None = None  # set by the process, since RQ calls jobs as plain functions

_FEEDBACK_FIELDS = (
    *("label", "text", "id", "labels", "texts", "ids", "fields", "forget"),
    *("source", "mode", "model", "reply_to", "token"),
)
_POLL_SECONDS = 0.03


def classify(
    texts: list[str],
    model: str = DEFAULT_MODEL,
    ids: list[str] | None = None,
    reply_to: str | None = None,
    top: int | None = None,
    fields: list[dict[str, str] | None] | None = None,
) -> list[dict[str, Any]]:
    """Answers up to an entry's worth of texts, published and retained like an inbox entry."""
    worker, job = _context()
    if not isinstance(texts, list):
        raise Rejected("malformed", "`texts` must be a list")
    entry = encode_fields(
        texts=texts, fields=fields, model=model, ids=ids, reply_to=reply_to, top=top
    )
    request = parse_request(job.id, entry)
    if request.fault:
        raise Rejected(*request.fault.args)  # a copy, or its traceback would keep the request alive
    seconds, microseconds = worker.namespace.redis.time()
    now = 1_000_000 * seconds + microseconds
    batch = Batch(INBOX, [request], worker.store.epoch(), now, time.monotonic())
    queued_ms = int(1000 * (job.enqueued_at or job.created_at).timestamp())
    columns, commit = Answerer(worker).answer_job(batch, queued_ms)
    connection.run(worker.namespace.pool, [commit])
    results: list[dict[str, Any]] = msgspec.to_builtins(columns.results())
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
    """Has the model's settings fitted to its stored examples, unless they are, and waits for it."""
    worker, _ = _context()
    start, retry = worker.store.find(model), True
    while start and (now := worker.store.find(model)) and not is_tuned(now, start.state):
        if not request_tuning(worker.namespace, model, retry=retry):
            raise BayesqError("tuning failed: see the worker's log")
        if cause := worker.namespace.pause_cause():
            raise Busy(cause)
        if worker.stopping.is_set():
            return
        time.sleep(_POLL_SECONDS)
        retry = False


def _context() -> tuple[WorkerState, Job]:
    job = get_current_job()
    if not worker or not job:
        raise ConfigError("bayesq's jobs need its own workers: start them with `bayesq worker`")
    return worker, job
