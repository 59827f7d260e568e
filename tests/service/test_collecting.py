"""`submit`, and fetching its answers by id or through a consumer group."""

import json
import subprocess
import sys
from contextlib import closing
from itertools import islice

import pytest

from bayesq.producer import NoWorker, Timeout
from tests.service.helpers import FEW


def take(client, count, group="router", **options):
    """The ids of the first answers, from a consumer that then stops without finishing the last."""
    with closing(client.results(group, reply_to=client.model, timeout=30, **options)) as results:
        return [each.id for each in islice(results, count)]


def rest(client, group="router"):
    return [each.id for each in client.results(group, reply_to=client.model, timeout=0.05)]


def test_submit_returns_ids_that_result_answers(either):
    assert either.submit("refund my payment", id="t-1") == "t-1"
    ids = [either.submit("parcel"), *either.submit_many(["app crashes", ""])]
    results = [either.result(id, timeout=30) for id in ("t-1", *ids)]
    assert [each.id for each in results] == ["t-1", *ids]
    assert [each.label for each in results] == ["billing", "delivery", "bug", ""]
    assert results[-1].code == "empty_text"
    assert either.result("t-1") == results[0]


def test_result_finds_any_text_of_a_large_submission(either):
    ids = either.submit_many(["refund", "parcel"] * 1500, (f"t-{n}" for n in range(3000)))
    assert ids == [f"t-{n}" for n in range(3000)]
    assert [either.result(id).label for id in ids[::999]] == ["billing", "delivery"] * 2


def test_result_works_from_another_process(service, taught):
    taught.submit("where is my parcel", id="t-1")
    code = (
        "from bayesq.producer import Client\n"
        f"print(Client(model={taught.model!r}).result('t-1', timeout=30).label)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=service.env) == b"delivery\n"


def test_result_is_for_the_latest_submission(either):
    for text, label in [("refund", "billing"), ("parcel", "delivery")] * 10:
        either.submit("app crashes", id="t-1")
        either.submit(text, id="t-1")
        assert either.result("t-1").label == label
    either.submit_many(["refund", "app crashes"], ["t-1", "t-1"])
    assert either.result("t-1").label == "bug"


def test_result_never_gives_an_older_answer_while_a_newer_submission_waits(idle):
    client = idle.client()
    idle.start_worker()
    client.feedback_many(FEW)
    ids = ["by client", "raw inbox", "raw bulk", "原始"]
    assert {each.label for each in client.classify_many(["refund"] * 4, ids=ids)} == {"billing"}
    idle.stop_workers()
    client.submit("parcel", id="by client")
    idle.redis.xadd(idle.prefix + "inbox", {"id": "raw inbox", "text": "parcel"})
    idle.redis.xadd(idle.prefix + "bulk", {"id": "raw bulk", "text": "parcel"})
    idle.redis.xadd(idle.prefix + "inbox", {"ids": json.dumps(["原始"]), "texts": '["parcel"]'})
    stale = []
    for id in ids:
        try:
            stale.append(client.result(id, timeout=0.01).id)
        except (NoWorker, Timeout):
            continue
    assert stale == []
    idle.start_worker()
    assert {client.result(id).label for id in ids} == {"delivery"}


def test_ids_are_scoped_to_a_model(service, taught):
    made_up = taught.classify("refund").id
    taught.classify("refund", id="t-1")
    for id in "t-1", made_up:
        with pytest.raises(Timeout, match="no waiting or retained text"):
            service.client("another").result(id, timeout=0.05)


def test_results_sees_submissions_and_raw_entries_but_not_classify(service, either):
    either.submit("refund", id="submitted")
    either.classify("refund", id="classified")
    list(either.classify_many(["refund"], ids=["classified too"]))
    service.redis.xadd(service.prefix + "inbox", {"model": either.model, "id": "raw", "text": "a"})
    service.drain()
    seen = list(either.results(either.model, timeout=0.05))
    assert [each.id for each in seen if each.model == either.model] == ["submitted", "raw"]


def test_each_group_starts_at_the_oldest_answer_and_keeps_its_place(service, either):
    either.submit_many(["refund"] * 3, ["a", "b", "c"], reply_to=either.model)
    service.drain()
    assert rest(either) == rest(either, "archive") == ["a", "b", "c"]
    either.submit("refund", "d", reply_to=either.model)
    service.drain()
    assert rest(either) == ["d"]
    assert rest(either) == []


def test_an_entry_is_acknowledged_only_after_its_last_item_was_consumed(service, either):
    for ids in ["a", "b"], ["c", "d", "e"]:
        either.submit_many(["refund"] * len(ids), ids, reply_to=either.model)
    service.drain()
    assert take(either, 2) == ["a", "b"]  # stopped while handling b
    assert take(either, 4) == ["a", "b", "c", "d"]
    assert rest(either) == ["c", "d", "e"]
    assert rest(either) == []


def test_what_a_killed_consumer_held_comes_again(service, taught):
    taught.submit_many(["refund"] * 2, ["a", "b"], reply_to=taught.model)
    code = (
        "import os\nfrom bayesq.producer import Client\n"
        f"for _ in Client().results('router', reply_to={taught.model!r}): os._exit(3)"
    )
    assert subprocess.run([sys.executable, "-c", code], env=service.env).returncode == 3
    assert rest(taught) == ["a", "b"]


def test_another_consumer_takes_over_what_one_left_long_ago(service, taught):
    taught.submit("refund", "a", reply_to=taught.model)
    assert take(taught, 1, consumer="gone") == ["a"]
    assert rest(taught) == []
    stream = f"{service.prefix}results:{taught.model}"
    [(entry, _)] = service.redis.xrange(stream)
    service.redis.xclaim(stream, "router", "gone", 0, [entry], idle=3_600_000)
    assert rest(taught) == ["a"]


def test_results_passes_over_answers_to_feedback(service, taught):
    entry = {"model": taught.model, "reply_to": taught.model, "text": "refund"}
    service.redis.xadd(service.prefix + "feedback", entry | {"label": "billing"})
    service.redis.xadd(service.prefix + "inbox", entry | {"id": "a"})
    service.drain()
    assert rest(taught) == ["a"]
