"""The streams, as a program with nothing but a Redis client sees them."""

import json
import shutil
import subprocess

import pytest

from tests.harness import Service, eventually
from tests.service.helpers import FEW, new_model, stored


def column(answer, name):
    return json.loads(answer[name])


@pytest.mark.skipif(not shutil.which("redis-cli"), reason="redis-cli is not installed")
def test_redis_cli_gets_its_answer(service, taught):
    def cli(*words):
        command = ["redis-cli", "-u", service.url, "--raw", *words]
        return subprocess.check_output(command, encoding="utf-8").strip()

    fields = ["model", taught.model, "id", "t-1", "text", "上传视频总是闪退"]
    request = cli("XADD", service.prefix + "inbox", "*", *fields)
    eventually(lambda: request in cli("XREAD", "STREAMS", service.prefix + "results", "0"))
    [answer] = [each for each in service.entries("results") if each["model"] == taught.model]
    assert 0.55 < float(answer.pop("confidence")) <= 1
    assert int(answer.pop("model_version")) >= 1
    assert answer == {
        "kind": "result",
        "request": request,
        "model": taught.model,
        "id": "t-1",
        "status": "ok",
        "label": "bug",
    }


@pytest.mark.parametrize("queue", ["inbox", "bulk"])
def test_a_batch_gets_one_answer_with_an_array_for_each_field(service, taught, queue):
    texts, ids = ["refund my payment", "快递没有到", "app crashes"], ["a", None, 7]
    answer = service.ask(queue, model=taught.model, texts=json.dumps(texts), ids=json.dumps(ids))
    assert column(answer, "labels") == ["billing", "delivery", "bug"]
    assert column(answer, "statuses") == ["ok"] * 3
    assert all(0.55 < each <= 1 for each in column(answer, "confidences"))
    first, made_up, last = column(answer, "ids")
    assert (first, last) == ("a", "7")
    assert taught.result(made_up).label == "delivery"
    assert int(answer["model_version"]) >= 1


def test_made_up_ids_differ_even_for_the_same_text(service, taught):
    ids = {service.ask("inbox", model=taught.model, text="refund")["id"] for _ in range(5)}
    assert len(ids - {""}) == 5


def test_one_bad_text_never_fails_its_neighbours(service, taught):
    texts = b'["refund my payment", "", null, 5, "\\ud800", "\xff\xfe", " ", "where is my parcel"]'
    answer = service.ask("inbox", model=taught.model, texts=texts)
    assert column(answer, "statuses") == ["ok", *["error"] * 6, "ok"]
    assert column(answer, "labels") == ["billing", *[""] * 6, "delivery"]
    assert column(answer, "codes")[1:-1] == [
        *("empty_text", "not_text", "not_text", "invalid_utf8", "invalid_utf8", "empty_text")
    ]
    assert [bool(error) for error in column(answer, "errors")] == [False, *[True] * 6, False]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"text": ""}, "empty_text"),
        ({"text": " \n\u3000"}, "empty_text"),
        ({"text": b"refund \xff my payment"}, "invalid_utf8"),
        ({"text": "refund", "id": b"\xff"}, "invalid_id"),
        ({"text": "refund", "model": "nobody"}, "unknown_model"),
        ({"text": "refund", "model": b"\xff"}, "malformed"),
        ({"txt": "refund"}, "malformed"),
        ({"texts": "refund"}, "malformed"),
        ({"texts": '{"a": 1}'}, "malformed"),
        ({"texts": '["refund"]', "text": "refund"}, "malformed"),
        ({"texts": '["refund"]', "ids": '["a", "b"]'}, "malformed"),
        ({"text": "refund", "top": "many"}, "malformed"),
    ],
)
def test_an_odd_entry_gets_a_clear_error_and_the_worker_carries_on(service, taught, fields, code):
    answer = service.ask("inbox", **{"model": taught.model} | fields)
    assert (answer["kind"], answer["status"], answer["code"]) == ("result", "error", code)
    assert answer["error"]
    assert "refund" not in answer["error"]
    assert not answer.get("label")
    assert taught.classify("refund my payment").label == "billing"


def test_an_empty_batch_gets_an_empty_answer(service, taught):
    assert column(service.ask("inbox", model=taught.model, texts="[]"), "labels") == []


@pytest.mark.parametrize("preset", ["default", "classic", "vote"])
def test_a_model_with_nothing_to_choose_from_is_unsure(service, preset):
    client = new_model(service, preset=preset)
    empty = client.classify("refund my payment")
    assert (empty.status, empty.label, empty.confidence) == ("unsure", "", 0)
    client.feedback("billing", text="refund my payment")
    lone = client.classify("refund my payment")
    assert (lone.status, lone.label, lone.confidence) == ("unsure", "billing", 0)
    client.forget(text="refund my payment")
    assert client.classify("refund my payment").label == ""


@pytest.mark.parametrize("preset", ["default", "classic", "vote"])
def test_only_unseen_words_are_never_a_confident_label(service, preset):
    client = new_model(service, FEW, preset=preset)
    texts = ["zzzz qqqq", "привет мир", "饕餮", "?!", "🦓", "12345", "unrefundable", "\0"]
    assert {each.status for each in client.classify_many(texts)} == {"unsure"}
    assert client.classify("zzzz qqqq").label == ""


def test_the_top_labels_come_best_first(service, taught):
    answer = service.ask("inbox", model=taught.model, text="refund for my parcel", top=2)
    (best, share), (second, less) = column(answer, "top")
    assert {best, second} == {"billing", "delivery"}
    assert (best, share) == (answer["label"], pytest.approx(float(answer["confidence"]), abs=2e-6))
    assert share >= less
    many = service.ask("inbox", model=taught.model, texts='["refund", "zzzz", ""]', top=50)
    known, unknown, empty = column(many, "tops")
    assert (len(known), unknown, empty) == (3, None, None)
    assert sum(share for _, share in known) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("queue", ["inbox", "bulk"])
