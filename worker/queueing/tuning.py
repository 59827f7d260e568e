"""Asks for a model to be tuned."""

from rq import Queue
from rq.job import JobStatus

from bayesq.model_store.records import Head
from bayesq.worker.queueing.safe_job import MODULE

_RETRY_SECONDS = 60  # a failed job keeps its place for this long


def request_tuning(queue: Queue, head: Head) -> JobStatus:
    """Enqueues the job unless the model has one, and returns that job's status."""
    job_id = _job_id(head)
    job = queue.fetch_job(job_id) or queue.enqueue(
        f"{MODULE}.tune", model=head.name, job_id=job_id, result_ttl=0, failure_ttl=_RETRY_SECONDS
    )
    return job.get_status(refresh=False)


class OneAtATime:
    """A tuning serves other jobs between its slices, which a pile of tunings could not."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._last: str | None = None

    def request(self, head: Head) -> None:
        """Does nothing while the last one is under way. Upkeep comes back to every model."""
        earlier = self._queue.fetch_job(self._last) if self._last else None
        if not earlier or earlier.get_status(refresh=False) == JobStatus.FAILED:
            request_tuning(self._queue, head)
            self._last = _job_id(head)


def _job_id(head: Head) -> str:
    return f"bayesq-tune-{head.state.id}"
