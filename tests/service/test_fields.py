"""Named fields go wherever their text goes."""

import json

import pytest

from bayesq.admin import review
from bayesq.model_store.storage import audit
from bayesq.producer import Rejected
from tests.service.helpers import run_job

SUBJECT = {"subject": "qwzx 退款", "tier": "gold"}


def fields(service, client):
    return {id: each.fields for id, each in service.store.walk(client.model)}


@pytest.mark.parametrize("text", ["short", "long enough to be compressed " * 20])
def test_feedback_on_an_id_learns_its_fields_and_forget_erases_them(service, either, text):
    secret = SUBJECT | {"subject": f"about {either.model}"}
    raw = {"model": either.model, "id": "raw", "text": text, "fields": json.dumps(secret)}
    either.classify(text, id="classify", fields=secret)
    either.submit(text, "submit", fields=secret)
    many = [{"text": text, "id": "many", "fields": secret}, {"text": text, "id": "none"}]
    list(either.classify_many(many))
    either.submit_many([{"text": text, "id": "queued", "fields": secret}])
    service.ask("bulk", **raw)
    run_job(service, "classify", [text], either.model, ["job"], fields=[secret])
    ids = ["classify", "submit", "many", "queued", "raw", "job"]
    either.feedback_many({"id": id, "label": "bug"} for id in [*ids, "none"])
    learned = fields(service, either)
    assert [learned[id] for id in [*ids, "none"]] == [*[secret] * len(ids), {}]
    assert audit.verify(service.store, either.model)
    for id in ids:
        either.forget(id)
    assert service.keys_holding(secret["subject"], f"{service.prefix}*") == []


def test_a_text_keeps_its_fields_until_others_are_given(service, taught):
    taught.feedback("bug", id="t", text="hello", fields=SUBJECT)
    assert taught.feedback("bug", id="t", text="hello").outcome == "unchanged"
    assert taught.feedback("bug", id="t", fields={"tier": "free", "cc": ""}).outcome == "replaced"
    assert fields(service, taught)["t"] == {"tier": "free"}
    taught.feedback("bug", id="t", text="another text")
    assert fields(service, taught)["t"] == {}
    assert audit.verify(service.store, taught.model)


def test_forgetting_a_text_takes_it_with_any_fields_and_training_leaves_it_out(service, taught):
    before = service.digest(taught.model)
    rows = [{"text": "hello", "label": "bug", "fields": {"tier": tier}} for tier in "ab"]
    assert taught.feedback_many(rows).outcomes == {"added": 2}
    assert taught.forget(text="hello")
    assert service.digest(taught.model) == before
    assert taught.feedback_many(rows, mode="train").outcomes == {"erased": 2}


def test_an_export_keeps_fields(service, taught, tmp_path):
    run_job(service, "feedback", label="bug", text="hello", fields=SUBJECT, model=taught.model)
    copy = service.client(f"{taught.model} copy")
    service.cli("model", "export", tmp_path / "export", "--model", taught.model)
    service.cli("model", "import", tmp_path / "export", "--model", copy.model)
    assert SUBJECT in fields(service, copy).values()
    assert service.digest(copy.model) == service.digest(taught.model)
    assert copy.forget(text="hello")


def test_the_review_queue_shows_fields(service, taught):
    for tier in "ab":
        taught.classify("zebra", fields={"tier": tier, "note": "x" * 70_000})
    assert [each.fields["tier"] for each in review.waiting(service.store, taught.model)] == [*"ba"]


@pytest.mark.parametrize(
    "bad",
    [
        {"tier": 1},
        {"tier": ["a"]},
        {"": "a"},
        {"a\nb": "a"},
        {"tier": "\ud800"},
        {"tier": "a" * 100_001},
        {str(n): "a" for n in range(51)},
    ],
    ids=lambda bad: ascii(bad)[:20],
)
def test_bad_fields_fail_only_their_own_text(taught, bad):
    rows = [{"text": "my refund", "label": "billing", "fields": each} for each in (bad, None)]
    assert [each.code for each in taught.classify_many(rows)] == ["invalid_fields", None]
    assert [(at, r.code) for at, r in taught.feedback_many(rows).rejected] == [
        (0, "invalid_fields")
    ]
    assert taught.classify("my refund", fields=bad).code == "invalid_fields"
    with pytest.raises(Rejected, match="fields"):
        taught.feedback("billing", text="my refund", fields=bad)


@pytest.mark.parametrize(
    "entry", [{"text": "a", "fields": "{"}, {"texts": '["a"]', "fields": "[null, null]"}]
)
def test_fields_that_cannot_be_matched_to_texts_are_malformed(service, taught, entry):
    for queue in "inbox", "feedback":
        assert service.ask(queue, model=taught.model, **entry)["code"] == "malformed"


def test_a_subject_stands_in_for_an_empty_text(taught):
    assert taught.classify("", fields={"Subject": "my refund"}).label == "billing"
    assert taught.classify(" ", fields={"tier": "gold"}).code == "empty_text"
    taught.feedback("bug", text="", fields={"subject": "my refund"})
    assert taught.classify("", fields={"subject": "my refund"}).label == "bug"


def test_explain_gives_the_words_of_fields(taught):
    explanation = taught.explain("zebra", fields={"Subject": "The courier"})
    assert [word.word for word in explanation.field_words["Subject"]] == ["The", "courier"]
    assert (explanation.result.label, explanation.for_label()[0].word) == ("delivery", "courier")


def test_fields_that_few_examples_have_hardly_count(trained):
    constant = dict.fromkeys("abcdefgh", "x") | {"agent": "Mozilla 5.0 like Gecko on a phone"}
    plain = trained.classify("it is late")
    assert trained.classify("it is late", fields=constant).confidence == plain.confidence
    trained.feedback("account", text="I cannot sign in", fields=constant)
    assert trained.classify("it is late", fields=constant).label == plain.label == "delivery"


def test_a_category_that_the_examples_have_counts(client):
    client.feedback_many(
        {"text": text, "label": tier, "fields": {"Tier": tier}}
        for tier in ("gold", "free")
        for text in ("help me", "call me")
    )
    assert [client.classify("help", fields={"tier": t}).label for t in ("gold", "free")] == [
        "gold",
        "free",
    ]
