"""An RQ job that can run only our functions. RQ's own imports whatever a job names."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import Redis, ResponseError
from rq import Queue
from rq.exceptions import DeserializationError, NoSuchJobError
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from bayesq.protocol.limits import MAX_ENTRY
from bayesq.protocol.wire.fields import DEFAULT_MODEL

MODULE = "bayesq.worker.jobs"
FUNCTIONS = ("classify", "feedback", "tune")
_HOOKS = (b"success_callback_name", b"failure_callback_name", b"stopped_callback_name", b"webhooks")
# RQ would inflate `exc_info`, which a job that it runs does not have, to any size.
_UNREAD = (*_HOOKS, b"exc_info")
_ALTERED = (*_HOOKS, b"data", b"description", b"failure_ttl")
_MOST_BYTES = 4 * MAX_ENTRY  # its JSON escapes every character that is not ASCII
_TOO_LARGE = f"the job is larger than {_MOST_BYTES >> 20} MB"
_NO_CALL = b'["", null, [], {}]'
_FAILED_SECONDS = 7 * 86_400  # a failed job holds its texts, and RQ would keep it for a year


class RefusedJob(Exception):
    """The job asks for something that a bayesq worker does not do."""


class SafeJob(Job):
    _refusal = ""
    _restored = False
    was_rejected = False  # it failed in a way that another run cannot mend

    def restore(self, raw_data: dict[bytes, bytes]) -> None:
        if b"data" not in raw_data:
            raise NoSuchJobError(f"there is no job {self.id!r}")  # RQ's would quote the hash
        self._restored, self._refusal = True, _refusal(raw_data)
        fields = {name: value for name, value in raw_data.items() if name not in _UNREAD}
        try:
            super().restore(fields | {b"data": _NO_CALL} if self._refusal == _TOO_LARGE else fields)
        except Exception:
            # Raising would stop RQ at this job in every registry, so it becomes one that fails.
            self._refusal = "the job's hash is malformed"
            origin = raw_data.get(b"origin", b"").decode(errors="replace").encode()
            super().restore({b"data": _NO_CALL, b"origin": origin, b"status": b"queued"})
        self.description = f"job {self.id!r}"  # RQ's quotes the arguments, and it is logged
        if self.failure_ttl is None:
            self.failure_ttl = _FAILED_SECONDS

    def to_dict(self, include_meta: bool = True, include_result: bool = True) -> dict[str, Any]:
        """RQ saves a job to queue it again, also a dependent that is another application's."""
        fields = super().to_dict(include_meta, include_result)
        altered = _ALTERED if self._restored else ()
        return {name: value for name, value in fields.items() if name.encode() not in altered}

    @property
    def is_tuning(self) -> bool:
        with suppress(DeserializationError):
            return self.func_name == f"{MODULE}.tune"
        return False

    @property
    def classifying_model(self) -> str | None:
        """The model that a `classify` job names."""
        with suppress(DeserializationError, TypeError, AttributeError, KeyError):
            if self.func_name == f"{MODULE}.classify":
                return str([*self.args[1:], self.kwargs.get("model", DEFAULT_MODEL)][0])
        return None

    @property
    def func(self) -> Callable[..., Any]:
        if self._refusal:
            raise RefusedJob(self._refusal)
        module, _, name = str(self.func_name).rpartition(".")
        if module != MODULE or name not in FUNCTIONS or self.instance is not None:
            raise RefusedJob(f"only these functions of {MODULE} are run: {', '.join(FUNCTIONS)}")
        function: Callable[..., Any] = super().func
        return function


class NoTimeout(BaseDeathPenalty):
    """An alarm could land while a job holds a model, and the stop's deadline needs that signal."""

    def setup_death_penalty(self) -> None:
        pass

    def cancel_death_penalty(self) -> None:
        pass


def open_queue(namespace: str, redis: Redis) -> Queue:
    return Queue(namespace, connection=redis, job_class=SafeJob, serializer=JSONSerializer)


def next_job(queue: Queue) -> Job | None:
    """Like RQ's dequeue, but drops what is no job. That would block RQ's recovery of real ones."""
    redis: Any = queue.connection
    while (id := redis.lmove(queue.key, queue.intermediate_queue_key)) is not None:
        try:
            job = SafeJob.fetch(id.decode(), redis, JSONSerializer)
        except (NoSuchJobError, ValueError):
            pass
        except ResponseError as error:
            if not str(error).startswith("WRONGTYPE"):
                raise
        else:
            if job.id.encode() == id:
                job.origin = queue.name  # RQ files the job under this name, whatever it is
                return job
        redis.lrem(queue.intermediate_queue_key, 1, id)
    return None


def put_back(queue: Queue, job: Job) -> None:
    with queue.connection.pipeline() as pipeline:
        pipeline.lrem(queue.intermediate_queue_key, 1, job.id)
        pipeline.rpush(queue.key, job.id)
        pipeline.execute()


def _refusal(raw_data: dict[bytes, bytes]) -> str:
    try:
        size = len(zlib.decompressobj().decompress(raw_data[b"data"], _MOST_BYTES))
    except zlib.error:  # RQ takes such data as it is
        size = len(raw_data[b"data"])
    if size >= _MOST_BYTES:
        return _TOO_LARGE
    return "jobs with callbacks or webhooks are not run" if any(map(raw_data.get, _HOOKS)) else ""
