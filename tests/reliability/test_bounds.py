"""Limits refuse clearly, what is retained is trimmed, and what someone still needs is not."""

import gc
import json
import weakref

import pytest

from bayesq.producer import Busy, ConfigError, NoWorker, Rejected, Timeout
from bayesq.protocol.limits import (
    MAX_BATCH,
    MAX_ENTRY,
    MAX_ID,
    MAX_LABELS,
    MAX_MODELS,
    MAX_NAME,
    MAX_TEXT,
)
from bayesq.protocol.wire.feedback import parse_feedback
from bayesq.protocol.wire.requests import parse_request
from tests.harness import eventually, samples
from tests.reliability.checks import answers, leaks
from tests.reliability.workload import Workload

BUDGET = 60_000


def started(service):
    service.start_worker()
    service.client().feedback_many(samples()[::5])
    return service


def test_a_text_is_served_up_to_its_limit_and_refused_past_it(trained):
    longest = ("invoice " * MAX_TEXT)[:MAX_TEXT]
    results = trained.classify_many([longest, longest + "x", "invoice"])
    assert [each.code for each in results] == [None, "too_large", None]
    assert trained.feedback("long", text=longest).outcome == "added"
    with pytest.raises(Rejected, match=f"longer than {MAX_TEXT:,}"):
        trained.feedback("long", text=longest + "x")


def test_a_batch_is_served_up_to_its_limit_and_refused_past_it(service, trained, model):
    def batch(count):
        return json.dumps(["invoice"] * count)

    answer = service.ask("inbox", model=model, texts=batch(MAX_BATCH))
    assert json.loads(answer["labels"]) == ["billing"] * MAX_BATCH
    too_many = batch(MAX_BATCH + 1)
    for queue, more in ("bulk", {}), ("feedback", {"labels": too_many}):
        answer = service.ask(queue, model=model, texts=too_many, **more)
        assert (answer["code"], f"{MAX_BATCH:,}" in answer["error"]) == ("too_large", True)


def test_an_entry_a_name_or_an_id_that_is_too_long_is_refused(service, trained, model):
    assert "32 MB" in service.ask("inbox", model=model, text="x" * (MAX_ENTRY + 1))["error"]
    assert str(MAX_NAME) in service.ask("inbox", model="m" * (MAX_NAME + 1), text="x")["error"]
    assert (
        service.ask("inbox", model=model, text="x", id="i" * (MAX_ID + 1))["code"] == "invalid_id"
    )
    with pytest.raises(ConfigError, match=f"{MAX_ID:,}"):
        trained.submit("x", "i" * (MAX_ID + 1))
    with pytest.raises(Rejected, match=f"{MAX_ID:,}"):
        trained.feedback("l" * (MAX_ID + 1), text="x")


def test_labels_are_limited(service, client):
    lessons = ({"text": f"w{at}", "label": str(at)} for at in range(MAX_LABELS + 1))
    summary = client.feedback_many(lessons, mode="train")
    assert [(at, each.code) for at, each in summary.rejected] == [(MAX_LABELS, "too_many_labels")]
    assert client.feedback("7", text="an old label is still welcome").outcome == "added"
    client.operate("delete")


def test_models_are_limited(idle):
    idle.start_worker()
    for at in range(MAX_MODELS):
        idle.redis.xadd(f"{idle.prefix}feedback", {"model": at, "text": "x", "label": "a"})
    assert idle.ask("feedback", model="more", text="x", label="a")["code"] == "too_many_models"
    assert idle.ask("feedback", model="more", op="set")["code"] == "too_many_models"
    idle.client("0").operate("delete")
    assert idle.ask("feedback", model="more", text="x", label="a")["outcome"] == "added"


@pytest.mark.parametrize("limit", [{"max_backlog": 40}, {"max_backlog_bytes": 100_000}])
def test_a_full_backlog_refuses_new_texts_and_loses_no_old_one(new_service, limit):
    service, accepted = new_service(**limit), []
    client = service.client(timeout=0.2)
    with pytest.raises(Busy, match="backlog of the inbox"):
        accepted.extend(client.submit("x" * 2000) for _ in range(100))
    service.start_worker()
    service.drain()
    assert [each.id for each in answers(service)] == accepted != []
    client.submit("there is room again")


def test_a_bulk_job_stays_in_its_budget_and_pushes_out_no_ticket(new_service):
    service = started(new_service(retention_bytes=500_000, bulk_retention_bytes=500_000))
    client = service.client()
    client.submit("my ticket", "ticket")
    ids = client.submit_many(Workload(1).texts(10_240))
    service.drain()
    records = service.redis.scan_iter(f"{service.prefix}record:*", count=1000)
    assert sum(map(service.redis.strlen, records)) < 500_000
    assert client.feedback("billing", id="ticket").outcome == "added"
    assert client.feedback("billing", id=ids[-1]).outcome == "added"
    with pytest.raises(Rejected, match="no retained"):
        client.feedback("billing", id=ids[0])


def test_everything_retained_goes_with_age(new_server, new_service):
    service = started(new_service(new_server().url, retention_seconds=0.5))
    client = service.client()
    client.submit("first quokka", "one")
    client.submit("second quokka", "two", reply_to="mine")
    client.classify("third quokka")
    eventually(lambda: not service.keys_holding("quokka"))
    eventually(lambda: not service.redis.exists(f"{service.prefix}results:mine"))
    eventually(lambda: not answers(service))
    with pytest.raises(Timeout, match="no waiting or retained"):
        client.result("one", timeout=0.1)
    assert leaks(service) == []
    service.redis.set(f"{service.prefix}record:stray", "x")
    assert leaks(service) == [f"{service.prefix}record:stray"]


