"""Feedback and `forget` reach the texts that the id named when they were sent, and no later one."""

import json
import random

import pytest

from bayesq.producer import Rejected
from tests.harness import Server, Service, eventually
from tests.reliability.preludes import Gate
from tests.service.helpers import FEW, new_model, rq_queue, stored

TEN_MINUTES = 600_000


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    """A worker whose learner and whose serving loop can each be held up."""
    folder = tmp_path_factory.mktemp("naming")
    learner, loop = Gate(folder / "learner"), Gate(folder / "loop")
    with Server(folder, rdbcompression="no") as server, Service(server.url, folder) as service:
        service.start_worker(
            learner.prelude("worker.learning.learner", "Learner", "_acquire", "True")
            + loop.prelude("worker.loop", "ServingLoop", "_ask", "True")
        )
        service.learner, service.loop = learner, loop
        yield service
        assert " ERROR " not in service.log()


@pytest.fixture(params=["steady", "inbox", "feedback", "both"], ids="{} clock".format)
def service(request, gated):
    """After Redis's clock has stepped back, the ids of a stream that was in use lie ahead of it."""
    gated.drain()
    streams = [gated.keys.inbox, gated.keys.bulk, gated.keys.feedback]
    gated.redis.delete(*streams)
    for name in {"steady": [], "both": ["inbox", "feedback"]}.get(request.param, [request.param]):
        future = f"{1000 * gated.redis.time()[0] + TEN_MINUTES}-0"
        gated.redis.xadd(gated.keys.queue(name), {"": ""}, future, maxlen=0, approximate=False)
    return gated


@pytest.fixture
def taught(service):
    return new_model(service, FEW)


def raw(service, client, queue, **fields):
    service.redis.xadd(service.keys.queue(queue), {"model": client.model, **fields})


@pytest.mark.parametrize("sender", ["client", "XADD"])
def test_classifying_an_id_again_does_not_change_what_earlier_feedback_teaches(
    service, taught, sender
):
    taught.feedback("delivery", id="t", text="the oldest text")
    taught.classify("the text that was labelled", id="t")
    with service.learner.closed():
        if sender == "client":
            taught.feedback("billing", id="t", wait=False)
        else:
            raw(service, taught, "feedback", label="billing", id="t")
        taught.classify("a follow-up", id="t")
        taught.classify("another follow-up", id="t")
    service.drain()
    assert stored(service, taught.model)["t"] == ("the text that was labelled", "billing")
    taught.feedback("bug", id="t")
    assert stored(service, taught.model)["t"] == ("another follow-up", "bug")
    eventually(lambda: not service.keys_holding("a follow-up", f"{service.prefix}record:*"))


def test_feedback_between_two_submissions_that_both_wait_teaches_the_first(service, taught):
    with service.loop.closed():
        taught.submit("the first", "t")
        taught.feedback("billing", id="t", wait=False)
        taught.submit("the second", "t")
        assert new_model(service, FEW)  # the learner has been through the stream since
    service.drain()
    assert stored(service, taught.model)["t"] == ("the first", "billing")


def test_feedback_waits_for_its_text_when_a_later_one_was_answered_first(gated):
    client = new_model(gated, FEW)
    client.feedback("delivery", id="t", text="the oldest")
    client.classify("so that the group exists")
    with gated.learner.closed():
        with gated.loop.closed():
            client.submit("the first", "t")
            client.feedback("billing", id="t", wait=False)
            gated.redis.zadd(gated.keys.workers, {"slow": 1000 * gated.redis.time()[0] + 60_000})
            gated.redis.xreadgroup("workers", "slow", {gated.keys.inbox: ">"})
        client.submit("the second", "t")
        eventually(lambda: not gated.redis.exists(gated.keys.awaited))
    assert new_model(gated, FEW)  # the learner has been through the stream since
    gated.redis.zrem(gated.keys.workers, "slow")
    gated.drain()
    history = dict(gated.store.walk(client.model))["t"].versions()
    assert [each.text for each in history] == ["the oldest", "the first"]


@pytest.mark.parametrize("sender", ["client", "XADD"])
def test_feedback_waits_for_a_plain_xadd_that_is_still_queued(gated, sender):
    gated.redis.delete(gated.keys.inbox, gated.keys.feedback)  # their ids may lie ahead
    client = new_model(gated, FEW)
    with gated.loop.closed():
        raw(gated, client, "inbox", id="t", text="still queued")
        if sender == "client":
            client.feedback("billing", id="t", wait=False)
        else:
            raw(gated, client, "feedback", label="billing", id="t")
        assert new_model(gated, FEW)
    gated.drain()
    assert stored(gated, client.model)["t"] == ("still queued", "billing")


