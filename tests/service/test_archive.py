"""Exports, imports, and checking the counts."""

import gzip
import json
import random

import pytest

from bayesq.model_store.storage import archive, audit
from bayesq.protocol.errors import ModelError
from tests.harness import eventually, samples
from tests.service.helpers import (
    FEW,
    churn,
    digest_of,
    many,
    meanwhile,
    new_model,
    stored,
    survivors,
    tune,
    wait_until_built,
)


def export(service, client, path):
    archive.export_model(service.store, client.model, path)
    return path


def stage(service, path):
    return archive.stage_model(service.store, path, "").id


def imported(service, path):
    client = new_model(service)
    client.operate("import", id=stage(service, path))
    return client


def answers(client):
    texts = [f"{a['text']} {b['text']}" for a, b in zip(samples(), samples()[::-1], strict=True)]
    return [(r.status, r.label, r.confidence, r.reply) for r in client.classify_many(texts)]


@pytest.mark.parametrize(
    ("preset", "name"), [("default", "a.jsonl"), ("classic", "a.jsonl.gz"), ("vote", "a")]
)
def test_an_import_has_the_digest_answers_and_examples_of_its_export(
    service, tmp_path, preset, name
):
    words = {"stop_words": ["please"], "dictionary": [["闪退", 5]]}
    original = new_model(service, samples(), preset=preset, **words)
    original.feedback("bug", text=samples()[0]["text"], source="desk")
    options = {"target_precision": 0.8, "prior": "words", "window": 500}
    original.operate("set", options=options, replies={"bug": "Sorry"}, lock_labels=True)
    tune(service, original.model)
    copy = imported(service, export(service, original, tmp_path / name))
    store = service.store

    def whole(client):
        examples = [(id, example.versions()) for id, example in store.walk(client.model)]
        return service.digest(client.model), examples, store.metadata(client.model).options

    assert whole(copy) == whole(original)
    assert answers(copy) == answers(original)
    assert store.live_accuracy(store.metadata(copy.model).state) == (("",), {})


def test_an_export_under_live_feedback_is_the_model_at_one_instant(service, tmp_path):
    client, chance = new_model(service, many(3000)), random.Random(0)

    def traffic(number):
        churn(client, chance, 3000)
        # These two change in one write, so a model at one instant has them agree.
        client.feedback_many({"id": id, "text": id, "label": number} for id in ("left", "right"))

    with meanwhile(traffic):
        paths = [export(service, client, tmp_path / f"{n}.jsonl") for n in range(3)]
        assert audit.verify(service.store, client.model)
    for path in paths:
        copy = imported(service, path)  # which fails unless the header's count is right
        examples = stored(service, copy.model)
        assert examples["left"][1] == examples["right"][1]
        assert service.digest(copy.model) == digest_of(service, survivors(service, copy.model))


def test_an_import_replaces_a_model_in_one_step_and_in_its_turn(service, taught, tmp_path):
    other = new_model(service, [each | {"label": each["label"].upper()} for each in many(1500)])
    path, seen = export(service, other, tmp_path / "other.jsonl"), []

    def ask(_):
        results = taught.classify_many(["refund my payment", "where is my parcel"])
        seen.append(tuple(each.label for each in results))

    with meanwhile(ask):
        staged = json.dumps({"id": stage(service, path)})
        with service.redis.pipeline() as pipeline:
            for entry in (
                {"id": "before", "text": "zebra", "label": "a"},
                {"op": "import", "args": staged},
                {"id": "after", "text": "zebra", "label": "a"},
            ):
                pipeline.xadd(service.prefix + "feedback", {"model": taught.model, **entry})
            pipeline.execute()
        service.drain()
    ask(None)
    assert list(dict.fromkeys(seen)) == [("billing", "delivery"), ("BILLING", "DELIVERY")]
    assert stored(service, taught.model) == stored(service, other.model) | {"after": ("zebra", "a")}


def test_an_export_during_a_rebuild_has_the_new_recipe_without_the_old_tuning(idle, tmp_path):
    idle.start_worker()
    client, store = new_model(idle, many(1000)), idle.store
    generation = store.metadata(client.model).state.generation
    assert tune(idle, client.model).mixture
    entry = {"model": client.model, "op": "set", "args": '{"recipe": {"preset": "classic"}}'}
    idle.redis.xadd(idle.prefix + "feedback", entry)
    eventually(
        lambda: (s := store.metadata(client.model).state).building or s.generation != generation
    )
    idle.workers[0].kill()  # it is still loading nltk, unless this process was held up
    header = json.loads(export(idle, client, tmp_path / "a").read_text().partition("\n")[0])
    assert header["recipe"]["preset"] == "classic"
    assert not (header["options"]["tuning"] or {}).get("mixture")


def test_a_model_with_no_examples_can_be_exported_and_imported(service, tmp_path):
    copy = imported(service, export(service, new_model(service, preset="vote"), tmp_path / "a"))
    assert service.store.metadata(copy.model).state.generation.preset == "vote"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "line 1"),
        (lambda data: b'{"text": "refund", "label": "billing"}\n', "line 1"),
        (lambda data: data[:-20], "line 10"),
        (lambda data: b"".join(data.splitlines(True)[:-1]), "8 of its 9"),
        (
            lambda data: b"".join(data.splitlines(True)[at] for at in [*range(9), 8]),
            "id of another",
        ),
        (lambda data: gzip.compress(data)[:-9], "cut short"),
        (lambda data: data.replace(b'"format":2', b'"format":3'), "upgrade bayesq"),
    ],
)
def test_a_spoiled_file_is_refused_by_cause_and_leaves_nothing(
    service, taught, tmp_path, spoil, cause
):
    path = export(service, taught, tmp_path / "a.jsonl")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ModelError, match=cause):
        stage(service, path)
    assert not service.redis.exists(service.prefix + "staged")


DAMAGE = {
    "a count is wrong": lambda redis, key, field: redis.hincrby(key, field, 1),
    "a count is missing": lambda redis, key, field: redis.hdel(key, field),
    "a count is no number": lambda redis, key, field: redis.hset(key, field, "x"),
    "a field is foreign": lambda redis, key, field: redis.hset(key, "junk", 1),
    "all are gone": lambda redis, key, field: redis.delete(key),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_verify_finds_damage_and_repair_mends_it(service, taught, damage):
    store, before = service.store, service.digest(taught.model)
    assert audit.verify(store, taught.model)
    key = store.keys.counts(store.metadata(taught.model).state.generation.id)
    DAMAGE[damage](service.redis, key, min(service.redis.hkeys(key)))
    assert not audit.verify(store, taught.model)
    taught.operate("repair")
    wait_until_built(service, taught.model)
    assert audit.verify(store, taught.model)
    assert service.digest(taught.model) == before
    assert taught.classify(FEW[0]["text"]).label == "billing"
