"""An application that knows only RQ."""

import json
import subprocess
import sys

from bayesq.admin.metrics import ServiceCollector
from tests.harness import eventually
from tests.service.helpers import FEW, rq_queue, run_job, stored


def rq(service, *arguments):
    command = [sys.executable, "-m", "rq.cli", *arguments, "--url", service.url]
    return subprocess.check_output([*command, "--serializer", "json"], text=True)


def test_a_plain_enqueue_of_classify_gets_its_return_value(service, taught):
    job = run_job(service, "classify", ["refund my payment", "上传闪退", ""], model=taught.model)
    results = job.return_value()
    assert [(each["status"], each["label"]) for each in results] == [
        ("ok", "billing"),
        ("ok", "bug"),
        ("error", ""),
    ]
    assert results[0]["confidence"] == taught.classify("refund my payment").confidence
    assert len({each["id"] for each in results}) == 3


def test_the_job_is_published_retained_and_counted_like_an_inbox_entry(service, taught):
    options = {"model": taught.model, "ids": ["a", "b"], "reply_to": taught.model}
    job = run_job(service, "classify", ["refund", "zebra crossing"], **options)
    [answer] = service.entries(f"results:{taught.model}")
    assert (answer["request"], json.loads(answer["ids"])) == (job.id, ["a", "b"])
    counted = [
        sample.value
        for family in ServiceCollector(service.store).collect()
        for sample in family.samples
        if sample.name == "bayesq_classified_total" and sample.labels["model"] == taught.model
    ]
    assert sum(counted) == 2
    assert taught.result("a").label == "billing"
    taught.feedback("roads", id="b")
    assert stored(service, taught.model)["b"] == ("zebra crossing", "roads")


def test_the_feedback_job_takes_the_feedback_fields(service, client):
    def outcome(**fields):
        return run_job(service, "feedback", model=client.model, **fields).return_value()

    assert outcome(id="a", text="refund", label="billing", source="desk") == {
        "id": "a",
        "status": "ok",
        "outcome": "added",
    }
    receipts = outcome(ids=["a", "b", "c"], texts=[None, "parcel", None], labels=["x", "y", "z"])
    assert [each["outcome"] for each in receipts] == ["replaced", "added", "rejected"]
    assert outcome(id="a", forget=True)["outcome"] == "forgotten"
    assert stored(service, client.model) == {"b": ("parcel", "y")}


def test_a_job_that_cannot_be_served_fails_with_its_cause(service, taught):
    for job, cause in (
        (run_job(service, "feedback", model=taught.model, id="x", label="a"), "no stored example"),
        (run_job(service, "classify", "one text", model=taught.model), "must be a list"),
        (run_job(service, "classify", ["a"], ids=["a", "b"]), "differ in length"),
    ):
        assert job.get_status() == "failed"
        assert cause in job.latest_result().exc_string


def test_jobs_enqueued_before_any_worker_ran_are_served_in_order(idle):
    queue = rq_queue(idle)
    for example in FEW:
        queue.enqueue("bayesq.worker.jobs.feedback", **example)
    job = queue.enqueue("bayesq.worker.jobs.classify", ["上传视频会闪退"])
    idle.start_worker()
    assert eventually(lambda: job.return_value(refresh=True))[0]["label"] == "bug"


def test_rq_info_lists_the_worker(service):
    listing = rq(service, "info", service.name, "--only-workers")
    assert service.workers[0].name in listing
    assert "1 workers" in listing
