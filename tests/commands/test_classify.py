"""`bayesq classify`, and the commands about one text."""

import csv
import subprocess
import sys

import pytest

from tests.service.helpers import stored


def running(bayesq, *arguments):
    command = [sys.executable, "-m", "bayesq.cli", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=bayesq.env, **pipes)


def test_each_argument_gets_a_line_of_label_confidence_and_status(bayesq, taught):
    printed = bayesq("classify", "refund my\npayment", "快递没有到", "zzzz", "").stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    assert [(row[0], row[2]) for row in rows] == [
        ("billing", "ok"),
        ("delivery", "ok"),
        ("", "unsure"),
        ("", "error"),
    ]
    assert float(rows[0][1]) > 0.55
    assert rows[2][3] == bayesq.json("classify", "zzzz")["reason"] == "unfamiliar"


def test_json_gives_one_result_a_line_whose_id_takes_feedback(bayesq, service, taught):
    taught.operate("set", replies={"billing": "See your invoice"})
    first, second = bayesq.lines("classify", "refund", "zebra crossing", "--top", 2)
    assert (first["label"], first["reply"], len(first["top"])) == ("billing", "See your invoice", 2)
    assert {"id", "status", "label", "confidence"} <= second.keys()
    assert bayesq.json("feedback", "--id", second["id"], "--label", "roads")["outcome"] == "added"
    assert stored(service, taught.model)[second["id"]] == ("zebra crossing", "roads")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_is_a_text_a_line(bayesq, taught, encoding):
    results = bayesq.lines("classify", input="refund\r\n\r\n快递,没有到".encode(encoding))
    assert [each["label"] for each in results] == ["billing", "", "delivery"]


def test_a_line_with_bad_bytes_fails_alone(bayesq, taught):
    results = bayesq.lines("classify", input=b"refund\n\xff\nparcel\n")
    assert [each.get("code") for each in results] == [None, "invalid_utf8", None]


def test_a_line_is_answered_without_waiting_for_the_next(bayesq, taught):
    with running(bayesq, "classify") as process:
        for text, label in (b"refund", b"billing"), (b"parcel", b"delivery"):
            process.stdin.write(text + b"\n")
            process.stdin.flush()
            assert process.stdout.readline().startswith(label)
        process.communicate()
    assert process.returncode == 0


def test_a_reader_that_stops_early_causes_no_complaint(bayesq, taught, table):
    with running(bayesq, "classify", "--file", table([{"text": "refund"}] * 20_000)) as process:
        assert process.stdout.readline().startswith(b"billing")
        process.stdout.close()
        assert len(process.stderr.read().splitlines()) == 1  # the server in use


def test_a_files_rows_are_answered_in_order_under_their_ids(bayesq, taught, table):
    rows = [{"no": n, "Message": text} for n, text in enumerate(["refund", "", "parcel"] * 2000)]
    results = bayesq.lines("classify", "--file", table(rows), "--id-column", "no")
    assert [each["id"] for each in results] == [str(n) for n in range(6000)]
    assert [each["label"] for each in results] == ["billing", "", "delivery"] * 2000
    assert results[1]["error"] == "line 3: no text"


def test_output_keeps_the_columns_adds_ours_and_holds_no_formula(bayesq, taught, table, tmp_path):
    taught.feedback("=1+1", text="zebra crossing")
    taught.operate("set", replies={"=1+1": "@reply"})
    rows = [{"text": "=zebra crossing", "label": "mine"}, {"text": "快递没有到", "label": ""}]
    output = tmp_path / "routed.csv"
    counts = bayesq.json("classify", "--file", table(rows), "--output", output, "--top", 1)
    assert counts == {"ok": 2, "unsure": 0, "error": 0}
    with output.open(encoding="utf-8-sig", newline="") as file:
        first, second = csv.DictReader(file)
    assert (
        " ".join(first)
        == "text label bayesq_label confidence status id error reply top reason bayesq_guess"
    )
    assert (first["label"], first["bayesq_label"]) == ("mine", "'=1+1")
    assert not [cell for cell in first.values() if cell.startswith(("=", "@"))]
    assert (second["text"], second["bayesq_label"]) == ("快递没有到", "delivery")


def test_feedback_and_forget_say_what_they_did(bayesq, service, model):
    assert bayesq("feedback", "退款", "--label", "账单", "--source", "desk").stdout.startswith(
        "added"
    )
    assert list(stored(service, model).values()) == [("退款", "账单")]
    assert bayesq.json("forget", "--text", "退款")["found"] is True
    assert bayesq("forget", "t-1").stdout.startswith("not found")


def test_explain_lists_the_words_on_each_side(bayesq, taught):
    text = "ＲＥＦＵＮＤ Payment 快递"
    found = bayesq.json("explain", text)
    assert (found["label"], found["runner_up"]) == ("billing", "delivery")
    assert {each["word"] for each in found["for_label"]} == {"ＲＥＦＵＮＤ", "Payment"}
    printed = bayesq("explain", text).stdout
    assert printed.index("Payment") < printed.index("for delivery") < printed.index("快递")


def test_a_subject_and_other_fields_reach_the_model_from_every_command(bayesq, table):
    rows = [
        {"Subject": subject, "Description": "please see the subject", "Via": "mail", "Group": label}
        for subject, label in [
            ("refund", "billing"),
            ("invoice", "billing"),
            ("crash", "bug"),
            ("blank", "bug"),
        ]
    ]
    path, via = table(rows), ["--field-column", "via"]
    assert bayesq.json("train", path, *via)["added"] == 4
    assert bayesq.lines("examples")[0]["fields"] == {"subject": "refund", "via": "mail"}
    assert bayesq.json("evaluate", path, *via)["accuracy"] == 1
    assert bayesq.json("evaluate", path, "--no-subject")["overlap"] == 0
    results = bayesq.lines("classify", "--file", path, *via)
    results += bayesq.lines("classify", "a new text", "--field", "subject=a=b")
    bayesq("feedback", "third", "--label", "bug", "--field", "tier=gold")
    for result in results[2], results[4]:
        bayesq("feedback", "--id", result["id"], "--label", "other")
    assert [each["fields"] for each in bayesq.lines("examples")[4:]] == [
        {"tier": "gold"},
        {"subject": "crash", "via": "mail"},
        {"subject": "a=b"},
    ]
    assert "NAME=VALUE" in bayesq.failure("explain", "text", "--field", "subject")
