"""`bayesq model`, `examples` and `revert`."""

from datetime import UTC, datetime, timedelta

from tests.service.helpers import FEW, digest_of, sizes, stored


def test_show_and_list_describe_the_model(bayesq, service, taught):
    taught.feedback("billing", text="refund the invoice")
    taught.feedback("bug", text="parcel courier")
    shown = bayesq.json("model", "show")
    assert (shown["examples"], shown["labels"]) == (11, {"billing": 4, "bug": 4, "delivery": 3})
    assert shown["version"] == taught.classify("refund").model_version
    assert shown["digest"] == service.digest(taught.model)
    assert (shown["live_accuracy"], shown["live_label_accuracy"]) == (0.5, {"billing": 1, "bug": 0})
    assert "Feedback leans toward mistakes" in bayesq("model", "show").stdout
    listed = {each["name"]: each["examples"] for each in bayesq.json("model", "list")["models"]}
    assert listed[taught.model] == 11


def test_a_target_precision_picks_the_threshold_and_reports_the_share_answered(bayesq, trained):
    report = bayesq.json("model", "set", "--target-precision", 0.8)
    assert report["loo_precision"] >= 0.8
    assert 0 < report["answered"] <= 1
    report = bayesq.json("model", "set", "--threshold", 0.7)
    assert (report["threshold"], report["target_precision"]) == (0.7, None)


def test_too_few_examples_for_a_target_are_named_and_leave_the_threshold_strict(bayesq, taught):
    assert "too few examples" in bayesq("model", "set", "--target-precision", 0.95).stdout
    report = bayesq.json("model", "show")
    assert report["threshold"] >= 0.55
    assert report["target_proven"] is False
    low, high = report["loo_accuracy_interval"]
    assert low <= report["loo_accuracy"] <= high
    assert high - low > 0.25


def test_a_fallback_label_and_an_unsure_reply_are_set_and_cleared(bayesq, taught):
    bayesq("model", "set", "--fallback-label", "bug", "--unsure-reply", "One moment.")
    result = taught.classify("the app crashes on start")
    assert (result.status, result.label, result.reply) == ("unsure", "bug", "One moment.")
    bayesq("model", "set", "--fallback-label", "", "--unsure-reply", "")
    assert taught.classify("the app crashes on start").status == "ok"
    assert taught.classify("zzzz").reply is None


def test_a_target_precision_that_nothing_reaches_is_refused(bayesq, service, client):
    client.feedback_many({"id": n, "text": "refund", "label": n % 2} for n in range(6))
    assert "the best is" in bayesq.failure("model", "set", "--target-precision", 0.9)
    assert service.store.metadata(client.model).options.target_precision is None


def test_a_target_precision_may_be_set_before_training(bayesq):
    assert bayesq.json("model", "set", "--target-precision", 0.9)["target_precision"] == 0.9


def test_word_lists_rebuild_the_model_before_the_command_returns(bayesq, service, taught, tmp_path):
    (stop := tmp_path / "stop.txt").write_text("refund\n", "utf-8")
    (words := tmp_path / "words.txt").write_text("上传视频 99 n\n", "utf-8")
    bayesq("model", "set", "--stop-words", stop, "--dictionary", words)
    assert taught.classify("refund").label == ""
    assert [each.word for each in taught.explain("上传视频").words] == ["上传视频"]
    bayesq("model", "set", "--stop-words", "", "--dictionary", "")
    assert service.digest(taught.model) == digest_of(service, FEW)


def test_a_setting_that_the_preset_does_not_use_brings_a_warning(bayesq, taught):
    assert "only the classic preset" in bayesq("model", "set", "--prior", "words").stderr


def test_a_rename_never_merges_and_a_merge_never_renames(bayesq, service, taught):
    assert "--merge" in bayesq.failure("model", "set", "--rename", "bug", "billing")
    assert "--rename" in bayesq.failure("model", "set", "--merge", "bug", "biling")
    changes = ["--rename", "bug", "故障", "--merge", "delivery", "billing", "--lock-labels"]
    bayesq("model", "set", *changes, "--reply", "故障", "抱歉")
    assert sizes(service, taught.model) == {"billing": 6, "故障": 3}
    assert taught.classify("app crashes").reply == "抱歉"
    assert taught.feedback_many([{"text": "a", "label": "new"}]).rejected


