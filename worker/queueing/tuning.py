"""Asks for a model to be tuned."""

from rq import Queue
from rq.job import JobStatus

from bayesq.model_store.records import Head
from bayesq.worker.queueing.safe_job import MODULE

_RETRY_SECONDS = 60  # a failed job keeps its place for this long


def request_tuning(queue: Queue, head: Head) -> JobStatus:
    """Enqueues the job unless the model has one, and returns that job's status."""
    job_id = f"bayesq-tune-{head.state.id}"
    job = queue.fetch_job(job_id) or queue.enqueue(
        f"{MODULE}.tune", model=head.name, job_id=job_id, result_ttl=0, failure_ttl=_RETRY_SECONDS
    )
    return job.get_status(refresh=False)
