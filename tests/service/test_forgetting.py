"""After `forget`, a search of every key finds no trace of the text."""

import json
import secrets
import zlib

import pytest

from bayesq.producer import Rejected
from tests.harness import Server, Service
from tests.reliability.preludes import Gate
from tests.service.helpers import FEW, new_model, run_job, stored


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A server of its own, so that searching every key is quick."""
    folder = tmp_path_factory.mktemp("forgetting")
    with Server(folder) as server, Service(server.url, folder) as service:
        service.start_worker()
        yield service


@pytest.fixture
def secret():
    return f"secret{secrets.token_hex(6)}"


def traces(service, text):
    jobs = {
        key: service.redis.hget(key, "data")
        for key in service.redis.scan_iter("rq:job:*", _type="hash")
    }
    packed = [key for key, data in jobs.items() if text.encode() in zlib.decompress(data)]
    return service.keys_holding(text) + packed


def assert_forgotten(service, client, secret, *args, **kwargs):
    assert traces(service, secret)
    assert client.forget(*args, **kwargs) is True
    assert traces(service, secret) == []


@pytest.mark.parametrize("preset", ["default", "classic", "vote"])
def test_an_example_is_forgotten_by_its_id(service, secret, preset):
    client = new_model(service, FEW, preset=preset)
    before = service.digest(client.model)
    client.feedback("private", text=f"my card is {secret}", id="t-1")
    assert_forgotten(service, client, secret, "t-1")
    assert service.digest(client.model) == before
    assert client.forget("t-1") is False


def test_an_example_is_forgotten_by_its_text(service, taught, secret):
    taught.feedback("billing", text=f"卡号 {secret}")
    assert_forgotten(service, taught, secret, text=f"卡号 {secret}")


@pytest.mark.parametrize("id", ["t-1", None])
@pytest.mark.parametrize("learned", [True, False])
def test_the_classified_text_goes_too(service, taught, secret, id, learned):
    neighbour, result = taught.classify_many([{"text": "refund"}, {"text": secret, "id": id}])
    if learned:
        taught.feedback("billing", id=result.id)
    assert_forgotten(service, taught, secret, result.id)
    with pytest.raises(Rejected):
        taught.feedback("billing", id=result.id)
    taught.feedback("billing", id=neighbour.id)
    assert stored(service, taught.model)[neighbour.id] == ("refund", "billing")


def test_every_text_sent_under_the_id_goes(service, taught, secret):
    taught.classify(f"{secret} one", id="t-1")
    taught.submit(f"{secret} two", id="t-1")
    list(taught.classify_many([f"{secret} three", f"{secret} four"], ids=["t-1", "t-1"]))
    service.ask("bulk", model=taught.model, id="t-1", text=f"{secret} five")
    assert_forgotten(service, taught, secret, "t-1")


def test_a_made_up_id_that_was_sent_again_loses_both_its_texts(service, taught, secret):
    id = taught.classify(f"{secret} one").id
    taught.classify(f"{secret} two", id=id)
    assert_forgotten(service, taught, secret, id)


def test_the_history_goes(service, taught, secret):
    for label, text in ("a", f"{secret} one"), ("b", f"{secret} two"), ("b", "harmless"):
        taught.feedback(label, text=text, id="t-1")
    assert_forgotten(service, taught, secret, "t-1")


def test_a_text_that_is_still_queued_is_answered_and_not_retained(idle, secret, tmp_path):
    gate = Gate(tmp_path)
    idle.start_worker(gate.prelude("worker.loop", "ServingLoop", "_ask", "True"))
    client = new_model(idle, FEW)
    with gate.closed():
        id = client.submit(f"refund my payment {secret}")
        assert client.forget(id) is True
        assert traces(idle, secret) == [idle.keys.inbox.encode()]
    assert client.result(id).label == "billing"
    assert traces(idle, secret) == []


def test_explaining_retains_nothing(service, taught, secret):
    assert secret in [word.word for word in taught.explain(f"refund {secret}").words]
    assert traces(service, secret) == []


@pytest.mark.parametrize("id", ["t-1", None])
def test_rejected_feedback_goes(service, taught, secret, id):
    taught.operate("set", lock_labels=True)
    with pytest.raises(Rejected):
        taught.feedback("unheard of", text=secret, id=id)
    taught.feedback("billing", text=secret, id=id)
    assert_forgotten(service, taught, secret, id, text=None if id else secret)


def test_forget_says_that_it_found_rejected_feedback(service, taught, secret):
    service.ask("feedback", model=taught.model, id="t-1", text=secret)
    assert_forgotten(service, taught, secret, "t-1")


def test_a_batch_that_was_rejected_whole_goes(service, taught, secret):
    batch = {"ids": '["t-1", "t-2"]', "texts": json.dumps([secret, "other"]), "labels": '["a"]'}
    assert service.ask("feedback", model=taught.model, **batch)["code"] == "malformed"
    taught.feedback("billing", text=secret, id="t-1")
    assert_forgotten(service, taught, secret, "t-1")


def test_rq_jobs_keep_no_text(service, taught, secret):
    run_job(service, "classify", [secret], model=taught.model, ids=["t-1"])
    run_job(service, "feedback", model=taught.model, id="t-1", text=secret, label="billing")
    assert_forgotten(service, taught, secret, "t-1")


def test_an_rq_job_whose_feedback_was_rejected_keeps_no_text(service, taught, secret):
    job = run_job(service, "feedback", model=taught.model, id="t-1", text=secret, label="")
    assert job.get_status() == "failed"
    taught.feedback("billing", text=secret, id="t-1")
    assert_forgotten(service, taught, secret, "t-1")


def test_forgetting_in_one_model_leaves_the_same_id_in_another(service, taught, secret):
    other = new_model(service, [{"id": "t-1", "text": secret, "label": "a"}])
    assert taught.forget("t-1") is False
    assert stored(service, other.model) == {"t-1": (secret, "a")}


def test_a_text_can_be_forgotten_after_its_model_was_deleted(service, taught, secret):
    taught.feedback("billing", id=taught.classify(secret, id="t-1").id)
    taught.operate("delete")
    assert_forgotten(service, taught, secret, "t-1")
    assert taught.model not in service.store.names()
