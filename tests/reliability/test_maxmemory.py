"""Near maxmemory, and past it, what takes memory pauses and what frees it goes on."""

import json

import pytest

from bayesq.model_store.storage import audit
from bayesq.producer import Busy
from tests.harness import eventually, samples
from tests.reliability.checks import answers, counted
from tests.reliability.tickets import fill_to
from tests.reliability.workload import Workload
from tests.service.helpers import rq_queue

BALLAST = 40 << 20


@pytest.fixture
def roomy(new_server, new_service):
    """Two trained models beside another application's large key, with no worker running."""

    def make(**config):
        service = new_service(new_server(**config).url)
        service.start_worker()
        for model in "default", "spare":
            service.client(model).feedback_many(
                {"id": f"e{at}", **each} for at, each in enumerate(samples()[::6])
            )
        service.stop_workers()
        service.redis.setrange("ballast", BALLAST, "x")
        return service

    return make


def is_paused(service):
    return service.redis.exists(f"{service.prefix}paused")


@pytest.mark.parametrize(
    ("share", "policy"), [(0.9, "noeviction"), (1.1, "noeviction"), (0.9, "volatile-lru")]
)
def test_a_short_server_starts_workers_drains_forgets_and_deletes(roomy, share, policy):
    service = roomy(maxmemory_policy=policy)
    client = service.client()
    waiting = client.submit_many(Workload(1).texts(3000))
    fill_to(service, share)
    service.start_worker()
    eventually(lambda: is_paused(service))
    service.drain()
    assert [each.id for each in answers(service)] == waiting
    impatient = service.client(timeout=0.2)
    with pytest.raises(Busy, match="maxmemory"):
        impatient.submit("more")
    with pytest.raises(Busy, match="maxmemory"):
        impatient.feedback("a", text="more")
    assert "bayesq model delete" in " ".join(service.json("status")["problems"])
    assert client.forget("e1")
    assert service.json("model", "delete", "--model", "spare", "--yes")["deleted"] == "spare"

    service.redis.delete("ballast")
    assert client.feedback("a", text="room again").outcome == "added"
    assert audit.verify(service.store, "default")
    assert " ERROR " not in service.log()


@pytest.mark.parametrize("share", [0.9, 1.1])
def test_a_forget_overtakes_paused_learning_and_still_keeps_its_order(roomy, share):
    service = roomy()
    client, feedback = service.client(), f"{service.prefix}feedback"
    fill_to(service, 0.9)
    service.start_worker()
    eventually(lambda: is_paused(service))
    before = counted(service, "feedback")
    for id in "e1", "queued", "stays":
        service.redis.xadd(feedback, {"id": id, "text": f"quokka {id}", "label": "late"})
    service.redis.xadd(feedback, {"model": "spare", "text": "quokka", "label": "late"})
    service.redis.xadd(feedback, {"forget": 1, "ids": json.dumps(["e2", "e3"]), "reply_to": "me"})
    service.redis.xadd(feedback, {"id": "e2", "text": "learned again", "label": "late"})
    fill_to(service, share)
    assert client.forget("e1")
    client.forget("queued")
    service.client("spare").operate("delete")
    store = service.store
    assert "late" not in store.metadata("default").state.generation.sizes()
    assert {"e1", "e2", "e3"}.isdisjoint(dict(store.walk("default")))

    service.redis.delete("ballast")
    service.drain()
    assert [id for id, each in store.walk("default") if each.label == "late"] == ["stays", "e2"]
    assert store.names() == ["default"]
    assert service.keys_holding("quokka e1") == service.keys_holding("quokka queued") == []
    assert len(service.entries("results:me")) == 1
    assert counted(service, "feedback") - before == {"added": 4, "forgotten": 3, "not_found": 1}
    assert audit.verify(store, "default")


