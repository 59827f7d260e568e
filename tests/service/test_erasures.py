"""An erasure outlasts training and importing. Only explicit feedback takes it back."""

import json
from hashlib import sha256

import pytest

from bayesq.model_store.storage import archive, audit
from tests.service.helpers import FEW, new_model, stored

SECRET = {"id": "t-1", "text": "my card is qwzx7kv9", "label": "billing"}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "tickets.jsonl"
    rows = [{"id": str(n), **each} for n, each in enumerate(FEW)]
    path.write_text("".join(json.dumps(row) + "\n" for row in [*rows, SECRET]))
    return path


def has_secret(service, model):
    return any("qwzx" in v.text for _, each in service.store.walk(model) for v in each.versions())


@pytest.mark.parametrize("first", [[], ["--id-column", "id"]])
@pytest.mark.parametrize("again", [["--overwrite"], ["--id-column", "id"]])
def test_training_again_reports_a_forgotten_row_and_leaves_it_out(
    service, client, file, first, again
):
    service.cli("train", file, "--model", client.model, *first)
    assert client.forget("t-1") if first else client.forget(text=SECRET["text"])
    report = service.json("train", file, "--model", client.model, *again)
    [row] = [row for row in report["rows"] if row["outcome"] == "skipped"]
    assert (row["line"], "forgotten" in row["reason"]) == (len(FEW) + 1, True)
    assert not has_secret(service, client.model)


def test_an_erasure_outlasts_its_model_and_stays_out_of_others(service, taught):
    taught.feedback(**SECRET)
    taught.forget("t-1")
    taught.operate("delete")
    assert taught.feedback_many([SECRET], mode="train").outcomes == {"erased": 1}
    assert has_secret(service, new_model(service, [SECRET]).model)


def test_a_text_that_was_only_classified_cannot_be_trained_after_it_is_forgotten(service, taught):
    taught.classify(SECRET["text"], id="t-9")
    taught.forget("t-9")
    assert taught.feedback_many([SECRET], mode="train").outcomes == {"erased": 1}


def test_explicit_feedback_teaches_it_anew_and_training_then_keeps_it(service, taught):
    taught.feedback(**SECRET)
    taught.forget("t-1")
    assert taught.feedback(**SECRET).outcome == "added"
    taught.operate("delete")
    assert taught.feedback_many([SECRET], mode="train").outcomes == {"added": 1}


def test_importing_an_older_export_reports_the_row_and_leaves_it_out(service, taught, tmp_path):
    taught.feedback(**SECRET)
    taught.feedback("bug", id="t-2", text=SECRET["text"] + " again")
    taught.feedback("bug", id="t-2", text="harmless by now")
    service.cli("model", "export", tmp_path / "old.jsonl", "--model", taught.model)
    taught.forget("t-1"), taught.forget("t-2")
    taught.feedback("bug", id="t-2", text="harmless by now")
    report = service.json("model", "import", tmp_path / "old.jsonl", "-y", "--model", taught.model)
    assert (report["examples"], report["forgotten"]) == (len(FEW) + 1, [{"line": 11, "id": "t-1"}])
    assert not has_secret(service, taught.model)
    assert audit.verify(service.store, taught.model)


def test_a_forget_between_an_imports_reading_and_its_switch_holds(service, taught, tmp_path):
    taught.feedback(**SECRET)
    archive.export_model(service.store, taught.model, tmp_path / "old.jsonl")
    staged = archive.stage_model(service.store, tmp_path / "old.jsonl", taught.model)
    taught.forget("t-1")
    assert taught.operate("import", id=staged.id) == len(FEW)
    assert not has_secret(service, taught.model)
    assert audit.verify(service.store, taught.model)


def test_the_same_text_under_another_id_survives_an_export_and_import(service, taught, tmp_path):
    taught.feedback_many([SECRET, SECRET | {"id": "t-2"}])
    taught.forget("t-1")
    service.cli("model", "export", tmp_path / "new.jsonl", "--model", taught.model)
    service.cli("model", "import", tmp_path / "new.jsonl", "--yes", "--model", taught.model)
    assert stored(service, taught.model)["t-2"] == (SECRET["text"], "billing")


def test_erasures_move_with_an_export_as_salted_hashes(service, taught, idle, tmp_path):
    taught.feedback(**SECRET)
    taught.forget("t-1")
    service.cli("model", "export", tmp_path / "new.jsonl", "--model", taught.model)
    exported = (tmp_path / "new.jsonl").read_text()
    for trace in "qwzx", "t-1", sha256(SECRET["text"].encode()).hexdigest()[:16]:
        assert trace not in exported
    idle.start_worker()
    idle.cli("model", "import", tmp_path / "new.jsonl", "--model", "moved")
    assert idle.client("moved").feedback_many([SECRET], mode="train").outcomes == {"erased": 1}
