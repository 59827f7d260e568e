"""Arbitrary bytes in every wire field and in import files."""

import gzip
import json
import random
from collections import Counter

import pytest

from bayesq.model_store.storage import archive, audit
from bayesq.protocol.errors import ModelError
from bayesq.protocol.wire.answers import read_receipts, read_results
from bayesq.worker.learning.operations import OPERATIONS
from tests.harness import eventually, samples

ODD = [
    *(None, True, False, 0, -1, 1, 0.5, 1e308, -1e308, 2**53, 2**53 + 1, 2**63, -(2**63), 10**30),
    *(float("nan"), "", " ", "\0", "\n", "a\nb", "\ud800", "\udcff", "é" * 1001, "😀", "%s", "~x"),
    *("billing", "default", "classic", "e1", "abc.0", "f.99999999999999999999", "0" * 16),
    *([], {}, [[]], [None], [""], ["a", 1], [["a", -1]], [["", 2**70]], {"": ""}, {"a": None}),
]
SHARED = {"id": "e1", "text": "my invoice", "token": "t"}
MANY = {"ids": ["e1", "e2"], "texts": ["my invoice", "上传视频"]}
REQUESTS = [SHARED, SHARED | {"top": 2, "dry": 0, "explain": 1}, MANY | {"top": 100}]
FEEDBACK = [
    SHARED | {"label": "billing", "source": "me", "mode": "train"},
    {"id": "e3", "label": "other"},
    {"id": "e4", "text": "x", "forget": 1},
    MANY | {"labels": ["a", "b"]},
    MANY | {"forget": 1},
]
TUNING = {"changes": 1, "examples": 1, "accuracy": 1, "mixture": [1] * 108, "cutoffs": [[0, 1, 1]]}
OPTIONS = {"threshold": 0.5, "target_precision": 0.9, "prior": "words", "window": 50}
ARGUMENTS = [
    ("set", {"options": OPTIONS, "replies": {"a": "b"}, "lock_labels": False}),
    ("set", {"options": {"tuning": TUNING, "locked_labels": ["billing", "a"]}}),
    ("set", {"recipe": {"stop_words": ["my"], "dictionary": [["视频", 3]]}}),
    ("rename", {"old": "billing", "new": "money"}),
    ("revert", {"since": 1, "until": 2, "source": "me"}),
    ("tuned", {"generation": "0" * 16, "tuning": TUNING}),
    ("import", {"id": "0" * 16}),
    *((op, {}) for op in OPERATIONS if op != "delete"),
]


def odd_value(chance, value):
    """The value with one part, at any depth, replaced."""
    if isinstance(value, dict | list) and value and chance.random() < 0.85:
        at = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        value[at] = odd_value(chance, value[at])
        return value
    return chance.choice(ODD)


def odd_bytes(chance, data):
    at = chance.randrange(len(data) + 1)
    noise = chance.randbytes(chance.randrange(1, 12))
    return chance.choice(
        [noise, data[:at], data[:at] + noise + data[at + 1 :], data * 2, b"[" * 5000, b"9" * 5000]
    )


