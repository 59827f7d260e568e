"""Workers as RQ workers, and jobs that ask for more than they may."""

import http.server
import json
import os
import pickle
import threading
import zlib
from pathlib import Path

import pytest
from rq import Callback, Queue, Retry, Worker
from rq.command import send_shutdown_command
from rq.job import Dependency
from rq.serializers import JSONSerializer
from rq.suspension import resume, suspend
from rq.webhook import Webhook

from bayesq.producer import NoWorker
from bayesq.protocol.presence import live_workers
from tests.harness import eventually, samples
from tests.reliability import preludes
from tests.reliability.checks import counted, wait_until_frozen

CLASSIFY, FEEDBACK = "bayesq.worker.jobs.classify", "bayesq.worker.jobs.feedback"


def queue_of(service):
    return Queue(service.name, connection=service.redis, serializer=JSONSerializer)


def outcome(job, seconds=30):
    def status():
        return job.connection.hget(job.key, "status")

    eventually(lambda: status() in (b"finished", b"failed"), seconds)
    return status().decode()


def refusal(job):
    assert outcome(job) == "failed"
    return job.latest_result().exc_string.strip().splitlines()[-1]


def planted(service, **fields):
    """Queues a classify job with some of its hash's fields replaced."""
    queue = queue_of(service)
    job = queue.create_job(CLASSIFY, args=(["text"],), status="queued")
    job.save()
    service.redis.hset(job.key, mapping=fields)
    queue.push_job_id(job.id)
    return job


