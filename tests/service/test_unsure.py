"""Reasons and replies of unsure answers, through every way of asking."""

import json

import msgspec

from bayesq.admin.waiting import until_tuned
from bayesq.model_store.storage.metadata import Tuned
from bayesq.model_store.storage.replica import Replica
from tests.harness import samples
from tests.service.helpers import FEW, new_model, run_job, tune

OTHER = {"text": "lovely weather today", "label": "other"}
TEXTS = ["please refund my payment", "zebra xylophone", OTHER["text"], ""]
REASONS = [None, "unfamiliar", "fallback_label", None]


def test_every_way_of_asking_gives_the_reason_and_the_reply(service):
    client = new_model(service, [*FEW, OTHER])
    options = {"fallback_label": "other", "unsure_reply": "Wait."}
    client.operate("set", options=options, replies={"billing": "Paid.", "other": "Unused."})
    expected = list(zip(REASONS, ["Paid.", "Wait.", "Wait.", None], strict=True))
    batch = list(client.classify_many(TEXTS))
    retained = [client.result(each.id) for each in batch]
    for results in batch, retained, map(client.classify, TEXTS):
        assert [(each.reason, each.reply) for each in results] == expected
    from_job = run_job(service, "classify", TEXTS, model=client.model).return_value()
    assert [(each.get("reason"), each.get("reply")) for each in from_job] == expected
    answer = service.ask("inbox", model=client.model, texts=json.dumps(TEXTS))
    assert json.loads(answer["reasons"]) == REASONS
    assert "reasons" not in service.ask("inbox", model=client.model, texts=json.dumps(TEXTS[:1]))


def test_too_few_labels_and_low_confidence_are_told_apart(service):
    client = new_model(service, FEW[:2])
    assert client.classify("refund").reason == "too_few_labels"
    client.feedback_many(FEW)
    client.operate("set", options={"threshold": 1})
    assert client.classify("refund the payment").reason == "low_confidence"


def test_a_label_taught_since_the_tuning_is_answered(service):
    client = new_model(service, samples())
    assert set(tune(service, client.model).floors) == {"account", "billing", "bug", "delivery"}
    assert client.classify("do you have job openings").reason == "unfamiliar"
    client.feedback("careers", text="Are there any job openings in Berlin?")
    result = client.classify("do you have job openings")
    assert (result.status, result.label) == ("ok", "careers")


def test_a_tuning_from_before_floors_is_made_again(service):
    client = new_model(service, FEW)
    old = msgspec.structs.replace(tune(service, client.model), floors={}, judged=0)
    generation = service.store.metadata(client.model).state.generation.id
    client.operate("tuned", **msgspec.to_builtins(Tuned(generation, old)))
    assert until_tuned(service.store, client.model).options.tuning.judged == len(FEW)


def test_subjects_in_training_do_not_raise_the_floors(service):
    examples = samples()
    plain = tune(service, new_model(service, examples).model).floors
    repeated = [each | {"fields": {"subject": each["text"]}} for each in examples]
    fielded = tune(service, new_model(service, repeated).model).floors
    assert sum(f.lead for f in fielded.values()) < 1.2 * sum(f.lead for f in plain.values())


def test_a_subject_that_repeats_a_request_does_not_inflate_its_lead(service):
    examples = [each | {"fields": {"subject": each["text"]}} for each in samples()]
    model, text = new_model(service, examples).model, "please refund my payment"
    tune(service, model)
    replica = Replica.load(service.store, model)
    scores = replica.score([text] * 2, [None, {"subject": text}])
    alone, repeated = replica.classifier.judge(scores).lead
    assert repeated < 1.2 * alone