def test_what_callers_gave_up_on_expires(idle):
    client = idle.client(timeout=0.05)
    with pytest.raises(NoWorker):
        client.classify("text")
    with pytest.raises(NoWorker):
        list(client.classify_many(["text", "more"]))
    idle.start_worker()
    idle.drain()
    one, batch = sorted(map(idle.redis.ttl, idle.redis.keys(f"{idle.prefix}results:*")))
    assert 0 < one <= 120 < batch <= 3600


@pytest.mark.parametrize("parse", [parse_request, parse_feedback])
def test_a_malformed_entry_is_freed_once_it_is_answered(parse):
    fault = weakref.ref(parse("1-1", {b"texts": b"["}).fault)
    gc.collect()
    assert fault() is None


def test_rejected_feedback_is_trimmed_and_forget_still_finds_what_is_left(new_service):
    service = new_service(results_bytes=BUDGET)
    service.start_worker()
    client, rejected = service.client(), f"{service.prefix}rejected"
    for name in "quokka", "tapir":
        client.feedback_many({"id": at, "text": f"{name} {at}!"} for at in range(1, 2000))
        client.forget("1999")
        eventually(lambda: service.redis.xlen(rejected) < 1000)
    client.forget("1998")
    texts = [each["text"] for each in service.entries("rejected")]
    assert texts[-1] == "tapir 1997!"


def test_tokens_go_after_a_day(idle):
    tokens, now = f"{idle.prefix}tokens:inbox", 1000 * idle.redis.time()[0]
    for token, hours in ("old", 25), ("recent", 23):
        idle.redis.hset(tokens, token, "1-1")
        idle.redis.rpush(f"{tokens}:order", f"{now - hours * 3_600_000} {token}")
    idle.start_worker()
    eventually(lambda: idle.redis.hkeys(tokens) == [b"recent"])


def test_reply_streams_share_one_budget_and_the_newest_stay(new_server, new_service):
    service = started(new_service(new_server().url, results_bytes=BUDGET))
    with service.redis.pipeline() as pipeline:
        for at in range(2500):
            pipeline.xadd(f"{service.prefix}inbox", {"text": "invoice", "reply_to": at})
        pipeline.execute()
    service.drain()
    pattern = f"{service.prefix}results:*"
    usage = service.redis.memory_usage
    eventually(lambda: sum(usage(key) or 0 for key in service.redis.keys(pattern)) <= BUDGET)
    assert min(int(key.rpartition(b":")[2]) for key in service.redis.keys(pattern)) >= 1500
    assert leaks(service) == []


def fill_until_refused(service, reply_to):
    client, accepted = service.client(timeout=0.2), []

    def is_refused():
        try:
            accepted.extend(client.submit_many(["my invoice"] * 200, reply_to=reply_to))
        except Busy as refusal:
            return str(refusal)

    return eventually(is_refused), accepted


@pytest.mark.parametrize("reply_to", [None, "tenant"])
def test_a_stalled_group_loses_nothing_and_holds_back_only_its_stream(new_service, reply_to):
    service = started(new_service(results_bytes=BUDGET))
    client = service.client()
    client.submit("my invoice", "bystander", reply_to="other")
    assert list(client.results("router", reply_to=reply_to, timeout=0)) == []
    cause, accepted = fill_until_refused(service, reply_to)
    assert 'consumer group "router"' in cause
    client.submit("my invoice", "another", reply_to="other")
    assert client.classify("my invoice").status != "error"
    [problem] = service.json("status")["problems"]
    assert "`bayesq groups drop router" + (" --reply-to tenant`" if reply_to else "`") in problem

    service.drain()
    assert [each.id for each in answers(service, "results:other")] == ["bystander", "another"]
    read = client.results("router", reply_to=reply_to, timeout=0.1)
    assert [each.id for each in read] == accepted
    client.submit("there is room again", reply_to=reply_to)


def test_status_names_the_group_that_holds_a_stream_and_a_command_drops_it(new_service):
    service = started(new_service(results_bytes=BUDGET))
    stream = f"{service.prefix}results"
    for group in "forgetful", "slow":
        service.redis.xgroup_create(stream, group, "0", mkstream=True)
    fill_until_refused(service, None)
    service.drain()
    entries = [id for id, _ in service.redis.xrange(stream)]
    service.redis.xreadgroup("forgetful", "c", {stream: ">"})
    service.redis.xack(stream, "forgetful", *entries[1:])
    service.redis.xreadgroup("slow", "c", {stream: ">"}, count=len(entries) - 2, noack=True)
    groups = service.json("groups", "list")["groups"]
    assert [(each["name"], each["unacknowledged"], each["stalled"]) for each in groups] == [
        ("forgetful", 1, True),
        ("slow", 2, False),
    ]
    assert service.cli("groups", "drop", "forgetful", check=False).returncode  # it asks first
    service.cli("groups", "drop", "forgetful", "--yes")
    eventually(lambda: service.redis.xlen(stream) < len(entries))
    service.client().submit("there is room again")