def test_a_retry_is_recognised_only_by_its_token(service, taught, queue):
    entry = {"model": taught.model, "reply_to": taught.model, "id": "t-1", "text": "refund"}
    tokens = [{"token": "a"}, {"token": "a"}, {"token": "b"}, {}, {}]
    sent = [service.redis.xadd(service.prefix + queue, entry | token) for token in tokens]
    service.drain()
    service.redis.xadd(service.prefix + queue, entry | {"token": "a"})
    service.drain()
    answered = [each["request"].encode() for each in service.entries(f"results:{taught.model}")]
    assert answered == [sent[0], *sent[2:]]


def test_retried_feedback_does_not_undo_what_came_after_it(service, client):
    entry = {"model": client.model, "id": "t-1", "text": "refund", "label": "a", "token": "one"}
    service.redis.xadd(service.prefix + "feedback", entry)
    client.feedback("b", id="t-1")
    service.redis.xadd(service.prefix + "feedback", entry)
    service.drain()
    assert stored(service, client.model) == {"t-1": ("refund", "b")}


def test_feedback_is_answered_only_where_it_asks(service, client):
    answer = service.ask("feedback", model=client.model, id="t-1", text="refund", label="billing")
    told = {name: answer[name] for name in ("kind", "model", "id", "status", "outcome")}
    assert told == {
        "kind": "feedback",
        "model": client.model,
        "id": "t-1",
        "status": "ok",
        "outcome": "added",
    }
    for fields in {"text": "parcel", "label": "delivery"}, {"id": "nobody", "label": "delivery"}:
        service.redis.xadd(service.prefix + "feedback", {"model": client.model, **fields})
    service.drain()
    assert not [each for each in service.entries("results") if each["model"] == client.model]
    [rejected] = [each for each in service.entries("rejected") if each.get("model") == client.model]
    assert (rejected["id"], rejected["code"]) == ("nobody", "unknown_id")


def test_a_batch_of_feedback_takes_null_where_a_value_is_absent(service, client):
    answer = service.ask(
        "feedback",
        model=client.model,
        labels='["a", "b", "c", null, "d"]',
        texts='["one", null, "three", "four", null]',
        ids='["x", "x", null, null, null]',
    )
    assert column(answer, "outcomes") == ["added", "replaced", "added", "rejected", "rejected"]
    assert column(answer, "codes") == [None, None, None, "invalid_label", "missing_text"]
    assert answer["status"] == "error"
    assert sorted(stored(service, client.model).values()) == [("one", "b"), ("three", "c")]
    gone = service.ask("feedback", model=client.model, forget=1, ids='["x", "y"]')
    assert column(gone, "outcomes") == ["forgotten", "not_found"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"text": "refund"}, "invalid_label"),
        ({"text": "refund", "label": "  "}, "invalid_label"),
        ({"text": "refund", "label": b"\xff"}, "invalid_label"),
        ({"label": "a"}, "missing_text"),
        ({"text": "", "label": "a"}, "empty_text"),
        ({"text": b"\xff", "label": "a"}, "invalid_utf8"),
        ({"forget": 1}, "missing_text"),
        ({"forget": 1, "id": "x", "label": "a"}, "malformed"),
        ({"texts": '["one", "two"]', "labels": '["a"]'}, "malformed"),
        ({"texts": '["one"]', "label": "a"}, "malformed"),
        ({"op": "explode"}, "malformed"),
    ],
)
def test_odd_feedback_is_rejected_kept_and_changes_nothing(service, client, fields, code):
    answer = service.ask("feedback", model=client.model, **fields)
    assert (answer["status"], answer["outcome"], answer["code"]) == ("error", "rejected", code)
    assert answer["error"]
    assert service.entries("rejected")[-1]["request"] == answer["request"]
    assert client.model not in service.store.names()


def test_entries_added_before_any_worker_ran_are_served(idle):
    for example in FEW:
        idle.redis.xadd(idle.prefix + "feedback", example)
    sent = [
        idle.redis.xadd(idle.prefix + queue, {"text": "refund", "id": queue}).decode()
        for queue in ("inbox", "bulk")
    ]
    idle.start_worker()
    idle.drain()
    answers = idle.entries("results")
    assert [(each["request"], each["model"]) for each in answers] == [(x, "default") for x in sent]
    assert len(stored(idle, "default")) == len(FEW)


def test_bulk_is_served_after_the_inbox_and_never_starved_by_it(idle):
    with idle.redis.pipeline() as pipeline:
        for queue, entries in ("bulk", 60), ("inbox", 60):
            texts = json.dumps(["refund " * 100] * 200)
            for _ in range(entries):
                pipeline.xadd(idle.prefix + queue, {"texts": texts, "model": queue})
        pipeline.execute()
    idle.start_worker()
    idle.drain()
    order = [each["model"] for each in idle.entries("results")]
    assert len(order) == 120
    assert order[0] == "inbox"
    assert 1 <= order[:50].count("bulk") < 20


def test_two_namespaces_never_see_each_others_texts_or_models(service, taught, tmp_path):
    ticket = taught.classify("refund my payment", id="t-1")
    with Service(service.url, tmp_path) as other:
        other.start_worker()
        assert other.ask("inbox", model=taught.model, text="refund")["code"] == "unknown_model"
        answer = other.ask("feedback", model=taught.model, id=ticket.id, label="billing")
        assert answer["code"] == "unknown_id"
