"""Declared, retired and renamed labels."""

import pytest

from bayesq.admin import models
from bayesq.producer import Rejected
from tests.harness import samples
from tests.service.helpers import FEW, new_model, sizes, stored, tune

CRASH = "the app crashes on start"


def options(service, client):
    return service.store.metadata(client.model).options


def refusal(call, *args, **kwargs):
    with pytest.raises(Rejected) as error:
        call(*args, **kwargs)
    return error.value.code


def test_a_model_of_declared_labels_exists_and_can_be_locked_to_them(service):
    client = new_model(service)
    client.operate("set", labels={" billing ": "Money", "bug": None}, lock_labels=True)
    assert service.store.metadata(client.model).labels() == {"billing": 0, "bug": 0}
    assert client.classify("refund").reason == "too_few_labels"
    assert refusal(client.feedback, "delivery", text="parcel") == "label_locked"
    client.operate("set", labels={"billing": None, "delivery": "Parcels"})
    assert not client.feedback_many(FEW).rejected
    described = {"billing": "Money", "bug": "", "delivery": "Parcels"}
    assert options(service, client).declared_labels == described
    assert refusal(client.operate, "set", labels={" ": None}) == "invalid_label"


@pytest.mark.parametrize("preset", ["default", "vote"])
def test_a_retired_label_is_as_if_never_learned_until_it_is_brought_back(service, preset):
    client = new_model(service, FEW, preset=preset)
    client.feedback("bug", text=CRASH)
    without = new_model(service, [each for each in FEW if each["label"] != "bug"], preset=preset)

    def answers(of):
        results = of.classify_many([CRASH, "上传视频会闪退", "refund for the app"], top=5)
        return [(each.status, each.reason, each.label, each.top) for each in results]

    before = answers(client)
    client.operate("set", retire={"bug": True})
    assert answers(client) == answers(without)
    assert client.explain("refund, the app crashes").runner_up == "delivery"
    client.operate("set", retire={"bug": False})
    assert answers(client) == before


def test_a_retired_label_refuses_feedback_and_keeps_its_examples_until_relabelled(service):
    client = new_model(service, FEW)
    client.operate("set", retire={"bug": True})
    for text in CRASH, "a new text":
        assert refusal(client.feedback, "bug", text=text) == "label_retired"
    assert client.feedback_many(FEW, mode="train").outcomes == {"unchanged": len(FEW)}
    assert tune(service, client.model).judged == 6
    client.feedback("billing", text=CRASH, source="ann")
    assert sizes(service, client.model)["bug"] == 2
    client.operate("revert", source="ann")
    assert sizes(service, client.model)["bug"] == 3
    assert client.classify(CRASH).label != "bug"
    assert refusal(client.operate, "set", retire={"bgu": True}) == "unknown_label"
    assert refusal(client.operate, "rename", old="billing", new="bug") == "label_retired"


def test_former_names_lead_to_the_current_one(service):
    client = new_model(service, FEW)
    client.operate("set", lock_labels=True)
    for old, new in ("bug", "defect"), ("defect", "fault"), ("delivery", "fault"):
        client.operate("rename", old=old, new=new)
    for name in "bug", "defect", "delivery":
        client.feedback(name, text=f"taught as {name}")
    for mode in "train", "overwrite":
        assert client.feedback_many(FEW, mode=mode).outcomes == {"unchanged": len(FEW)}
    assert sizes(service, client.model) == {"billing": 3, "fault": 9}
    client.operate("set", replies={"bug": "Sorry."}, options={"fallback_label": "defect"})
    now = options(service, client)
    assert (now.replies, now.fallback_label) == ({"fault": "Sorry."}, "fault")


def test_a_former_name_is_its_own_again_once_renamed_back_or_declared(service):
    client = new_model(service, FEW)
    client.operate("rename", old="bug", new="defect")
    client.operate("rename", old="defect", new="bug")
    assert options(service, client).renamed_labels == {"defect": "bug"}
    client.operate("set", labels={"defect": None})
    client.feedback("defect", text="a scratched case", id="1")
    assert stored(service, client.model)["1"][1] == "defect"


def test_settings_follow_a_rename_and_stay_with_the_label_that_takes_in_a_merge(service):
    client = new_model(service, samples())
    labels = {"bug": "Faults", "account": "Logins", "billing": None, "empty": "Unused"}
    client.operate(
        "set", labels=labels, retire={"bug": True}, options={"fallback_label": "account"}
    )
    floor = tune(service, client.model).floors["account"]
    for old in "bug", "account", "empty":
        client.operate("rename", old=old, new=old.upper())
    now = options(service, client)
    assert (now.retired_labels, now.fallback_label) == (["BUG"], "ACCOUNT")
    assert (now.tuning.floors["ACCOUNT"], now.declared_labels["EMPTY"]) == (floor, "Unused")
    for old in "BUG", "ACCOUNT", "EMPTY":
        client.operate("rename", old=old, new="billing")
    now = options(service, client)
    assert (now.retired_labels, now.fallback_label) == ([], None)
    assert now.declared_labels == {"billing": "Faults"}


def test_an_export_carries_what_is_known_of_labels(service, tmp_path):
    client, copy = new_model(service, FEW), new_model(service)
    client.operate("set", labels={"sales": "Offers"}, retire={"bug": True})
    client.operate("rename", old="billing", new="money")
    models.export_model(service.store, client.model, tmp_path / "model.jsonl")
    models.import_model(service.store, copy, tmp_path / "model.jsonl", lambda _: None)
    assert options(service, copy) == options(service, client)
    assert copy.classify(CRASH).label != "bug"
