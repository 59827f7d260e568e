"""Feedback and texts that meet in one batch, or that overtake each other in a backlog."""

import time

import numpy as np
import pytest

from bayesq.producer import Rejected
from tests.harness import eventually, samples


def stored_text(service, id, model="default"):
    store = service.store
    return store.examples(store.metadata(model).state, [id])[id].text


def next_millisecond():
    time.sleep(0.003)  # entries are ordered across streams by their time


def test_feedback_by_id_does_not_reach_a_text_sent_after_it(idle):
    client = idle.client()
    client.feedback("a", id="labelled", wait=False)
    client.forget("forgotten", wait=False)
    next_millisecond()
    client.submit("nobody labelled this", id="labelled")
    client.submit("nobody forgot this", id="forgotten")
    idle.start_worker()
    idle.drain()
    assert [entry["code"] for entry in idle.entries("rejected")] == ["unknown_id"]
    client.feedback("b", id="forgotten")
    assert stored_text(idle, "forgotten") == "nobody forgot this"


def test_a_text_is_as_old_as_its_own_entry_not_as_its_batch(idle):
    client = idle.client()
    client.submit("the older text", id="x")
    next_millisecond()
    client.feedback("a", text="the newer text", id="x", wait=False)
    next_millisecond()
    client.submit("a neighbour")
    idle.start_worker()
    idle.drain()
    client.feedback("b", id="x")
    assert stored_text(idle, "x") == "the newer text"


def test_an_id_that_comes_twice_in_one_batch_is_no_longer_awaited(idle):
    idle.client().submit("first", id="x")
    idle.redis.xadd(f"{idle.prefix}inbox", {"text": "second", "id": "x"})
    idle.redis.set(f"{idle.prefix}upkeep", 1)  # as under steady traffic, no sweep clears marks
    idle.start_worker()
    idle.drain()
    assert not idle.redis.exists(f"{idle.prefix}awaited")


def test_a_rejection_after_a_forget_is_kept_and_one_before_it_is_not(idle):
    for fields in (
        {"label": "before", "id": "x"},
        {"forget": 1, "id": "x"},
        {"label": "after", "id": "x"},
    ):
        idle.redis.xadd(f"{idle.prefix}feedback", fields)
    idle.start_worker()
    idle.drain()
    assert [entry["label"] for entry in idle.entries("rejected")] == ["after"]


def test_forgotten_rejected_feedback_leaves_no_bytes_in_its_stream(idle):
    idle.start_worker()
    client = idle.client()
    client.feedback("a", text="something")
    client.operate("set", lock_labels=True)
    for text in "qwzx7kv9jp", "its neighbour":
        with pytest.raises(Rejected):
            client.feedback("new", text=text)
    assert b"qwzx7kv9jp" in idle.redis.dump(f"{idle.prefix}rejected")
    client.forget(text="qwzx7kv9jp")
    assert b"qwzx7kv9jp" not in idle.redis.dump(f"{idle.prefix}rejected")
    assert [entry["text"] for entry in idle.entries("rejected")] == ["its neighbour"]


def test_an_example_that_changes_and_changes_back_during_a_rebuild_counts_once(idle):
    from bayesq.model_store.storage import audit

    client = idle.client()
    rows = [
        {"text": f"{row['text']} {n}", "label": row["label"]}
        for n in range(200)
        for row in samples()
    ]
    worker = idle.start_worker()
    client.feedback_many(rows, mode="train")
    idle.stop_workers()
    assert worker.returncode == 0
    stream = f"{idle.prefix}feedback"
    idle.redis.xadd(stream, {"op": "repair"})
    idle.redis.xadd(stream, {"op": "rebuild"})  # passes the first example, and not the last
    client.feedback_many([rows[0] | {"label": "other"}, rows[0]], wait=False)
    idle.start_worker()
    idle.drain()
    eventually(lambda: not idle.store.metadata("default").state.building)
    assert audit.verify(idle.store, "default")


def test_an_rq_job_whose_id_looks_like_an_entry_id_is_still_the_newest(service, trained):
    from rq import Queue
    from rq.serializers import JSONSerializer

    trained.classify("my parcel is late", id="x")
    queue = Queue(service.name, connection=service.redis, serializer=JSONSerializer)
    arguments = {"ids": ["x"], "model": trained.model, "job_id": "1001-7"}
    job = queue.enqueue("bayesq.worker.jobs.classify", ["refund my payment"], **arguments)
    eventually(job.return_value)
    assert trained.result("x").label == "billing"


def test_ids_may_come_as_a_numpy_array(trained):
    results = trained.classify_many(np.array(["a refund", "my parcel"]), ids=np.array([7, 8]))
    assert [(each.id, each.label) for each in results] == [("7", "billing"), ("8", "delivery")]


def test_a_label_and_a_source_may_be_numpy_values_as_in_a_batch(service, client):
    client.feedback(np.int64(1), text=np.str_("a refund"), id=np.int64(7), source=np.str_("desk"))
    client.feedback(np.str_("two"), text="my parcel")
    assert service.store.metadata(client.model).state.generation.sizes() == {"1": 1, "two": 1}


def test_a_flood_of_combining_marks_is_cut_before_it_is_normalised():
    from bayesq.model_store.text.characters import normalize

    assert len(normalize("a" + "\u0301" * 50_000 + "\u0316" * 50_000 + " b")) < 40
    assert len(normalize("\ufdfa" * 1000)) < 3100
    assert normalize("ﬁancé ｶﾞ") == "fiancé ガ"
