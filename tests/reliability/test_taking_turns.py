"""Slow work on one model holds up no other. A gate keeps that work going for as long as needed."""

import json
import tracemalloc
from contextlib import nullcontext

import pytest

from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.tuning import leave_one_out
from tests.harness import eventually, samples
from tests.reliability import preludes
from tests.reliability.checks import answers
from tests.reliability.proxy import Proxy
from tests.service.helpers import FEW, many, rq_queue, run_job, stored


@pytest.fixture
def gate(tmp_path):
    return preludes.Gate(tmp_path)


def two_models(service, prelude):
    service.start_worker(prelude)
    clients = service.client("small", timeout=20), service.client("slow", timeout=20)
    for client in clients:
        client.feedback_many(FEW, mode="train")
    return clients


def slow_load(gate):
    return gate.prelude(
        "model_store.storage.replica", "Replica", "__init__", "args[1].name == 'slow'"
    )


def assert_served(client):
    assert client.classify("refund my payment").label == "billing"
    assert client.feedback("roads", text="zebra crossing", id="new").outcome == "added"
    assert client.classify("zebra crossing").label == "roads"
    assert client.forget("new")


def test_requests_for_a_model_that_is_loading_wait_alone_and_keep_their_order(idle, gate):
    small, slow = two_models(idle, slow_load(gate))
    gate.close()
    ids = []
    for label in "ab":
        ids += [slow.submit("where is my parcel"), *slow.submit_many(["my refund"] * 3)]
        slow.feedback(label, text="quokka", id="moving", wait=False)
        gate.wait_until_reached()
        assert_served(small)
    assert answers(idle) == []
    assert "moving" not in stored(idle, "slow")
    gate.open()
    idle.drain()
    assert [(each.id, each.label) for each in answers(idle)] == [
        (id, "billing" if at % 4 else "delivery") for at, id in enumerate(ids)
    ]
    assert stored(idle, "slow")["moving"] == ("quokka", "b")


def test_a_worker_that_is_stopped_first_answers_what_waits_for_a_load(idle, gate):
    _, slow = two_models(idle, slow_load(gate))
    gate.close()
    slow.submit("where is my parcel")
    gate.wait_until_reached()
    idle.workers[0].terminate()
    gate.open()
    assert idle.workers[0].wait(30) == 0
    assert [each.label for each in answers(idle)] == ["delivery"]


def test_keeping_idle_models_up_to_date_is_no_part_of_serving(idle, gate):
    condition = "self.metadata.name == 'slow'"
    small, slow = two_models(
        idle, gate.prelude("model_store.storage.replica", "Replica", "catch_up", condition)
    )
    slow.classify("so that it is held")
    gate.close()
    small.feedback("billing", text="this changes the epoch")
    gate.wait_until_reached()
    assert_served(small)


def test_a_library_that_a_rebuild_loads_holds_up_no_other_model(idle, gate):
    small, slow = two_models(
        idle, gate.prelude("model_store.text.classic", "ClassicAnalyzer", "__init__", "True")
    )
    gate.close()
    classic = json.dumps({"recipe": {"preset": "classic"}})
    idle.redis.xadd(idle.keys.feedback, {"model": "slow", "op": "set", "args": classic})
    gate.wait_until_reached()
    assert_served(small)
    assert slow.classify("where is my parcel").label == "delivery"
    gate.open()
    eventually(lambda: idle.store.metadata("slow").state.generation.preset == "classic")


def test_a_tuning_holds_up_no_model_no_job_and_no_other_tuning(idle, gate):
    small, slow = two_models(
        idle, gate.prelude("worker.background.tuner", "Tuner", "_fit", "args[0] == 'slow'")
    )
    gate.close()
    job = rq_queue(idle).enqueue("bayesq.worker.jobs.tune", model="slow")
    gate.wait_until_reached()
    assert_served(small)
    assert_served(slow)
    assert run_job(idle, "classify", ["my refund"], "small").return_value()[0]["label"] == "billing"
    assert idle.json("model", "tune", "--model", "small")["loo_accuracy"] is not None
    assert job.get_status() == "started"
    gate.open()
    eventually(lambda: job.get_status() == "finished")
    assert idle.store.metadata("slow").options.tuning


def test_a_long_operation_takes_turns_with_other_models_and_keeps_its_own_order(idle):
    idle.start_worker()
    idle.client("large").feedback_many(many(4000), mode="train")
    idle.stop_workers()
    for model, fields in (
        ("large", {"op": "rename", "args": json.dumps({"old": "billing", "new": "money"})}),
        ("large", {"id": "after", "text": "quokka", "label": "billing"}),
        ("small", {"id": "other", "text": "quokka", "label": "billing"}),
    ):
        idle.redis.xadd(idle.keys.feedback, {"model": model, "reply_to": "me", **fields})
    idle.start_worker()
    idle.drain()
    assert [each.get("id", "rename") for each in idle.entries("results:me")] == [
        "other",
        "rename",
        "after",
    ]
    assert stored(idle, "large")["after"] == ("quokka", "money")


def test_a_new_model_is_tuned_while_another_models_feedback_waits(idle, gate):
    _, slow = two_models(idle, slow_load(gate))
    gate.close()
    slow.feedback("a", text="this waits for the load", wait=False)
    gate.wait_until_reached()
    idle.client("new").feedback_many(samples(), mode="train")
    eventually(lambda: idle.store.metadata("new").options.tuning)
    assert idle.redis.xlen(idle.keys.feedback)


def test_a_tuning_that_fails_is_reported_and_can_be_tried_again(idle, tmp_path):
    broken = tmp_path / "broken"
    condition = f"if os.path.exists({str(broken)!r}): raise ValueError"
    two_models(idle, preludes.around("worker.background.tuner", "Tuner", "_fit", condition))
    broken.touch()
    assert "tuning failed" in idle.cli("model", "tune", "--model", "slow", check=False).stderr
    broken.unlink()
    assert idle.json("model", "tune", "--model", "slow")["loo_accuracy"] is not None


def test_tuning_never_holds_every_examples_score_under_every_label(service, client, monkeypatch):
    examples, labels = 4000, 2000
    client.operate("set", recipe={"preset": "vote"})  # which has no mixture's terms to hold
    lessons = [{"text": f"w{n % labels} x{n}", "label": n % labels} for n in range(examples)]
    client.feedback_many(lessons, mode="train")
    replica = Replica.load(service.store, client.model)
    monkeypatch.setattr(leave_one_out, "_MOST_SCORES", 200_000)
    tracemalloc.start()
    try:
        tuning = leave_one_out.tune(service.store, lambda: nullcontext(replica))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    client.operate("delete")
    assert tuning.accuracy == 1
    assert peak < 2 * examples * labels  # a score takes 8 bytes


def test_a_tuner_whose_claim_got_no_reply_tunes_the_model_all_the_same(server, stack, new_service):
    proxy = stack.enter_context(Proxy(server.port))
    service = new_service(proxy.url)
    service.start_worker()
    service.client().feedback_many(FEW, mode="train")
    proxy.drop_replies(b"return claim(", 4)
    assert run_job(service, "tune").get_status() == "finished"
    assert proxy.dropped
