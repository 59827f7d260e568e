"""What feedback means."""

import json

import pytest

from bayesq.producer import Rejected
from tests.service.helpers import FEW, digest_of, new_model, sizes, stored


def test_the_first_example_creates_the_model_and_labels_need_no_declaration(service, client):
    assert client.classify("refund").code == "unknown_model"
    client.feedback("billing", text="refund")
    client.feedback("物流", text="快递")
    assert sizes(service, client.model) == {"billing": 1, "物流": 1}
    assert client.classify("快递").label == "物流"


def test_labels_are_any_text_trimmed_of_surrounding_space(service, client):
    labels = ["a b", "a\nb", 'q"{}\\', "*", "0", "null", "🙂", "A B", "\0", "x" * 900]
    client.feedback_many(
        {"text": f"word{at}", "label": f" \t{label}\u3000\n"} for at, label in enumerate(labels)
    )
    assert set(sizes(service, client.model)) == set(labels)
    assert [client.classify(f"word{at}").label for at in range(len(labels))] == labels


def test_without_an_id_a_later_label_for_the_same_text_corrects_the_earlier(service, client):
    first, second = (client.feedback(label, text="refund") for label in ("bug", "billing"))
    assert (first.outcome, second.outcome, first.id) == ("added", "replaced", second.id)
    assert stored(service, client.model) == {first.id: ("refund", "billing")}


def test_the_same_text_under_two_ids_is_two_examples(service, client):
    client.feedback_many({"id": id, "text": "refund", "label": "billing"} for id in "ab")
    assert sizes(service, client.model) == {"billing": 2}


def test_the_same_id_text_and_label_again_changes_nothing(service, taught):
    taught.feedback("billing", text="charged twice", id="t-1", source="first")

    def everything():
        examples = list(service.store.walk(taught.model))
        return service.digest(taught.model), taught.classify("refund").model_version, examples

    before = everything()
    assert taught.feedback(" billing", text="charged twice", id="t-1").outcome == "unchanged"
    assert taught.feedback("billing", id="t-1", source="second").outcome == "unchanged"
    assert everything() == before


@pytest.mark.parametrize("preset", ["default", "classic", "vote"])
def test_another_label_or_text_replaces_the_example_exactly(service, preset):
    client = new_model(service, FEW, preset=preset)
    client.feedback("odd", text="charged twice 重复扣费", id="t-1")
    for text, label in ("charged twice 重复扣费", "billing"), ("late again 太慢", "billing"):
        assert client.feedback(label, text=text, id="t-1").outcome == "replaced"
        once = digest_of(service, [*FEW, {"text": text, "label": label}], preset=preset)
        assert service.digest(client.model) == once
    assert client.forget("t-1")
    assert service.digest(client.model) == digest_of(service, FEW, preset=preset)


def test_feedback_takes_effect_in_stream_order_then_batch_order(service, model):
    entries = [
        {"id": "a", "text": "one", "label": "first"},
        {"ids": '["a", "b", "a", "b"]', "texts": '["two", "x", null, "y"]', "labels": "[1,2,3,4]"},
        {"id": "b", "forget": 1},
        {"id": "c", "forget": 1},
        {"id": "c", "text": "three", "label": "last"},
    ]
    with service.redis.pipeline() as pipeline:
        for entry in entries:
            pipeline.xadd(service.prefix + "feedback", {"model": model, **entry})
        pipeline.execute()
    service.drain()
    assert stored(service, model) == {"a": ("two", "3"), "c": ("three", "last")}


def test_deleting_a_model_is_ordered_with_feedback(service, taught):
    with service.redis.pipeline() as pipeline:
        for entry in (
            {"text": "before", "label": "a"},
            {"op": "delete"},
            {"text": "after", "label": "b"},
        ):
            pipeline.xadd(service.prefix + "feedback", {"model": taught.model, **entry})
        pipeline.execute()
    service.drain()
    assert list(stored(service, taught.model).values()) == [("after", "b")]
    assert taught.classify("refund my payment").label == "b"


