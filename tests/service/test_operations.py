"""Changing a whole model: its labels, settings and recipe, and taking feedback back."""

import json
import random

import pytest

from bayesq.model_store.storage import archive, audit
from bayesq.model_store.storage.examples import HISTORY_AGE
from bayesq.producer import Rejected
from tests.harness import eventually, samples
from tests.service.helpers import (
    FEW,
    churn,
    digest_of,
    many,
    meanwhile,
    new_model,
    sizes,
    stored,
    survivors,
    wait_until_built,
)


def relabelled(examples, old, new):
    return [each | {"label": new} if each["label"] == old else each for each in examples]


def now(service):
    """A moment after all that was sent so far, and before all that follows."""

    def milliseconds():
        seconds, microseconds = service.redis.time()
        return 1000 * seconds + microseconds // 1000

    moment = milliseconds() + 1
    eventually(lambda: milliseconds() > moment)
    return 1000 * moment


@pytest.mark.parametrize("new", ["账单", "bug"])
def test_renaming_or_merging_is_like_having_learned_the_new_label(service, new):
    examples = many(2500)
    client = new_model(service, examples)
    moved = client.operate("rename", old="billing", new=new)
    assert moved == sum(each["label"] == "billing" for each in examples)
    assert service.digest(client.model) == digest_of(service, relabelled(examples, "billing", new))
    assert client.classify("refund my payment").label == new


def test_a_renamed_label_takes_its_reply_lock_and_history_along(service, taught):
    taught.feedback("bug", text=FEW[0]["text"], source="clumsy")
    taught.operate("set", replies={"billing": "See your invoice"}, lock_labels=True)
    taught.operate("rename", old="billing", new="money")
    assert taught.classify("invoice amount").reply == "See your invoice"
    assert taught.feedback("money", text="charged twice").outcome == "added"
    assert service.store.metadata(taught.model).options.locked_labels == [
        "bug",
        "delivery",
        "money",
    ]
    taught.operate("revert", source="clumsy")
    assert sizes(service, taught.model) == {"bug": 3, "delivery": 3, "money": 4}


def test_training_the_old_file_again_does_not_bring_an_old_name_back(service, taught):
    taught.operate("rename", old="billing", new="money")
    assert taught.feedback_many(FEW, mode="train").outcomes == {"unchanged": 9}
    assert "billing" not in sizes(service, taught.model)


def test_locked_labels_refuse_a_new_one_until_unlocked(service, taught):
    taught.operate("set", lock_labels=True)
    summary = taught.feedback_many({"text": "zebra", "label": label} for label in ("bgu", "bug"))
    assert [(at, each.code) for at, each in summary.rejected] == [(0, "label_locked")]
    taught.operate("set", lock_labels=False)
    assert taught.feedback("roads", text="zebra").outcome == "replaced"


def test_labels_cannot_be_locked_before_there_are_any(service, client):
    with pytest.raises(Rejected, match="no labels to lock"):
        client.operate("set", lock_labels=True)
    assert client.feedback("billing", text="refund").outcome == "added"


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        ("rename", {"old": "nothing", "new": "x"}),
        ("rename", {"old": "bug", "new": " "}),
        ("revert", {}),
        ("revert", {"sauce": "x"}),
        ("set", {"options": {"threshold": 2}}),
        ("set", {"options": {"window": 0}}),
        ("set", {"recipe": {"preset": "magic"}}),
        ("set", {"recipe": {"stopwords": ["a"]}}),
        ("import", {"id": "0" * 16}),
    ],
)
def test_an_operation_with_bad_arguments_is_refused_and_changes_nothing(
    service, taught, op, arguments
):
    before = service.store.metadata(taught.model)
    with pytest.raises(Rejected):
        taught.operate(op, **arguments)
    assert service.store.metadata(taught.model) == before


def test_a_canned_reply_comes_with_sure_answers_only(service, taught):
    taught.operate("set", replies={"billing": "请查看账单", "bug": "Sorry"})
    texts = ["refund my payment", "where is my parcel", "zzzz", ""]
    assert [each.reply for each in taught.classify_many(texts)] == ["请查看账单", None, None, None]
    assert taught.result(taught.submit(texts[0])).reply == "请查看账单"
    assert service.ask("inbox", model=taught.model, text=texts[0])["reply"] == "请查看账单"
    taught.operate("set", replies={"billing": ""})
    assert [each.reply for each in taught.classify_many(["refund", "app crashes"])] == [
        None,
        "Sorry",
    ]
    taught.operate("set", options={"threshold": 1})
    unsure = taught.classify("app parcel crashes")
    assert (unsure.status, unsure.label, unsure.reply) == ("unsure", "bug", None)


@pytest.mark.parametrize(
    "recipe",
    [
        {"stop_words": ["my", "退款"], "dictionary": [["上传视频", None]]},
        {"preset": "classic", "stop_words": ["refund"]},
        {"preset": "vote", "stop_words": ["退款"], "dictionary": [["闪退", 9]]},
    ],
    ids=["default", "classic", "vote"],
)
def test_a_rebuild_under_live_feedback_serves_throughout_and_ends_exact(service, recipe):
    client, chance = new_model(service, many(2500)), random.Random(0)

    def traffic(number):
        churn(client, chance, 2600)
        assert client.classify("where is my parcel").label == "delivery"

    with meanwhile(traffic):
        client.operate("set", recipe=recipe)
        wait_until_built(service, client.model)
    examples = survivors(service, client.model)
    assert service.digest(client.model) == digest_of(service, examples, **recipe)
    assert service.digest(client.model) != digest_of(service, examples)


