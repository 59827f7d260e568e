"""Feedback from an RQ job goes through the feedback stream, to take its place in the order."""

import time
from hashlib import sha256
from typing import Any

from bayesq.producer import connection
from bayesq.producer.calls.outgoing import Outgoing, checked_name
from bayesq.producer.errors import Busy, Timeout
from bayesq.producer.wire.fields import FEEDBACK, PRIVATE, Fields, entry_time, results_stream
from bayesq.worker.queueing.rq_worker import Worker

_PATIENCE_SECONDS = 300
_STOPPING_SECONDS = 2
_WAIT_MS = 5


def relay_feedback(worker: Worker, values: dict[str, Any]) -> Fields:
    """Returns the answer. The worker keeps serving meanwhile: it may be the one to learn it."""
    link, token = worker.link, str(values.get("token", time.time_ns()))
    private = PRIVATE + sha256(token.encode()).hexdigest()[:24]
    reply_to = checked_name(values.get("reply_to") or private, "reply_to")
    request = Outgoing(FEEDBACK, **values | {"reply_to": reply_to})
    [(state, entry)] = connection.run(link.pool, [request.submission(link.settings)])
    if state == b"refused":
        raise Busy(entry.decode())
    stream, after = results_stream(link.prefix, reply_to), f"{entry_time(entry.decode()) - 1}-0"
    deadline, wait_ms = time.monotonic() + _PATIENCE_SECONDS, 0
    while time.monotonic() < deadline:
        worker.service.step(wait_ms)
        for id, answer in link.redis.xrange(stream, f"({after}", count=1000):
            if answer.get(b"request") == entry and answer.get(b"kind") == b"feedback":
                return dict(answer)
            after = id.decode()
        wait_ms = _WAIT_MS
        if worker.stopping:
            deadline = min(deadline, time.monotonic() + _STOPPING_SECONDS)
    raise Timeout("the feedback is queued, but was not applied in time")