def encoded(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return text.encode("utf-8", "surrogatepass")


def odd_entry(chance, sound):
    values = odd_value(chance, sound) if chance.random() < 0.6 else sound
    fields = {k: encoded(v) for k, v in (values if isinstance(values, dict) else sound).items()}
    for _ in range(chance.choice([0, 0, 1, 1, 3])):
        name = chance.choice([*sound, *sound, *SHARED, *MANY, "op", "label", chance.randbytes(3)])
        fields[name] = odd_bytes(chance, fields.get(name, b""))
        if chance.random() < 0.1:
            del fields[name]
    return fields or {"": ""}


@pytest.fixture
def fuzzed(idle):
    worker = idle.start_worker()
    idle.client().feedback_many({"id": f"e{at}", **each} for at, each in enumerate(samples()[::5]))
    yield idle
    assert worker.poll() is None, idle.log()
    assert " ERROR " not in idle.log()
    assert idle.entries("dead") == []


def all_answers(service):
    streams = service.redis.scan_iter(f"{service.prefix}results*", count=1000)
    return [fields for stream in streams for _, fields in service.redis.xrange(stream)]


@pytest.mark.parametrize("queue", ["inbox", "bulk"])
def test_any_request_gets_one_readable_answer_and_changes_no_count(fuzzed, queue):
    chance, before, sent = random.Random(queue), fuzzed.digest(), []
    for at in range(1500):
        sound = chance.choice(REQUESTS) | {"model": "default", "reply_to": "me"}
        fields = odd_entry(chance, sound)
        if "token" in fields:  # no two alike, or the second would be a retry
            fields["token"] += b" %d" % at
        sent.append(fuzzed.redis.xadd(fuzzed.prefix + queue, fields))
    fuzzed.drain()
    answers = all_answers(fuzzed)
    assert sorted(each[b"request"] for each in answers) == sorted(sent)
    codes = Counter(result.code for each in answers for result in read_results(each))
    assert {None, "malformed", "invalid_utf8", "unknown_model"} <= codes.keys()
    assert "internal" not in codes
    assert fuzzed.digest() == before


@pytest.mark.parametrize("kind", ["examples", "operations"])
def test_any_feedback_is_applied_or_rejected_without_a_change(fuzzed, kind):
    chance, store, outcomes = random.Random(kind), fuzzed.store, Counter()
    stream = f"{fuzzed.prefix}results:me"

    for at in range(500):
        op, args = chance.choice(ARGUMENTS)
        sound = chance.choice(FEEDBACK) if kind == "examples" else {"op": op, "args": args}
        fields = odd_entry(chance, sound) | {"reply_to": "me"}
        if "token" in fields:
            fields["token"] += b" %d" % at
        before = fuzzed.digest()
        entry = fuzzed.redis.xadd(f"{fuzzed.prefix}feedback", fields)
        [[_, [(_, answer)]]] = fuzzed.redis.xread({stream: 0}, block=9000)
        fuzzed.redis.delete(stream)
        assert answer[b"request"] == entry
        outcomes[answer[b"outcome"]] += 1
        if answer[b"outcome"] == b"rejected":
            assert read_receipts(answer)[0].error
            assert fuzzed.digest() == before, fields
        elif kind == "operations":
            fuzzed.drain()  # a rebuild may follow
            assert fuzzed.client().classify("my invoice 视频").status != "error", fields
    assert 100 < outcomes[b"rejected"] < 450
    eventually(lambda: not store.metadata("default").state.building)
    assert audit.verify(store, "default")


def test_feedback_with_any_model_or_reply_to_stops_no_worker(fuzzed):
    chance = random.Random(1)
    for _ in range(600):
        envelope = odd_entry(chance, {"model": "default", "reply_to": "me", "token": "t"})
        sound = {name: encoded(value) for name, value in chance.choice(FEEDBACK).items()}
        fuzzed.redis.xadd(f"{fuzzed.prefix}feedback", sound | envelope)
    fuzzed.drain()
    assert all(audit.verify(fuzzed.store, name) for name in fuzzed.store.names())
    listed = fuzzed.cli("rejected").stdout.count("\n")
    assert listed == fuzzed.redis.xlen(f"{fuzzed.prefix}rejected") > 100


def test_any_import_file_is_refused_whole_or_gives_a_sound_model(fuzzed, tmp_path):
    chance, store, path = random.Random(1), fuzzed.store, tmp_path / "model.jsonl"
    client, outcomes = fuzzed.client(), Counter()
    client.feedback("relabelled", id="e1", source="me")
    client.operate("set", options=OPTIONS | {"tuning": TUNING}, replies={"billing": "reply"})
    archive.export_model(store, "default", path)
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    for _ in range(400):
        odd, at = rows.copy(), chance.choice([0, -1, chance.randrange(len(rows))])
        if chance.random() < 0.75:
            odd[at] = odd_value(chance, odd[at])
        data = b"\n".join(json.dumps(row).encode() for row in odd)
        data = gzip.compress(data, mtime=0) if chance.random() < 0.3 else data
        path.write_bytes(odd_bytes(chance, data) if odd == rows else data)
        before = fuzzed.digest()
        try:
            staged = archive.stage_model(store, path, "default")
        except ModelError as error:
            outcomes[error.code] += 1
            assert fuzzed.digest() == before
        else:
            outcomes["imported"] += 1
            client.operate("import", id=staged.id)
            assert client.classify("my invoice 视频").status != "error"
            assert fuzzed.ask("feedback", text="more", label="billing")["outcome"]
            assert audit.verify(store, "default")
    assert min(outcomes["imported"], outcomes["bad_file"]) > 20
    assert len(fuzzed.redis.keys(f"{fuzzed.prefix}counts:*")) == 1
