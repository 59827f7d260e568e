"""Each piece of feedback is scored before it is learned."""

import pytest

from tests.service.helpers import FEW, new_model


def hits(service, client):
    """A "1" or a "0" for each piece: by label, and under "" for the model."""
    overall, by_label = service.store.live_accuracy(service.store.metadata(client.model).state)
    return {label: live.hits for label, live in ({"": overall} | by_label).items() if live.hits}


def test_feedback_is_scored_before_it_is_learned(service, taught):
    taught.feedback("billing", text="refund the invoice")
    taught.feedback("bug", text="the parcel courier")
    taught.feedback("roads", text="zzzz")
    assert hits(service, taught) == {"": "100", "billing": "1", "bug": "0", "roads": "0"}


def test_training_repeats_rejections_and_forgetting_are_left_out(service, taught):
    taught.feedback("billing", text="refund the invoice")
    taught.feedback("billing", text="refund the invoice")
    taught.feedback_many(FEW)
    taught.feedback_many([{"text": "parcel", "label": "bug"}], mode="train")
    taught.feedback_many([{"text": "parcel", "label": "billing"}], mode="overwrite")
    taught.feedback_many([{"id": "nobody", "label": "bug"}])
    taught.forget(text="parcel")
    assert hits(service, taught) == {"": "1", "billing": "1"}


@pytest.mark.parametrize("preset", ["default", "classic", "vote"])
def test_a_relabel_subtracts_itself_first(service, preset):
    client, text = new_model(service, FEW, preset=preset), "refund zebra crossing ahead today"
    client.feedback_many([{"id": "t-1", "text": text, "label": "bug"}], mode="train")
    assert client.classify(text, id="t-1").label == "bug"
    client.feedback("billing", id="t-1")
    assert hits(service, client)[""] == "1"


def test_an_example_with_a_new_text_does_not_vouch_for_itself(service, taught):
    taught.feedback_many([{"id": "t-1", "text": "zebra crossing", "label": "bug"}], mode="train")
    taught.feedback("bug", id="t-1", text="zebra crossing ahead")
    assert hits(service, taught)[""] == "0"


def test_a_large_first_batch_is_scored_as_the_model_grows(service, client):
    client.feedback_many({"id": n, **FEW[n % len(FEW)]} for n in range(300))
    assert len(hits(service, client)[""]) > 280
    assert hits(service, client)[""].endswith("1" * 250)


def test_only_recent_feedback_counts(service, taught):
    taught.feedback("bug", text="refund my payment")
    taught.feedback_many({"id": n, "text": "app crashes", "label": "bug"} for n in range(500))
    assert hits(service, taught) == {"": "1" * 500, "bug": "1" * 100}


def test_a_label_that_is_gone_has_no_figure(service, taught):
    taught.feedback("roads", text="zebra")
    taught.forget(text="zebra")
    assert hits(service, taught) == {"": "0"}