def test_an_id_alone_refers_to_the_classified_text(service, taught):
    texts = {
        taught.classify("made up").id: "made up",
        taught.classify("given", id="t-1").id: "given",
        list(taught.classify_many(["first", "第二"]))[1].id: "第二",
        list(taught.classify_many(f"bulk {n}" for n in range(3000)))[2999].id: "bulk 2999",
    }
    assert taught.feedback_many({"id": id, "label": "new"} for id in texts).outcomes == {"added": 4}
    examples = stored(service, taught.model)
    assert {id: examples[id][0] for id in texts} == texts


def test_a_text_sent_to_a_model_that_did_not_exist_can_become_its_first_example(service, client):
    client.feedback("billing", id=client.classify("refund", id="t-1").id)
    assert stored(service, client.model) == {"t-1": ("refund", "billing")}


def test_an_id_alone_refers_to_the_newer_of_the_example_and_the_classified_text(service, taught):
    for turn in range(20):  # each pair of calls can fall within one millisecond
        taught.feedback("a", id="t-1", text=f"taught {turn}")
        taught.classify(f"classified {turn}", id="t-1")
        taught.feedback("b", id="t-1")
        assert stored(service, taught.model)["t-1"] == (f"classified {turn}", "b")
        taught.feedback("a", id="t-1", text=f"taught again {turn}")
        taught.feedback("b", id="t-1")
        assert stored(service, taught.model)["t-1"] == (f"taught again {turn}", "b")


def test_a_repeat_does_not_make_an_example_newer(service, taught):
    taught.feedback("a", id="t-1", text="taught")
    taught.classify("classified", id="t-1")
    assert taught.feedback("a", id="t-1", text="taught").outcome == "unchanged"
    taught.feedback("b", id="t-1")
    assert stored(service, taught.model)["t-1"] == ("classified", "b")


def test_feedback_by_id_may_follow_a_submission_at_once(idle):
    client = idle.client()
    ids = client.submit_many(f"text {n}" for n in range(6000))
    client.feedback("last", id=ids[-1], wait=False)
    idle.start_worker()
    idle.drain()
    assert stored(idle, "default") == {ids[-1]: ("text 5999", "last")}


def test_an_id_with_no_text_anywhere_is_rejected_with_a_message_that_says_so(service, taught):
    elsewhere = new_model(service, FEW)
    for id in "nobody", elsewhere.classify("refund").id, elsewhere.classify("refund", id="x").id:
        with pytest.raises(Rejected, match="no stored example and no retained") as refusal:
            taught.feedback("billing", id=id)
        assert refusal.value.code == "unknown_id"
    assert len(stored(service, taught.model)) == len(FEW)


def test_acknowledged_feedback_shows_in_every_later_answer_on_any_worker(idle):
    workers = [idle.start_worker(), idle.start_worker()]
    client = new_model(idle, FEW)
    for turn in range(25):
        client.feedback(f"label {turn}", text="zebra crossing")
        texts = ["zebra crossing " * 10] * 3000  # several entries, so both workers get some
        assert {each.label for each in client.classify_many(texts)} == {f"label {turn}"}
    assert [worker.poll() for worker in workers] == [None, None]


def test_classifying_changes_no_count(service, taught):
    before = service.digest(taught.model)
    list(taught.classify_many(each["text"] + " and more" for each in FEW))
    taught.explain("refund")
    assert service.digest(taught.model) == before


def test_the_source_is_kept_with_each_example(service, client):
    client.feedback("a", text="one", id="1", source="desk")
    client.feedback_many([{"label": "a", "text": "two", "id": "2"}], source="批量")
    service.ask("feedback", model=client.model, labels='["a"]', texts=json.dumps(["three"]))
    sources = [each.source for _, each in service.store.walk(client.model)]
    assert sources == ["desk", "批量", ""]