class MakesAFolder:
    """Shows whether it was ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_suspended_workers_serve_nothing_until_they_are_resumed(new_server, new_service):
    service = new_service(new_server().url)
    service.start_worker()
    suspend(service.redis)
    eventually(lambda: Worker.all(service.redis)[0].get_state() == "suspended")
    job = queue_of(service).enqueue(FEEDBACK, label="a", text="by job")
    with pytest.raises(NoWorker, match="rq resume"):
        service.client(timeout=0.5).feedback("a", text="by stream")
    assert "rq resume" in " ".join(service.json("status")["problems"])
    assert (service.store.names(), job.get_status()) == ([], "queued")
    resume(service.redis)
    assert outcome(job) == "finished"
    assert counted(service, "feedback") == {"added": 2}


def test_the_shutdown_command_stops_a_supervised_worker_even_after_a_restart(
    new_server, new_service, start_cli
):
    server = new_server()
    service = new_service(server.url)
    supervisor = start_cli("worker", env=service.env)
    eventually(lambda: Worker.all(service.redis), 120)
    server.kill()
    server.start()
    [worker] = eventually(lambda: Worker.all(service.redis))
    eventually(lambda: service.redis.pubsub_channels())
    send_shutdown_command(service.redis, worker.name)
    assert supervisor.wait(30) == 0
    assert Worker.all(service.redis) == live_workers(service.namespace) == []


@pytest.mark.slow
def test_a_dead_workers_job_is_run_again_though_it_died_with_rqs_locks(new_service):
    service = new_service(worker_timeout=0.5)
    doomed, queue = service.start_worker(preludes.freezes_once_on("icicle")), queue_of(service)
    job = queue.enqueue(FEEDBACK, label="cold", text="an icicle", retry=Retry(1))
    wait_until_frozen(doomed)
    doomed.kill()
    service.redis.set(queue.registry_cleaning_key, 1, ex=899)
    service.redis.set(queue.started_job_registry.cleanup_lock_key, 1, ex=300)
    service.start_worker()
    assert outcome(job, 90) == "finished"
    assert job.return_value()["outcome"] == "added"
    assert counted(service, "feedback") == {"added": 1}


def test_a_retry_with_an_interval_is_scheduled_past_a_malformed_job(service, model):
    queue = queue_of(service)
    broken = queue.create_job(CLASSIFY, args=(["text"],))
    broken.save()
    service.redis.hset(broken.key, "created_at", "yesterday")
    service.redis.zadd(queue.scheduled_job_registry.key, {broken.id: 0})
    job = queue.enqueue(FEEDBACK, label="a", id="x", model=model, retry=Retry(5, interval=1))
    eventually(lambda: job.get_status() == "scheduled")
    service.client(model).feedback("b", text="now it exists", id="x")
    assert outcome(job) == "finished"
    assert job.return_value()["outcome"] == "replaced"


@pytest.mark.parametrize(
    "function",
    ["os.mkdir", "bayesq.worker.jobs.time.sleep", "bayesq.worker.jobs._context", "classify"],
)
def test_a_job_that_names_another_function_fails(service, tmp_path, function):
    job = queue_of(service).enqueue(function, str(tmp_path / "canary"))
    assert "only these functions" in refusal(job)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("function", ["upper", CLASSIFY])
def test_a_job_on_an_instance_fails(service, function):
    job = planted(service, data=json.dumps([function, "instance", [], {}]))
    assert "only these functions" in refusal(job)


def leave_a_mark(job, *_):
    Path(job.meta["canary"]).touch()


@pytest.mark.parametrize("hook", ["on_success", "on_failure", "on_stopped"])
def test_a_job_with_a_callback_fails_every_time_and_calls_nothing(idle, tmp_path, hook):
    idle.start_worker(f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})")
    options = {hook: Callback(leave_a_mark), "meta": {"canary": str(tmp_path / "canary")}}
    job = queue_of(idle).enqueue(CLASSIFY, ["text"], retry=Retry(1), **options)
    assert "callbacks or webhooks" in refusal(job)
    assert not (tmp_path / "canary").exists()


def test_a_job_with_a_webhook_fails_and_calls_nobody(service):
    calls = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            calls.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        url, queue = f"http://127.0.0.1:{listener.server_port}/", queue_of(service)
        hooks = [Webhook(url, status) for status in ("finished", "failed")]
        assert "webhooks" in refusal(queue.enqueue(CLASSIFY, ["text"], webhooks=hooks))
        assert outcome(queue.enqueue(CLASSIFY, ["so the one before is over"])) == "finished"
        listener.shutdown()
    assert calls == []


@pytest.mark.parametrize(
    ("field", "expected"), [("data", "failed"), ("meta", "finished"), ("result", "finished")]
)
def test_nothing_in_a_job_is_unpickled(service, tmp_path, field, expected):
    job = planted(service, **{field: pickle.dumps(MakesAFolder(tmp_path / "canary"))})
    assert outcome(job) == expected
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "fields",
    [{"created_at": "yesterday"}, {"timeout": "soon"}, {"status": b"\xff"}, {"origin": b"\xff"}],
)
def test_a_malformed_job_fails_and_says_so(service, fields):
    assert "malformed" in refusal(planted(service, **fields))


def test_a_job_that_inflates_beyond_the_limit_fails_and_says_so(service):
    assert "larger than" in refusal(planted(service, data=zlib.compress(bytes(129 << 20), 1)))


def test_what_is_no_job_is_dropped_from_the_queue(service, model):
    queue = queue_of(service)
    service.redis.set(f"rq:job:{model}", "not a hash", ex=600)
    service.redis.rpush(queue.key, b"\xff\xfe", "missing", model, "", "a:b")
    assert outcome(queue.enqueue(CLASSIFY, ["text"])) == "finished"
    junk = {b"\xff\xfe", b"missing", model.encode(), b"", b"a:b"}
    assert junk.isdisjoint(service.redis.lrange(queue.intermediate_queue_key, 0, -1))


def test_another_applications_dependent_job_is_queued_as_it_was(idle):
    ours = queue_of(idle).enqueue(CLASSIFY, ["text"])
    theirs = Queue(f"{idle.name}-app", connection=idle.redis)
    dependent = theirs.enqueue(
        "app.route", 1, depends_on=Dependency([ours]), on_success=Callback("app.done")
    )
    fields = ("data", "description", "success_callback_name", "failure_ttl")
    before = idle.redis.hmget(dependent.key, fields)
    idle.start_worker()
    eventually(lambda: theirs.job_ids == [dependent.id])
    assert idle.redis.hmget(dependent.key, fields) == before


def test_a_failed_job_expires_and_its_texts_stay_out_of_the_log(service, trained, model):
    queue, secret = queue_of(service), samples()[0]["text"]
    jobs = [
        queue.enqueue(CLASSIFY, [secret], **{secret: 1}),
        queue.enqueue(CLASSIFY, secret, model=model),
        queue.enqueue(FEEDBACK, text=secret, lable="typo"),
        queue.enqueue(secret),
    ]
    assert [outcome(job) for job in jobs] == ["failed"] * 4
    assert "feedback takes these fields" in refusal(jobs[2])
    assert secret not in service.log()
    for job in jobs:
        for key in job.key, f"rq:results:{job.id}":
            assert 0 < service.redis.ttl(key) <= 7 * 86_400
