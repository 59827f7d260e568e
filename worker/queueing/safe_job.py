"""An RQ job that can run only our functions. RQ's own imports whatever a job names."""

import zlib
from collections.abc import Callable
from typing import Any

from redis import Redis
from rq import Queue
from rq.exceptions import NoSuchJobError
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from bayesq.producer.wire.limits import MAX_ENTRY

MODULE = "bayesq.worker.jobs"
FUNCTIONS = ("classify", "feedback", "tune")
_HOOKS = (b"success_callback_name", b"failure_callback_name", b"stopped_callback_name", b"webhooks")
_MOST_BYTES = 8 * MAX_ENTRY


class RefusedJob(Exception):
    """The job asks for something that a bayesq worker does not do."""


class SafeJob(Job):
    _hooked = False

    def restore(self, raw_data: dict[bytes, bytes]) -> None:
        self._hooked = any(raw_data.get(hook) for hook in _HOOKS)
        try:
            _check_size(raw_data[b"data"])
            super().restore({name: value for name, value in raw_data.items() if name not in _HOOKS})
        except Exception:
            # RQ steps over a job that is missing, but stops at one that is malformed.
            raise NoSuchJobError(f"job {self.id} is malformed") from None
        self.description = f"job {self.id}"  # RQ's quotes the arguments, and it is logged

    @property
    def func(self) -> Callable[..., Any]:
        from bayesq.worker import jobs

        module, _, name = str(self.func_name).rpartition(".")
        if module != MODULE or name not in FUNCTIONS or self.instance is not None:
            raise RefusedJob(f"only these functions of {MODULE} are run: {', '.join(FUNCTIONS)}")
        if self._hooked:
            raise RefusedJob("jobs with callbacks or webhooks are not run")
        function: Callable[..., Any] = getattr(jobs, name)
        return function


class NoTimeout(BaseDeathPenalty):
    """A job serves the streams between its slices, so an alarm could land in any of that work."""

    def setup_death_penalty(self) -> None:
        pass

    def cancel_death_penalty(self) -> None:
        pass


def open_queue(namespace: str, redis: Redis) -> Queue:
    return Queue(namespace, connection=redis, job_class=SafeJob, serializer=JSONSerializer)


def _check_size(data: bytes) -> None:
    try:
        size = len(zlib.decompressobj().decompress(data, _MOST_BYTES))
    except zlib.error:  # RQ takes such data as it is
        size = len(data)
    if size >= _MOST_BYTES:
        raise RefusedJob("too large")
