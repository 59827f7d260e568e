import csv
import json
import resource
import zipfile
from datetime import date
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from bayesq.files import FileError, Question, ReadOptions, open_output, open_source
from bayesq.files.own_files import UNREVIEWED

SUFFIXES = [".csv", ".tsv", ".xlsx", ".jsonl", ".json"]


def classify(path, target, values=("card", 0.75), then=lambda: None, names=("label", "confidence")):
    with (
        open_source(path, ReadOptions(), labelled=False) as source,
        open_output(str(target), source, names) as output,
    ):
        for row in source:
            output.write(row, values)
        then()
    return target


def csv_rows(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def sheet_rows(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_csv_keeps_the_inputs_columns_and_opens_in_excel(save, tmp_path):
    path = save("t.csv", "Title\nid;text;Label\n007;闪退;old\n8;a;b;surplus\n", "utf-16")
    assert classify(path, tmp_path / "out.csv").read_bytes().decode() == (
        "\ufeffid,text,Label,bayesq_label,confidence\r\n"
        "007,闪退,old,card,0.75\r\n"
        "8,a,b,card,0.75,surplus\r\n"
    )


def test_json_records_keep_their_values_and_late_keys_get_columns(save, tmp_path):
    path = save("t.jsonl", '{"text": "a"}\n' * 2000 + '{"text": "b", "label": [1]}\n')
    assert json.loads(classify(path, tmp_path / "out.json").read_bytes())[-1] == {
        "text": "b",
        "label": [1],
        "bayesq_label": "card",
        "confidence": 0.75,
    }
    assert csv_rows(classify(path, tmp_path / "out.csv"))[-2:] == [
        ["a", "", "card", "0.75"],
        ["b", "[1]", "card", "0.75"],
    ]


def test_repeated_and_empty_names_lose_no_cell_in_json(save, tmp_path):
    target = classify(save("t.csv", "text,n,n,\na,1,2,3\n"), tmp_path / "out.jsonl")
    assert json.loads(target.read_bytes()) == {
        "text": "a",
        "n": "1",
        "n (column 3)": "2",
        "(column 4)": "3",
        "label": "card",
        "confidence": 0.75,
    }


def test_a_workbook_keeps_its_numbers_and_dates(save_workbook, tmp_path):
    path = save_workbook(Tickets=[["text", "n", "day"], ["a\x01b", 3, date(2024, 3, 1)]])
    assert sheet_rows(classify(path, tmp_path / "out.xlsx")) == [
        ["text", "n", "day", "label", "confidence"],
        ["a\x01b", 3, date(2024, 3, 1), "card", 0.75],
    ]


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".tsv", "\t")])
@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " \t=1", "＝1"])
def test_no_delimited_cell_can_run_as_a_formula(save, tmp_path, formula, suffix, separator):
    path = save("t.jsonl", json.dumps({"text": formula, formula: "-5"}))
    safe = "'" + formula
    assert csv_rows(classify(path, tmp_path / f"out{suffix}", (formula, -1)), separator) == [
        ["text", safe, "label", "confidence"],
        [safe, "-5", safe, "-1"],
    ]


@pytest.mark.parametrize("text", ["=1+1", "{=A1}", "<r><t>x</t></r>", "<r></is><f>1</f></r>"])
def test_a_workbook_holds_formulas_and_markup_as_text(save, tmp_path, text):
    target = classify(save("t.txt", text), tmp_path / "out.xlsx")
    assert sheet_rows(target)[1][0] == text
    with zipfile.ZipFile(target) as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_run_leaves_the_old_output_and_no_litter(save, tmp_path, suffix):
    def interrupt():
        raise KeyboardInterrupt

    path, target = save("t.txt", "late card"), Path(save(f"out{suffix}", "old"))
    with pytest.raises(KeyboardInterrupt):
        classify(path, target, then=interrupt)
    assert target.read_text() == "old"
    assert set(tmp_path.iterdir()) == {Path(path), target}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_running_out_of_space_is_a_message(save, tmp_path, suffix):
    path = save("t.txt", "late card\n" * 20_000)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        with pytest.raises(FileError, match=rf"out\{suffix}: File too large"):
            classify(path, tmp_path / f"out{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert list(tmp_path.iterdir()) == [Path(path)]


def test_a_private_output_stays_private(save):
    target = Path(save("out.csv", "old"))
    target.chmod(0o600)
    assert classify(save("t.txt", "late card"), target).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.csv", "it is the input"),
        ("out.pdf", "--output must end in"),
        ("gone/out.csv", "No such file"),
        ("out.xlsx", "32,767 characters a cell"),
    ],
)
def test_an_impossible_output_is_refused(save, tmp_path, name, message):
    with pytest.raises(FileError, match=message):
        classify(save("t.csv", "text\n" + "a" * 40_000), tmp_path / name)


def test_answers_from_before_they_carried_their_guess_are_unreviewed(read, save):
    path = save("t.csv", "text,label,confidence,status,id,error\nlate,card,0.4,unsure,1,\n")
    assert read(path) == [(2, UNREVIEWED)]
    assert read(path, accept_guesses=True) == [("late", "card")]


def test_the_inputs_own_labels_are_taken_unless_our_answers_were_reviewed(read, save):
    header = "text,label,bayesq_label,bayesq_guess\n"
    assert read(save("t.csv", header + "late,card,bug,bug\n")) == [("late", "card")]
    path = save("t.csv", header + "late,card,delivery,bug\n")
    with pytest.raises(Question, match="'bayesq_label' were reviewed"):
        read(path)
    assert read(path, label_column="bayesq_label") == [("late", "delivery")]


ANSWER = ("label", "bayesq_guess")
CHOSEN = [{"result": [{"from_name": "topic", "value": {"choices": ["card"]}}]}]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("annotations", [[], CHOSEN])
def test_answers_to_label_studios_tasks_need_a_review_too(
    read, save, tmp_path, annotations, suffix
):
    path = save("t.json", json.dumps([{"data": {"text": "late"}, "annotations": annotations}]))
    guessed = classify(path, tmp_path / f"a{suffix}", ("bug", "bug"), names=ANSWER)
    assert read(guessed, label_column="label")[0][1] == UNREVIEWED
    edited = classify(path, tmp_path / f"b{suffix}", ("fee", "bug"), names=ANSWER)
    if annotations and suffix == ".jsonl":
        with pytest.raises(Question, match="'label' were reviewed"):
            read(edited)
    else:
        assert read(edited) == [("late", "fee")]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "record",
    [
        {"key": "A-1", "fields": {"summary": "Card", "description": "it is late"}},
        {"text": "it is late", "fields": {"subject": "Card"}},
        {"description": "it is late", "about": {"subject": "Card"}},
    ],
)
def test_nested_texts_and_fields_come_back_from_any_output(rows, save, tmp_path, record, suffix):
    path = save("t.jsonl", json.dumps(record))
    [row] = rows(classify(path, tmp_path / f"out{suffix}", ("card", "bug"), names=ANSWER))
    assert (row.text, row.fields, row.label) == ("it is late", {"subject": "Card"}, "card")