@pytest.mark.parametrize("way", ["submit", "inbox", "bulk", "batch"])
def test_forget_reaches_a_text_that_is_still_queued_and_spares_a_later_one(service, taught, way):
    with service.loop.closed():
        for id in "gone", "again":
            if way == "submit":
                taught.submit(f"qwzx {id}", id)
            elif way == "batch":
                raw(
                    service, taught, "inbox", ids=json.dumps([id]), texts=json.dumps([f"qwzx {id}"])
                )
            else:
                raw(service, taught, way, id=id, text=f"qwzx {id}")
            taught.forget(id)
        taught.submit("a later text", "again")
    service.drain()
    assert service.keys_dumping("qwzx") == []
    assert taught.result("gone").status != "error"
    taught.feedback("billing", id="again")
    assert stored(service, taught.model)["again"] == ("a later text", "billing")


def test_a_plain_xadd_of_forget_reaches_a_plain_xadd_that_is_still_queued(service, taught):
    with service.loop.closed():
        raw(service, taught, "inbox", id="t", text="qwzx")
        assert service.ask("feedback", model=taught.model, id="t", forget=1)["status"] == "ok"
    service.drain()
    assert service.keys_dumping("qwzx") == []


@pytest.mark.parametrize("seed", range(2))
def test_any_mix_of_texts_feedback_and_forgets_ends_as_if_each_was_served_at_once(
    service, taught, seed
):
    chance, texts, expected = random.Random(seed), {}, stored(service, taught.model)
    for gate in service.learner, service.loop:
        with gate.closed():
            for step in range(80):
                id, move = f"id-{chance.randrange(5)}", chance.choice("sssffxt")
                if move == "s":
                    texts[id] = f"text {chance.random()}"
                    taught.submit(texts[id], id)
                elif move == "x":
                    taught.forget(id, wait=False)
                    texts.pop(id, None), expected.pop(id, None)
                elif move == "t":
                    texts[id] = f"taught {chance.random()}"
                    taught.feedback("a", id=id, text=texts[id], wait=False)
                    expected[id] = texts[id], "a"
                else:
                    taught.feedback(str(step), id=id, wait=False)
                    expected |= {id: (texts[id], str(step))} if id in texts else {}
        service.drain()
        assert stored(service, taught.model) == expected
    service.redis.delete(service.keys.rejected)


def test_forget_reaches_an_rq_job_that_is_still_queued(idle):
    client = idle.client()
    rq_queue(idle).enqueue("bayesq.worker.jobs.feedback", text="first", label="a")
    job = rq_queue(idle).enqueue("bayesq.worker.jobs.classify", ["qwzx"], ids=["t"])
    eventually(lambda: 1000 * idle.redis.time()[0] > 1000 * job.enqueued_at.timestamp() + 2)
    client.forget("t", wait=False)
    idle.start_worker()
    eventually(job.return_value)
    assert idle.keys_holding("qwzx", f"{idle.prefix}*") == []


def test_a_forgotten_text_does_not_become_a_dead_letter(gated):
    client, inbox = new_model(gated, FEW), gated.keys.inbox
    client.classify("so that the group exists")
    with gated.loop.closed():
        client.submit_many(["qwzx", "its neighbour"], ["t", "other"])
        [(_, [(entry, _)])] = gated.redis.xreadgroup("workers", "a dead worker", {inbox: ">"})
        gated.redis.xclaim(inbox, "workers", "a dead worker", 0, [entry], retrycount=4)
        assert client.forget("t")
    gated.drain()
    assert [each["text"] for each in gated.entries("dead")] == ["its neighbour"]
    assert gated.keys_dumping("qwzx") == []
    gated.clear_log()


@pytest.mark.parametrize(
    "fields",
    [{"dry": 1, "top": 101}, {"explain": 1, "top": "x"}, {"dry": "maybe"}, {"dry": 1, "ids": "["}],
)
def test_a_malformed_dry_request_leaves_the_retained_text_alone(gated, fields):
    client = new_model(gated, FEW)
    client.classify("the retained text", id="t")
    assert gated.ask("inbox", model=client.model, id="t", text="x", **fields)["code"] == "malformed"
    with pytest.raises(Rejected):
        list(client.classify_many(["x"], ids=["t"], dry=True, top=101))
    assert client.result("t").status != "error"
    client.feedback("billing", id="t")
    assert stored(gated, client.model)["t"] == ("the retained text", "billing")
