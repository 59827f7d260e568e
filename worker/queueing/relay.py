"""Feedback from an RQ job goes through the feedback stream, to take its place in the order."""

import time
from hashlib import sha256
from typing import Any

from bayesq.producer import connection
from bayesq.producer.calls.outgoing import Outgoing, checked_name
from bayesq.producer.errors import Busy, Timeout, Unavailable
from bayesq.producer.wire.fields import FEEDBACK, PRIVATE, Fields, entry_time, results_stream
from bayesq.worker.link import Link
from bayesq.worker.queueing.rq_worker import Worker

_PATIENCE_SECONDS = 300
_STOPPING_SECONDS = 2
_RECEIPT_SECONDS = 120  # once read; a rerun of the job may want it again
_WAIT_MS = 5


def relay_feedback(worker: Worker, values: dict[str, Any]) -> Fields:
    """Returns the answer. The worker keeps serving meanwhile: it may be the one to learn it."""
    link, token = worker.link, str(values.get("token", time.time_ns()))
    private = PRIVATE + sha256(token.encode(errors="replace")).hexdigest()[:24]
    reply_to = checked_name(values.get("reply_to") or private, "reply_to")
    request = Outgoing(FEEDBACK, **values | {"reply_to": reply_to})
    stream, entry = results_stream(link.prefix, reply_to), _submit(link, request)
    deadline, wait_ms = time.monotonic() + _PATIENCE_SECONDS, 0
    while time.monotonic() < deadline:
        worker.service.step(wait_ms)
        waiting = link.redis.xrange(link.prefix + FEEDBACK, entry, entry)
        if answer := _answer(link, stream, entry):
            if reply_to == private:
                link.redis.expire(stream, _RECEIPT_SECONDS)
            if answer.get(b"outcome") == b"rejected":  # nothing changed, so a Retry may ask anew
                link.redis.hdel(f"{link.prefix}tokens:{FEEDBACK}", request.retry_key)
            return answer
        if not waiting:  # either a failover lost it, or it was applied long ago
            served, entry = entry, _submit(link, request)
            if entry == served:
                raise Unavailable("the feedback was served, but its receipt has expired")
        wait_ms = _WAIT_MS
        if worker.stopping:
            deadline = min(deadline, time.monotonic() + _STOPPING_SECONDS)
    raise Timeout("the feedback is queued, but was not applied in time")


def _submit(link: Link, request: Outgoing) -> bytes:
    [(state, entry)] = connection.run(link.pool, [request.submission(link.settings)])
    if state == b"refused":
        raise Busy(entry.decode())
    return bytes(entry)


def _answer(link: Link, stream: str, entry: bytes) -> Fields | None:
    start = str(entry_time(entry.decode()))
    while page := link.redis.xrange(stream, start, count=1000):
        for _, answer in page:
            if answer.get(b"request") == entry and answer.get(b"kind") == b"feedback":
                return dict(answer)
        start = f"({page[-1][0].decode()}"
    return None
