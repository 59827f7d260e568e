"""A text that feedback has labelled gets that label, whatever the counts say."""

import random

import pytest

from bayesq.model_store.storage import audit
from bayesq.model_store.storage.replica import Replica
from tests.service.helpers import FEW, new_model, wait_until_built

TEXT = "where is my parcel?"


@pytest.fixture
def stubborn(service):
    """So sure of delivery that one example cannot change its mind."""
    rows = [{"id": n, "text": f"{TEXT} {n}", "label": "delivery"} for n in range(9)]
    bugs = [
        {"id": f"bug {n}", "text": f"error {n} on the screen", "label": "bug"} for n in range(9)
    ]
    return new_model(service, [*rows, *bugs])


def answer(client, text=TEXT, **options):
    result = client.classify(text, **options)
    return result.label, result.status


def test_it_holds_for_the_text_as_folded_and_for_no_other(stubborn):
    stubborn.feedback("bug", text=TEXT)
    for same in TEXT, "  WHERE is\nmy parcel ？", f"<p>{TEXT}</p>":
        result = stubborn.classify(same, top=2)
        assert (result.label, result.status, result.confidence) == ("bug", "ok", 1)
        assert result.top[0] == ("bug", 1)
    assert stubborn.explain(TEXT).result.label == "bug"
    assert answer(stubborn, f"{TEXT} 3")[0] == "delivery"
    assert answer(stubborn, fields={"tier": "gold"})[0] == "delivery"


def test_fields_are_part_of_the_text(stubborn):
    for label in "bug", "billing":
        stubborn.feedback(label, text=TEXT, fields={"tier": label, "channel": "mail"})
    for label in "bug", "billing":
        assert answer(stubborn, fields={"channel": "Mail", "tier": label}) == (label, "ok")


@pytest.mark.parametrize("undo", ["forget", "revert", "relabel"])
def test_it_ends_with_its_example(stubborn, undo):
    stubborn.feedback("bug", text=TEXT, id="t", source="clumsy")
    if undo == "forget":
        stubborn.forget("t")
    elif undo == "revert":
        stubborn.operate("revert", source="clumsy")
    else:
        stubborn.feedback("delivery", id="t")
    assert answer(stubborn)[0] == "delivery"


def test_confirming_a_trained_example_makes_it_a_correction(stubborn):
    stubborn.feedback_many([{"text": f"{TEXT} 3", "label": "bug"}], mode="train")
    assert answer(stubborn, f"{TEXT} 3")[0] == "delivery"
    assert stubborn.feedback("bug", text=f"{TEXT} 3").outcome == "unchanged"
    assert answer(stubborn, f"{TEXT} 3") == ("bug", "ok")


def test_it_outlasts_a_rename_a_rebuild_and_an_import(service, stubborn, tmp_path):
    stubborn.feedback("bug", text=TEXT)
    stubborn.operate("rename", old="bug", new="defect")
    stubborn.operate("set", recipe={"stop_words": ["zebra"]})
    wait_until_built(service, stubborn.model)
    assert answer(stubborn) == ("defect", "ok")
    service.cli("model", "export", tmp_path / "export", "--model", stubborn.model)
    service.cli("model", "import", tmp_path / "export", "--model", stubborn.model, "--yes")
    assert answer(stubborn) == ("defect", "ok")


def test_verify_notices_a_missing_correction(service, stubborn):
    stubborn.feedback("bug", text=TEXT)
    assert audit.verify(service.store, stubborn.model)
    generation = service.store.metadata(stubborn.model).state.generation
    service.redis.delete(service.keys.corrections(generation.id))
    assert not audit.verify(service.store, stubborn.model)


@pytest.mark.parametrize("seed", range(3))
def test_the_newest_surviving_feedback_on_a_text_wins(service, seed):
    chance, client, given = random.Random(seed), new_model(service, FEW), {}
    texts = [each["text"] for each in FEW[:3]]
    for _ in range(40):
        batch = [
            {"id": id, "text": texts[id % 3], "label": chance.choice("abc")}
            for id in chance.choices(range(8), k=chance.choice([1, 1, 6]))
        ]
        client.feedback_many(batch)
        expected = {each["text"]: each["label"] for each in batch}
        assert {text: client.classify(text).label for text in expected} == expected
        given |= {each["id"]: each for each in batch}
        client.forget(given.pop(chance.choice([*given]))["id"])
    assert audit.verify(service.store, client.model)
    loaded = Replica.load(service.store, client.model)
    best = loaded.classifier.guesses[loaded.score(texts, None).values.argmax(1)]
    assert list(best) == [client.classify(text).label for text in texts]
