"""The RQ worker. Where RQ's would wait for a job, this one serves the streams."""

import os
import signal
import threading
import time
import warnings
import zlib
from contextlib import suppress
from types import FrameType
from typing import Any, ClassVar

from redis import RedisError
from rq import Queue, SimpleWorker, worker_registration
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus

from bayesq.producer.errors import ConfigError, Rejected
from bayesq.worker.link import Link
from bayesq.worker.logs import log, log_failure
from bayesq.worker.presence import Presence
from bayesq.worker.queueing.safe_job import NoTimeout, SafeJob, next_job, open_queue
from bayesq.worker.queueing.tuning import OneAtATime
from bayesq.worker.service import Service

_WAIT_MS = 400
_ALIVE_SECONDS = 10  # how long RQ trusts a silent worker, and the job that it runs
_MAINTENANCE_SECONDS = 3
_MOST_NESTED = 3  # a user's job, inside a tuning that `train` waits for, inside one of upkeep's
_LAST_BATCH_SECONDS = 3.5


class Worker(SimpleWorker):
    death_penalty_class = NoTimeout
    last_cleaned_at: Any
    current: ClassVar["Worker | None"] = None  # for the jobs, which RQ calls as plain functions

    def __init__(self, link: Link, presence: Presence) -> None:
        self._queue = open_queue(link.settings.namespace, link.redis)
        super().__init__(
            [self._queue],
            name=presence.facts.name,
            connection=link.redis,
            job_class=SafeJob,
            serializer=JSONSerializer,
            worker_ttl=_ALIVE_SECONDS,
            maintenance_interval=_MAINTENANCE_SECONDS,
            log_job_description=False,
        )
        self.link, self._presence = link, presence
        self.service = Service(link, presence, OneAtATime(self._queue).request)
        self.fatal: ConfigError | None = None
        self._idle = threading.Event()
        self._no_jobs_until = 0.0
        self._rejected: Job | None = None  # the last job to fail, if it could never succeed

    @property
    def stopping(self) -> bool:
        return self._stop_requested

    def run(self) -> None:
        Worker.current = self
        threading.Thread(target=self._ring_for_jobs, daemon=True).start()
        self.work()

    def breathe(self, wait_ms: int = 0) -> bool:
        """For a long job to call between its slices. Returns whether anything else was served."""
        worked = self.service.step(wait_ms)
        if len(self.executions) < _MOST_NESTED and (job := self._next_job()):
            self.execute_job(job, self._queue)
            return True
        return worked

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        wait_ms = 0
        while not self._stop_requested:
            try:
                self.service.step(wait_ms)
            except ConfigError as error:
                self.fatal = error
                break
            except Exception as error:
                # Dying hands the entries in hand to the path that isolates a bad one.
                log_failure("serving the streams", error)
                os._exit(os.EX_SOFTWARE)
            if job := self._next_job():
                return job, self._queue
            self._state = WorkerStatus.SUSPENDED if self.service.suspended else WorkerStatus.IDLE
            if self.should_run_maintenance_tasks:
                self.run_maintenance_tasks()
            if not self.service.jobs_waiting and not self.service.suspended:
                self._idle.set()
            wait_ms = _WAIT_MS
        return None

    def execute_job(self, job: Job, queue: Queue) -> None:
        running = set(self.executions)
        try:
            super().execute_job(job, queue)
            status = job.get_status(refresh=False)
            if status == JobStatus.FINISHED or (
                status == JobStatus.FAILED and job is self._rejected
            ):
                self._scrub(job)
        except Exception as error:  # the job stays in RQ's registries, which recover it
            if not isinstance(error, RedisError):
                log_failure(f"running job {job.id!r}", error)
        finally:
            for execution in set(self.executions) - running:
                del self.executions[execution]

    def run_maintenance_tasks(self) -> None:
        try:
            # A worker that dies with one of RQ's locks would stop recovery for up to 15 minutes.
            started = self._queue.started_job_registry
            for lock in self._queue.registry_cleaning_key, started.cleanup_lock_key:
                self.connection.expire(lock, _ALIVE_SECONDS, lt=True)
            self.clean_registries()
            if self.connection.zcount(self._queue.scheduled_job_registry.key, 0, time.time()):
                self._start_scheduler(burst=True, logging_level=None)  # retries with an interval
        except Exception as error:
            if not isinstance(error, RedisError):
                log_failure("cleaning RQ's registries", error)
        finally:
            self.scheduler, self.last_cleaned_at = None, now()

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """Lets the batch in hand finish. RQ's would raise in the middle of it."""
        if not self._stop_requested:
            # Redis may not be answering. What is in hand stays there, for another worker.
            signal.signal(signal.SIGALRM, lambda *_: os._exit(os.EX_OK))
            signal.setitimer(signal.ITIMER_REAL, _LAST_BATCH_SECONDS)
        self._stop_requested = True

    def check_for_suspension(self, burst: bool) -> None:
        """Every turn checks for it."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """`Presence` beats for us, from its thread."""

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0.0) -> int:
        return _ALIVE_SECONDS

    def handle_exception(self, job: Job, *exc_info: Any) -> None:
        """RQ's would hand the job's arguments to the log."""
        self._rejected = job if isinstance(exc_info[1], Rejected) else None
        log.warning("job %r failed with %s", job.id, exc_info[0].__name__)

    def bootstrap(self, *_: Any, **__: Any) -> None:
        """Registers through the heartbeat, which keeps trying if Redis is full."""
        self.birth_date = now()
        self._state = WorkerStatus.IDLE
        self.subscribe()
        self._install_signal_handlers()
        self._presence.on_beat, self._presence.facts.ready = self._register, True
        self._presence.beat()

    def teardown(self) -> None:
        self.service.finish()
        self._presence.stop()
        with suppress(RedisError):
            self.register_death()

    def _pubsub_exception_handler(self, exc: Exception, *_: Any) -> None:
        """Keeps listening for the shutdown command after any failure."""
        time.sleep(0.5)

    def _set_ip_address(self, connection: Any) -> None:
        with warnings.catch_warnings(action="ignore"):  # managed servers may deny CLIENT
            super()._set_ip_address(connection)

    def _register(self) -> None:
        self.last_heartbeat = now()
        with self.connection.pipeline(transaction=False) as pipeline:
            pipeline.hset(self.key, mapping={**self.serialize(), "state": self._state})
            pipeline.expire(self.key, _ALIVE_SECONDS)
            pipeline.expire(self.executions_key, _ALIVE_SECONDS)
            worker_registration.register(self, pipeline)
            registry = self._queue.started_job_registry
            for execution in list(self.executions.values()):
                registry.add_execution(execution, pipeline, ttl=_ALIVE_SECONDS, xx=True)
                pipeline.expire(execution.key, _ALIVE_SECONDS)
            pipeline.execute()

    def _next_job(self) -> Job | None:
        if (
            not self.service.jobs_waiting
            or self._stop_requested
            or time.monotonic() < self._no_jobs_until
        ):
            return None
        try:
            return next_job(self._queue)
        except RedisError:  # it is away, or full
            self._no_jobs_until = time.monotonic() + 1
            return None

    def _scrub(self, job: Job) -> None:
        """A job that is over keeps its outcome for a while. Its texts need not stay with it."""
        if job is self._rejected or not job.repeats_left:
            data = zlib.compress(JSONSerializer.dumps([job.func_name, None, [], {}]))
            with self.connection.pipeline() as pipeline:
                pipeline.hset(job.key, mapping={"data": data, "description": str(job.func_name)})
                if pipeline.execute()[0]:  # new fields: it had been deleted already
                    self.connection.delete(job.key)

    def _ring_for_jobs(self) -> None:
        """Redis cannot wait on a list and on streams at once, so a job rings a stream."""
        while True:
            self._idle.wait()
            try:
                if self.connection.blmove(self._queue.key, self._queue.key, 5, "LEFT", "LEFT"):
                    self._idle.clear()
                    self.connection.xadd(
                        f"{self.link.prefix}bell", {"job": 1}, maxlen=1, approximate=False
                    )
            except RedisError:
                time.sleep(1)