def test_learning_stops_by_itself_before_it_fills_the_server(new_server, new_service):
    service, work = new_service(new_server(maxmemory="24mb").url), Workload(1)
    service.start_worker()
    client = service.client(timeout=4)
    lessons = ({"text": work.text(), "label": str(at % 300)} for at in range(200_000))
    with pytest.raises((Busy, TimeoutError), match="maxmemory"):
        client.feedback_many(lessons, mode="train")
    assert audit.verify(service.store, "default")
    assert service.client().operate("delete") > 0
    service.drain()
    assert service.store.names() == []


def test_another_applications_cache_fills_the_server_without_pausing_us(new_server, new_service):
    service = new_service(new_server(maxmemory="30mb", maxmemory_policy="volatile-ttl").url)
    with service.redis.pipeline(transaction=False) as pipeline:
        for at in range(4000):
            pipeline.set(f"cache:{at}", bytes(10_000), ex=300)
            if at % 50 == 49:
                pipeline.execute()
    assert service.redis.info("stats")["evicted_keys"]
    service.start_worker()
    eventually(lambda: service.redis.exists(f"{service.prefix}upkeep"))
    client = service.client(timeout=10)
    client.feedback_many(samples())
    assert client.classify("my invoice is wrong").label == "billing"
    assert service.json("status")["problems"] == []


@pytest.fixture
def paused(roomy):
    service = roomy()
    fill_to(service, 0.9)
    service.start_worker()
    eventually(lambda: is_paused(service))
    return service


@pytest.mark.parametrize(
    ("op", "args"), [("revert", {"until": 2**52}), ("set", {"options": {"window": 3}})]
)
def test_what_overtakes_feedback_by_id_leaves_it_its_example(paused, op, args):
    text = dict(paused.store.walk("default"))["e0"].text
    paused.redis.xadd(paused.keys.feedback, {"id": "e0", "label": "late", "reply_to": "me"})
    assert paused.client().operate(op, **args) > 5
    assert dict(paused.store.walk("default"))["e0"].text == text
    paused.redis.delete("ballast")
    paused.drain()
    assert [each["outcome"] for each in paused.entries("results:me")] == ["replaced"]
    assert len(dict(paused.store.walk("default"))) == (3 if op == "set" else 0)


def test_a_forget_that_overtook_runs_again_if_a_second_pause_comes_before_its_turn(roomy):
    service = roomy()
    fill_to(service, 0.9)
    # As a learner leaves them that has learned the first entry since the forget was answered.
    service.redis.xadd(service.keys.feedback, {"text": "held back", "label": "late"})
    entry = service.redis.xadd(service.keys.feedback, {"forget": 1, "id": "e1"}).decode()
    service.redis.hset(service.keys.learner, f"answered {entry}", 1)
    service.redis.set(service.keys.learning_paused, "full")
    service.start_worker()
    eventually(lambda: "e1" not in dict(service.store.walk("default")), 10)
    assert service.redis.xlen(service.keys.feedback) == 2


def test_a_forget_that_format_1_answered_in_a_pause_is_not_answered_again(roomy):
    service = roomy()
    service.redis.xadd(service.keys.feedback, {"id": "new", "text": "x", "label": "late"})
    entry = service.redis.xadd(service.keys.feedback, {"forget": 1, "id": "new", "reply_to": "me"})
    service.redis.hset(service.keys.learner, "scanned", entry)
    service.redis.set(service.keys.format, 1)
    service.start_worker()
    service.drain()
    assert service.entries("results:me") == []
    assert "new" not in dict(service.store.walk("default"))


def test_a_tune_job_fails_with_the_cause_of_a_pause(paused):
    job = rq_queue(paused).enqueue("bayesq.worker.jobs.tune")
    eventually(lambda: job.get_status() == "failed", 10)
    assert "maxmemory" in job.latest_result().exc_string


def test_a_short_server_keeps_the_log_of_a_model_that_is_learning(roomy):
    service = roomy()
    service.start_worker()
    for number in range(10):
        service.client().feedback("a", text=f"text {number}")
    fill_to(service, 0.9)
    eventually(lambda: is_paused(service))
    assert (
        service.redis.xlen(service.keys.change_log(service.store.metadata("default").state.id)) > 10
    )
