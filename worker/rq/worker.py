"""The RQ worker, which runs in the main thread and takes one job at a time."""

import os
import signal
import threading
import time
import warnings
import zlib
from contextlib import suppress
from types import FrameType
from typing import Any

from redis import RedisError
from rq import Queue, SimpleWorker, worker_registration
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus

from bayesq.protocol.errors import Rejected
from bayesq.protocol.logs import log, log_failure
from bayesq.protocol.wire.fields import is_name
from bayesq.worker.classifying.handover import find_worker
from bayesq.worker.process.heartbeat import Heartbeat
from bayesq.worker.process.machine import WAIT_MS
from bayesq.worker.process.state import WorkerState
from bayesq.worker.rq.safe_job import NoTimeout, SafeJob, next_job, open_queue, put_back

_ALIVE_SECONDS = 10  # how long RQ trusts a silent worker, and the job that it runs
_MAINTENANCE_SECONDS = 3
_LAST_BATCH_SECONDS = 3.5
_TUNINGS_AT_ONCE = 4
_PUT_BACK_SECONDS = 0.05  # for the worker that has the model's analyzer to take the job


class Worker(SimpleWorker):
    death_penalty_class = NoTimeout
    last_cleaned_at: Any

    def __init__(self, worker: WorkerState, heartbeat: Heartbeat) -> None:
        namespace = worker.namespace
        self._queue = open_queue(namespace.settings.namespace, namespace.redis)
        super().__init__(
            [self._queue],
            name=worker.name,
            connection=namespace.redis,
            job_class=SafeJob,
            serializer=JSONSerializer,
            worker_ttl=_ALIVE_SECONDS,
            maintenance_interval=_MAINTENANCE_SECONDS,
            log_job_description=False,
        )
        self._keys, self._stopping, self._heartbeat = namespace.keys, worker.stopping, heartbeat
        self._worker = worker
        self._tunings = threading.Semaphore(_TUNINGS_AT_ONCE)

    def listen_for_stop(self) -> None:
        self._install_signal_handlers()

    def sign_off(self) -> None:
        with suppress(RedisError):
            self.register_death()

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        while not self._stop_requested:
            if self.should_run_maintenance_tasks:
                self.run_maintenance_tasks()
            try:
                if job := self._wait_for_job():
                    return job, self._queue
            except RedisError:  # it is away, or full
                time.sleep(WAIT_MS / 1000)
        return None

    def execute_job(self, job: Job, queue: Queue) -> None:
        """A `tune` job only waits for a tuner, for long, so it does that in a thread of its own."""
        assert isinstance(job, SafeJob)
        if job.is_tuning and self._tunings.acquire(blocking=False):
            threading.Thread(target=self._execute_tuning, args=(job,), daemon=True).start()
        else:
            self._execute(job)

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
        self._stopping.set()

    def check_for_suspension(self, burst: bool) -> None:
        """`_wait_for_job` checks for it."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """`Heartbeat` beats for us, from its thread."""

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0.0) -> int:
        return _ALIVE_SECONDS

    def handle_exception(self, job: Job, *exc_info: Any) -> None:
        """RQ's would hand the job's arguments to the log."""
        assert isinstance(job, SafeJob)
        job.was_rejected = isinstance(exc_info[1], Rejected)
        log.warning("job %r failed with %s", job.id, exc_info[0].__name__)

    def bootstrap(self, *_: Any, **__: Any) -> None:
        """Registers through the heartbeat, which keeps trying if Redis is full."""
        self.birth_date = now()
        self._state = WorkerStatus.IDLE
        self.subscribe()
        self._heartbeat.on_beat, self._heartbeat.info.ready = self._register, True
        self._heartbeat.beat()

    def teardown(self) -> None:
        """`sign_off` follows, once the other threads have finished too."""

    def _pubsub_exception_handler(self, exc: Exception, *_: Any) -> None:
        """Keeps listening for the shutdown command after any failure."""
        time.sleep(0.5)

    def _set_connection(self, connection: Any) -> Any:
        """RQ's would raise the pool's socket timeout, for long waits that we never make."""
        return connection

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

    def _wait_for_job(self) -> Job | None:
        # Moving the first job onto itself waits for one without taking it.
        key = self._queue.key
        has_job = self.connection.blmove(key, key, WAIT_MS / 1000, "LEFT", "LEFT")  # type: ignore[arg-type]
        suspended = self.connection.exists(self._keys.rq_suspended)
        self._state = WorkerStatus.SUSPENDED if suspended else WorkerStatus.IDLE
        if has_job and suspended:
            time.sleep(WAIT_MS / 1000)
        if not has_job or suspended or self._stop_requested or not (job := next_job(self._queue)):
            return None
        assert isinstance(job, SafeJob)
        if (model := job.classifying_model) and is_name(model) and find_worker(self._worker, model):
            put_back(self._queue, job)
            time.sleep(_PUT_BACK_SECONDS)
            return None
        return job

    def _execute_tuning(self, job: SafeJob) -> None:
        self._execute(job)
        self._tunings.release()

    def _execute(self, job: SafeJob) -> None:
        try:
            super().execute_job(job, self._queue)
            status = job.get_status(refresh=False)
            if status == JobStatus.FINISHED or (status == JobStatus.FAILED and job.was_rejected):
                self._scrub(job)
        except Exception as error:  # the job stays in RQ's registries, which recover it
            if not isinstance(error, RedisError):
                log_failure(f"running job {job.id!r}", error)
        finally:
            for id, execution in list(self.executions.items()):
                if execution.job_id == job.id:
                    self.executions.pop(id, None)

    def _scrub(self, job: SafeJob) -> None:
        """A job that is over keeps its outcome for a while. Its texts need not stay with it."""
        if job.was_rejected or not job.repeats_left:
            data = zlib.compress(JSONSerializer.dumps([job.func_name, None, [], {}]))
            with self.connection.pipeline() as pipeline:
                pipeline.hset(job.key, mapping={"data": data, "description": str(job.func_name)})
                if pipeline.execute()[0]:  # new fields: it had been deleted already
                    self.connection.delete(job.key)
