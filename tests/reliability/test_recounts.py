"""A model that another version counted is served again without help, whatever else goes on."""

import pytest

from tests.harness import eventually
from tests.reliability import preludes
from tests.reliability.checks import answers
from tests.reliability.tickets import fill_to
from tests.service.helpers import FEW, run_job


@pytest.fixture
def service(new_server, new_service):
    """With a model, and the worker that counted it."""
    service = new_service(new_server().url)
    service.start_worker()
    service.client().feedback_many(FEW, mode="train")
    return service


def test_a_recount_runs_while_learning_is_paused(service):
    service.stop_workers()
    service.redis.setrange("ballast", 40 << 20, "x")
    fill_to(service, 0.82)
    service.start_worker(preludes.OTHER_ANALYZER)
    eventually(lambda: service.redis.exists(service.keys.learning_paused))
    assert service.client(timeout=15).classify("where is my parcel").label == "delivery"


def test_a_recount_runs_while_a_text_and_feedback_are_both_retried_after_a_crash(service):
    client, inbox = service.client(), service.keys.inbox
    client.classify("so that the group exists")
    service.stop_workers()
    client.submit("where is my parcel")
    service.redis.xreadgroup("workers", "a dead worker", {inbox: ">"})
    client.feedback("bug", text="a black screen", wait=False)
    service.redis.hset(service.keys.learner, "owner", "a dead worker")
    service.start_worker(preludes.OTHER_ANALYZER)
    service.drain(15)
    assert [each.label for each in answers(service)] == ["delivery"]


def test_a_stop_during_a_recount_is_no_crash(service, tmp_path):
    service.stop_workers()
    gate = preludes.Gate(tmp_path)
    gate.close()
    recounting = gate.prelude("model_store.storage.edit", "Edit", "backfill", "True")
    worker = service.start_worker(preludes.OTHER_ANALYZER + recounting)
    service.client().submit("where is my parcel")
    gate.wait_until_reached()
    worker.terminate()

    def holders():
        pending = service.redis.xpending(service.keys.inbox, "workers")["consumers"]
        return [each["name"].decode() for each in pending]

    eventually(lambda: holders() == [f"for {worker.name}"], 3)
    gate.open()
    service.start_worker(preludes.OTHER_ANALYZER)
    service.drain()
    assert [each.label for each in answers(service)] == ["delivery"]


def test_jobs_and_tunings_go_to_the_worker_that_has_the_models_version(service):
    service.start_worker(preludes.OTHER_ANALYZER)
    client = service.client()
    for number in range(4):
        job = run_job(service, "classify", ["where is my parcel"])
        assert job.return_value()[0]["label"] == "delivery"
        client.feedback("bug", text=f"error {number}")
        assert run_job(service, "tune").get_status() == "finished"
    assert " ERROR " not in service.log()