def test_a_second_change_of_recipe_during_a_rebuild_keeps_the_first(service):
    client = new_model(service, many(1500))
    with service.redis.pipeline() as pipeline:
        for recipe in {"stop_words": ["refund"]}, {"dictionary": [["闪退", None]]}:
            entry = {"model": client.model, "op": "set", "args": json.dumps({"recipe": recipe})}
            pipeline.xadd(service.prefix + "feedback", entry)
        pipeline.execute()
    service.drain()
    wait_until_built(service, client.model)
    both = digest_of(service, many(1500), stop_words=["refund"], dictionary=[["闪退", None]])
    assert service.digest(client.model) == both


def test_examples_grouped_by_label_count_like_shuffled_ones(service):
    grouped = sorted(many(1500), key=lambda each: each["label"])
    shuffled = random.Random(0).sample(grouped, len(grouped))
    assert digest_of(service, grouped) == digest_of(service, shuffled)


@pytest.mark.parametrize("window", [1, 7, 100])
def test_a_window_keeps_the_examples_taught_last(service, client, window):
    client.operate("set", options={"window": window})
    chance, expected, texts = random.Random(window), {}, [each["text"] for each in samples()]
    for _ in range(12):
        batch = [
            {
                "id": str(chance.randrange(3 * window)),
                "text": chance.choice(texts[:3]),
                "label": chance.choice("ab"),
            }
            for _ in range(chance.choice([1, 5, 200]))
        ]
        client.feedback_many(batch, mode="overwrite")
        for each in batch:
            if expected.get(each["id"]) != (each["text"], each["label"]):
                expected.pop(each["id"], None)
                expected[each["id"]] = each["text"], each["label"]
                expected = dict(list(expected.items())[-window:])
        assert list(stored(service, client.model).items()) == list(expected.items())
    assert service.digest(client.model) == digest_of(service, survivors(service, client.model))


def test_a_new_window_drops_the_oldest_and_lifting_it_drops_no_more(service):
    examples = many(1500)
    client = new_model(service, examples)
    assert client.operate("set", options={"window": 200}) == 1300
    assert service.digest(client.model) == digest_of(service, examples[-200:])
    client.operate("set", options={"window": None})
    client.feedback_many(examples)
    assert len(stored(service, client.model)) == 1500


def test_reverting_a_source_keeps_everything_else(service):
    examples = many(2500)
    client = new_model(service, examples)
    spoiled = [each | {"label": "spam", "text": "buy now"} for each in examples[::2]]
    client.feedback_many([*spoiled, {"text": "new junk", "label": "spam"}], source="clumsy")
    later = examples[0] | {"label": "corrected"}
    client.feedback_many([later], source="careful")
    assert client.operate("revert", source="clumsy") == len(spoiled)
    assert service.digest(client.model) == digest_of(service, [later, *examples[1:]])
    assert client.operate("revert", source="clumsy") == 0
    client.operate("revert", source="careful")
    assert service.digest(client.model) == digest_of(service, examples)


def test_reverting_a_period_keeps_what_came_before_and_after(service, client):
    def teach(label, *ids):
        client.feedback_many({"id": id, "text": id, "label": label} for id in ids)
        return now(service)

    since = teach("before", "a", "b", "c")
    until = teach("during", "a", "b", "d")
    teach("after", "b", "e")
    assert client.operate("revert", since=since, until=until, source="someone") == 0
    client.operate("revert", since=since, until=until)
    labels = {id: label for id, (_, label) in stored(service, client.model).items()}
    assert labels == {"a": "before", "b": "after", "c": "before", "e": "after"}


def test_versions_replaced_over_30_days_ago_are_dropped(idle, tmp_path):
    idle.start_worker()
    client = idle.client()
    for text in "long gone", "recently gone", "current":
        client.feedback("a", id="t-1", text=text)
    store, path, day = idle.store, tmp_path / "aged.jsonl", HISTORY_AGE // 30
    archive.export_model(store, client.model, path)
    header, example = map(json.loads, path.read_text().splitlines())
    for version, days in zip([*example["history"], example], (90, 32, 29), strict=True):
        version["time"] -= days * day
    path.write_text(f"{json.dumps(header)}\n{json.dumps(example)}\n")
    client.operate("import", id=archive.stage_model(store, path, "").id)

    def texts():
        return [v.text for _, example in store.walk(client.model) for v in example.versions()]

    eventually(lambda: "long gone" not in texts(), 120)
    assert texts() == ["recently gone", "current"]
    assert audit.verify(store, client.model)


def test_a_deleted_model_leaves_no_keys_of_its_own(idle):
    idle.start_worker()
    client = new_model(idle, FEW)
    client.operate("set", recipe={"stop_words": ["my"]})
    assert client.operate("delete") == len(FEW)
    idle.drain()
    kinds = {key.split(b":")[1] for key in idle.redis.scan_iter(idle.prefix + "*", count=1000)}
    assert b"workers" in kinds
    assert not kinds & {b"model", b"models", b"counts", b"recipe"}
    assert client.classify("refund").code == "unknown_model"


def test_reverting_never_restores_a_label_outside_the_locked_set(service, taught):
    for id, labels in ("a", ["billing", "retired", "bug"]), ("b", ["retired", "bug"]):
        for label in labels:
            taught.feedback(label, id=id, text=id, source="clumsy" if label == "bug" else "")
    taught.operate("set", lock_labels=True)
    done = service.json("revert", "--source", "clumsy", "--model", taught.model)
    assert (done["restored"], done["removed"]) == (1, 1)
    assert sizes(service, taught.model) == {"billing": 4, "bug": 3, "delivery": 3}
