"""Feedback from an RQ job goes through the feedback stream, to take its place in the order."""

import time
from hashlib import sha256
from typing import Any

from bayesq.producer.calls.outgoing import OutgoingRequest, checked_name
from bayesq.protocol import connection
from bayesq.protocol.errors import Busy, Timeout, Unavailable
from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.wire.fields import PRIVATE, Fields, entry_time
from bayesq.worker.process.machine import WAIT_MS
from bayesq.worker.process.state import WorkerState

_PATIENCE_SECONDS = 300
_STOPPING_SECONDS = 2
_RECEIPT_SECONDS = 120  # once read; a rerun of the job may want it again


def relay_feedback(worker: WorkerState, values: dict[str, Any]) -> Fields:
    """Returns the answer."""
    namespace, redis, keys = worker.namespace, worker.namespace.redis, worker.namespace.keys
    private = PRIVATE + sha256(str(values["token"]).encode(errors="replace")).hexdigest()[:24]
    reply_to = checked_name(values.get("reply_to") or private, "reply_to")
    request = OutgoingRequest(FEEDBACK, **values | {"reply_to": reply_to})
    now_ms = 1000 * redis.time()[0]
    stream, entry = keys.reply_stream(reply_to), _submit(namespace, request)
    # On a rerun the entry is from earlier, and after the clock has stepped back it lies ahead.
    seen: bytes | int = min(now_ms, entry_time(entry.decode())) - 1
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        # Looked at first: if it is gone by now, its answer must be there to read.
        is_waiting = redis.xrange(keys.feedback, entry, entry)
        reply = redis.xread({stream: seen}, count=1000, block=WAIT_MS if is_waiting else None)
        for seen, answer in reply[0][1] if reply else ():  # noqa: B007 (it is where to go on from)
            if answer.get(b"request") == entry and answer.get(b"kind") == b"feedback":
                if reply_to == private:
                    redis.expire(stream, _RECEIPT_SECONDS)
                if (
                    answer.get(b"outcome") == b"rejected"
                ):  # nothing changed, so a Retry may ask anew
                    redis.hdel(keys.tokens(FEEDBACK), request.retry_key)
                return dict(answer)
        if not is_waiting and not reply:  # either a failover lost it, or it was applied long ago
            served, entry = entry, _submit(namespace, request)
            if entry == served:
                raise Unavailable("the feedback was served, but its receipt has expired")
        if worker.stopping.is_set():
            deadline = min(deadline, time.monotonic() + _STOPPING_SECONDS)
    raise Timeout("the feedback is queued, but was not applied in time")


def _submit(namespace: Namespace, request: OutgoingRequest) -> bytes:
    [(state, entry)] = connection.run(namespace.pool, [request.submission(namespace.settings)])
    if state == b"refused":
        raise Busy(entry.decode())
    return bytes(entry)
