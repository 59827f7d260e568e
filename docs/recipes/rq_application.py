"""Jobs of an existing RQ application, for its own `rq worker`. They import nothing of bayesq."""

import os
from typing import Any

from redis import Redis
from rq import Queue, Retry
from rq.serializers import JSONSerializer

# The socket's timeout must outlast the wait for a result.
redis = Redis.from_url(os.environ["BAYESQ_REDIS_URL"], socket_timeout=70)
bayesq = Queue(os.environ.get("BAYESQ_NAMESPACE", "bayesq"), redis, serializer=JSONSerializer)


def route(ticket: str, text: str) -> str:
    [answer] = ask("classify", texts=[text], ids=[ticket])
    return answer["label"] if answer["status"] == "ok" else "triage"


def correct(ticket: str, team: str) -> None:
    ask("feedback", id=ticket, label=team, source="helpdesk")


def ask(function: str, **arguments: Any) -> Any:
    job = bayesq.enqueue(
        f"bayesq.worker.jobs.{function}",
        kwargs={"model": "support", **arguments},
        description=function,  # RQ's default would quote the text
        retry=Retry(max=3),  # runs it again if its worker dies
    )
    result = job.latest_result(timeout=60)
    if not result or result.type != result.Type.SUCCESSFUL:
        raise RuntimeError(f"bayesq's job {job.id} failed or was not served")
    return result.return_value
