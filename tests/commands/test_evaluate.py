"""`bayesq evaluate`."""

import pytest
from matplotlib import font_manager

from bayesq.cli import plots
from bayesq.model_store.tuning.evaluation import Trial, evaluate
from tests.harness import samples
from tests.service.helpers import FEW, tune

UNSEEN = [
    {"text": "refund the invoice", "label": "billing"},
    {"text": "my parcel and package", "label": "billing"},
    {"text": "the courier", "label": "delivery"},
    {"text": "zzzz", "label": "账号"},
]


def test_a_file_is_scored_and_nothing_is_learned_or_retained(bayesq, service, taught, table):
    before = service.store.metadata(taught.model)
    report = bayesq.json("evaluate", table([*UNSEEN, {"text": "no label"}]))
    assert (report["accuracy"], report["unsure_rate"]) == (0.5, 0.25)
    assert (report["overlap"], report["skipped"]) == (0, 1)
    assert report["macro_f1"] == pytest.approx(4 / 9)
    assert 0 < report["ece"] < 1
    assert report["labels"]["delivery"] == pytest.approx(
        {"tp": 1, "fp": 1, "fn": 0, "tn": 2}
        | {"precision": 0.5, "recall": 1, "f1": 2 / 3, "accuracy": 0.75}
    )
    assert service.store.metadata(taught.model) == before
    assert service.keys_holding("my parcel and package", service.prefix + "record*") == []


def test_the_report_names_confusions_overlap_and_unknown_labels(bayesq, taught, table):
    done = bayesq("evaluate", table([*UNSEEN, *FEW[:2]]))
    assert ["billing", "delivery", "1"] in [line.split() for line in done.stdout.splitlines()]
    assert "6 texts: accuracy 66.7%" in done.stdout
    assert "2 of its 6 texts are stored examples" in done.stderr
    assert "a label that the model does not know" in done.stderr


def test_with_no_file_the_mislabelled_example_comes_first(bayesq, service, trained):
    trained.feedback("bug", text="refund my subscription payment", id="wrong")
    tuning = tune(service, trained.model)
    report = bayesq.json("evaluate")
    assert report["examples"] == len(samples()) + 1
    assert report["accuracy"] == pytest.approx(tuning.accuracy)
    suspect = report["suspects"][0]
    assert (suspect["id"], suspect["label"], suspect["predicted"]) == ("wrong", "bug", "billing")
    assert "refund my subscription payment" in bayesq("evaluate").stdout


def test_a_plot_is_written_whatever_the_labels_hold(bayesq, taught, table, tmp_path):
    rows = [*UNSEEN, {"text": "refund", "label": r"$\frac{$ <b>"}]
    bayesq("evaluate", table(rows), "--plot", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def drawn(tmp_path):
    plots.draw(evaluate([Trial("闪退", "bug", 0.9, True)]), tmp_path / "plot.svg")
    return (tmp_path / "plot.svg").read_text("utf-8")


@pytest.mark.skipif(
    not any("CJK" in path for path in font_manager.findSystemFonts()), reason="no CJK font"
)
def test_chinese_labels_are_drawn_in_a_font_that_has_them(tmp_path):
    picture = drawn(tmp_path)
    assert "闪退" in picture
    assert "LastResort" not in picture  # the font of Matplotlib's empty boxes


def test_without_such_a_font_labels_are_numbered(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert "<!-- #2 -->" in drawn(tmp_path)
    assert "install one" in capsys.readouterr().err
