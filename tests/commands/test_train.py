"""`bayesq train`."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from bayesq.admin import relabels
from bayesq.files import ReadOptions, open_source, survey
from tests.harness import SAMPLES, eventually, samples
from tests.service.helpers import FEW, digest_of, many, sizes, stored

OUTCOMES = ("added", "unchanged", "replaced", "conflicting", "skipped")


def outcomes(report):
    return {name: report[name] for name in OUTCOMES if report[name]}


def test_train_ends_with_a_tuned_model_and_says_how_good_it_is(bayesq, service, model):
    done = bayesq("train", SAMPLES)
    tuning = service.store.metadata(model).options.tuning
    assert tuning.examples == 88
    assert "88 rows: 88 added" in done.stdout
    assert f"Leave-one-out accuracy {tuning.accuracy:.1%}" in done.stdout
    assert "unsure" in done.stdout
    assert service.url in done.stderr
    assert model in done.stderr
    assert service.digest(model) == digest_of(service, samples())


def test_training_twice_changes_nothing(bayesq, service, model, table):
    path = table([*FEW, FEW[0] | {"label": "bug"}, FEW[1], {"text": "no label"}])
    first = bayesq.json("train", path)
    assert (first["learned"], first["skipped"], first["examples"]) == (10, 1, 9)
    assert {(row["line"], row["outcome"]) for row in first["rows"]} == {
        (2, "conflicting"),
        (12, "unchanged"),
        (13, "skipped"),
    }
    before = service.store.metadata(model)
    assert outcomes(bayesq.json("train", path)) == {"unchanged": 10, "conflicting": 1, "skipped": 1}
    assert service.store.metadata(model) == before


@pytest.mark.parametrize("ids", [[], ["--id-column", "id"]])
def test_a_correction_outlasts_training_unless_that_overwrites(bayesq, service, client, table, ids):
    rows = [{"id": f"t-{at}", **each} for at, each in enumerate(FEW)]
    bayesq("train", table(rows), *ids)
    client.feedback("corrected", text=FEW[0]["text"], id="t-0" if ids else None)
    rows[1]["label"] = "edited"
    printed = bayesq("train", table(rows), *ids).stdout
    assert "0 added, 7 unchanged, 1 replaced, 1 conflicting" in printed
    assert "--overwrite takes the file's label): line 2" in printed
    assert {"corrected", "edited"} <= sizes(service, client.model).keys()
    report = bayesq.json("train", table(rows), *ids, "--overwrite")
    assert outcomes(report) == {"unchanged": 8, "replaced": 1}
    assert "corrected" not in sizes(service, client.model)


def test_a_dry_run_shows_what_would_be_learned_and_learns_nothing(bayesq, service, model, table):
    report = bayesq.json("train", table(FEW), "--dry-run")
    assert (report["learned"], report["would_learn"]) == (0, 9)
    assert report["labels"] == {"billing": 3, "delivery": 3, "bug": 3}
    assert "where is my parcel" in bayesq("train", table(FEW), "--dry-run").stdout
    assert model not in service.store.names()


def test_an_interrupted_run_is_finished_by_running_it_again(idle, table):
    examples = many(9000)
    path = table(examples)
    command = [sys.executable, "-m", "bayesq.cli", "train", path, "--id-column", "id"]
    with subprocess.Popen(command, env=idle.env, stderr=subprocess.PIPE, text=True) as first:
        eventually(lambda: idle.redis.xlen(idle.prefix + "feedback"))  # and waits for a worker
        first.send_signal(signal.SIGTERM)
        assert "Traceback" not in first.stderr.read()
    assert first.returncode == 1
    idle.start_worker()
    report = idle.json("train", path, "--id-column", "id")
    assert min(report["added"], report["unchanged"]) > 0
    assert report["learned"] == 9000
    assert idle.digest() == digest_of(idle, examples)


def test_train_takes_a_preset_and_standard_input(bayesq, service, model):
    lines = "".join(json.dumps(each) + "\n" for each in FEW)
    assert bayesq.json("train", "-", "--preset", "vote", input=lines)["learned"] == 9
    assert service.digest(model) == digest_of(service, FEW, preset="vote")


def test_rows_that_workers_refuse_are_skipped_with_their_line(bayesq, taught, table):
    taught.operate("set", lock_labels=True)
    stranger = {"text": "zebra", "label": "roads"}
    [row] = bayesq.json("train", table([*FEW, stranger]))["rows"]
    assert (row["outcome"], row["line"]) == ("skipped", 11)
    assert "locked" in bayesq.failure("train", table([stranger]))


def test_an_ambiguous_file_is_refused_before_anything_is_learned(bayesq, service, model, table):
    path = table([{"a": each["text"], "b": each["label"], "c": each["label"]} for each in FEW])
    assert "-column" in bayesq.failure("train", path)
    assert model not in service.store.names()


def test_train_warns_of_a_label_column_of_texts_and_of_a_small_window(
    bayesq, service, client, table
):
    client.operate("set", options={"window": 5})
    warnings = bayesq("train", table([{"text": f"t {n}", "label": n} for n in range(12)])).stderr
    assert "does not look like one" in warnings
    assert "window keeps only the file's last 5" in warnings
    assert len(stored(service, client.model)) == 5


def test_one_example_a_label_is_not_reported_as_no_accuracy(bayesq, table):
    assert "cannot be measured" in bayesq("train", table(FEW[::3])).stdout


def labels_by_text(service, model):
    return dict(stored(service, model).values())


def edited(path, table, change):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    change(rows)
    return table(rows, "edited.csv")


def test_of_our_own_answers_only_the_reviewed_are_learned(bayesq, service, taught, table, tmp_path):
    texts = ["=refund now", "parcel again", "refund again", "zzzz"]
    output = tmp_path / "routed.csv"
    bayesq("classify", "--file", table([{"text": text} for text in texts]), "--output", output)
    assert "--accept-guesses" in bayesq.failure("train", output)

    def review(rows):
        rows[0]["label"], rows[1]["bayesq_guess"] = "corrected", ""

    assert outcomes(bayesq.json("train", edited(output, table, review))) == {
        "added": 2,
        "skipped": 2,
    }
    learned = labels_by_text(service, taught.model)
    assert [learned.get(text) for text in texts] == ["corrected", "delivery", None, None]
    assert bayesq.json("train", output, "--accept-guesses", "--dry-run")["would_learn"] == 3


def test_an_original_file_does_not_undo_a_relabel_from_another(bayesq, service, model, table):
    original, text = table(FEW), FEW[0]["text"]
    bayesq("train", original)
    bayesq("train", table([{"text": text, "label": "refunds"}], "fixes.csv"))
    again = bayesq("train", original)
    assert "1 row would undo a relabel" in again.stderr
    assert "8 unchanged, 0 replaced, 1 conflicting" in again.stdout
    assert "had this label before" in again.stdout
    assert labels_by_text(service, model)[text] == "refunds"
    assert outcomes(bayesq.json("train", original, "--overwrite")) == {
        "unchanged": 8,
        "replaced": 1,
    }


def test_a_relabel_outlasts_its_history_against_an_older_file(service, client, table, monkeypatch):
    path = table([{"text": "refund", "label": "billing"}])
    client.feedback_many([{"text": "refund", "label": "refunds"}], mode="train")
    monkeypatch.setattr(relabels, "HISTORY_AGE", -60_000_000)
    for saved_at, undoing in (time.time() - 60, {0}), (time.time() + 1, set()):
        os.utime(path, (saved_at, saved_at))
        with open_source(str(path), ReadOptions(), labelled=True) as source:
            found = relabels.find_relabels(service.store, client.model, source, survey(source))
        assert found.undoing == undoing


def test_a_label_is_split_by_editing_a_sheet_of_its_examples(
    bayesq, service, client, table, tmp_path
):
    examples = [
        {"id": "007", "text": "=refund\r\nplease", "fields": {"subject": " Money "}},
        {"text": "my invoice", "fields": {"tier": "gold"}},
        {"id": "late", "text": "charged twice"},
        {"text": "NULL"},
    ]
    client.feedback_many(each | {"label": "N/A"} for each in examples)
    before = dict(service.store.walk(client.model))
    for suffix in "xlsx", "jsonl", "csv":
        sheet = tmp_path / f"sheet.{suffix}"
        assert bayesq.json("examples", "--output", sheet) == {"examples": 4}
        assert outcomes(bayesq.json("train", sheet)) == {"unchanged": 4}
    client.feedback("corrected since", id="late")

    def split(rows):
        rows[0]["label"], rows[1]["label"] = "refunds", "invoices"

    report = bayesq.json("train", edited(sheet, table, split))
    assert outcomes(report) == {"replaced": 2, "conflicting": 1, "unchanged": 1}
    after = dict(service.store.walk(client.model))
    assert [after[id].content for id in before] == [
        (label, example.text, example.fields)
        for label, example in zip(
            ["refunds", "invoices", "corrected since", "N/A"], before.values(), strict=True
        )
    ]
    assert outcomes(bayesq.json("train", sheet)) == {"conflicting": 3, "unchanged": 1}