def test_a_window_that_drops_examples_asks_first(bayesq, service, taught):
    assert "--yes" in bayesq.failure("model", "set", "--window", 4)
    assert len(stored(service, taught.model)) == 9
    assert bayesq.json("model", "set", "--window", 4, input="y\n")["examples"] == 4


def test_delete_asks_first(bayesq, service, taught):
    assert "nothing was changed" in bayesq.failure("model", "delete", input="n\n")
    assert taught.model in service.store.names()
    assert bayesq.json("model", "delete", "--yes")["examples"] == 9
    assert taught.model not in service.store.names()


def test_an_import_asks_before_it_replaces_a_model(bayesq, service, taught, tmp_path):
    path, before = tmp_path / "model.jsonl.gz", service.digest(taught.model)
    assert bayesq.json("model", "export", path)["examples"] == 9
    taught.feedback("roads", text="zebra")
    assert "--yes" in bayesq.failure("model", "import", path)
    assert bayesq.json("model", "import", path, "--yes") == {"examples": 9, "forgotten": []}
    assert service.digest(taught.model) == before


def test_verify_fails_on_damage_until_it_repairs(bayesq, service, taught):
    store = service.store
    service.redis.hset(
        store.keys.counts(store.metadata(taught.model).state.generation.id), "junk", 1
    )
    assert "--repair" in bayesq.failure("model", "verify")
    assert bayesq.json("model", "verify", "--repair") == {"ok": True, "repaired": True}


def test_examples_are_listed_with_time_source_and_history_and_filtered(bayesq, taught):
    taught.feedback("bug", text=FEW[0]["text"], source="desk")
    taught.feedback("bug", text="App FROZE", id="t-1", source="desk")
    corrected, added = bayesq.lines("examples", "--source", "desk", "--since", "1h")
    assert [each["label"] for each in (*corrected["history"], corrected)] == ["billing", "bug"]
    assert abs(datetime.fromisoformat(added["time"]) - datetime.now(UTC)) < timedelta(hours=1)
    assert bayesq.lines("examples", "--label", "bug", "--contains", "froze") == [added]
    assert bayesq.lines("examples", "--since", added["time"]) == [added]
    assert len(bayesq("examples", "--until", added["time"]).stdout.splitlines()) == 9


def test_revert_does_what_its_dry_run_says(bayesq, service, taught):
    before = service.digest(taught.model)
    junk = [*FEW[:2], {"text": "buy now"}]
    taught.feedback_many([each | {"label": "spam"} for each in junk], source="clumsy")
    plan = bayesq.json("revert", "--source", "clumsy", "--dry-run")
    assert plan == {"restored": 2, "removed": 1, "dry_run": True}
    assert sizes(service, taught.model)["spam"] == 3
    assert bayesq.json("revert", "--source", "clumsy") == plan | {"dry_run": False}
    assert service.digest(taught.model) == before


def test_labels_and_replies_come_from_a_spreadsheet(bayesq, taught, tmp_path):
    sheet = tmp_path / "labels.csv"
    sheet.write_text("label,description,reply\nbilling,Money,Paid.\nsales,Offers,\n", "utf-8")
    bayesq("model", "set", "--labels", sheet, "--retire", "bug", "--rename", "delivery", "post")
    shown = bayesq.json("model", "show")
    assert shown["labels"] == {"billing": 3, "bug": 3, "post": 3, "sales": 0}
    assert shown["descriptions"] == {"billing": "Money", "sales": "Offers"}
    assert taught.classify("please refund my payment").reply == "Paid."
    table = bayesq("model", "show").stdout
    assert all(word in table for word in ("Offers", "retired", "was delivery"))
    sheet.write_text("bug\ndelivery\nbilling\n", "utf-8")
    warnings = bayesq("model", "set", "--labels", sheet).stderr
    assert "--unretire: bug" in warnings
    assert "no longer means post" in warnings
    assert "takes a path" in bayesq("model", "set", "--labels", "", check=False).stderr
    bayesq("model", "set", "--unretire", "bug")
    shown = bayesq.json("model", "show")
    assert (shown["retired_labels"], shown["replies"]) == ([], {"billing": "Paid."})
