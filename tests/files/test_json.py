import json

import pytest

from bayesq.files import FileError, limits

RECORDS = [
    {"Text": "late card", "label": 3.0, "items": [{"a": 1}]},
    {"Text": "闪退", "label": "bug"},
]
SAVED = {
    "lines": "\n\n".join(map(json.dumps, RECORDS)),
    "list": json.dumps(RECORDS),
    "indented list": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "indented records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped list": json.dumps({"count": 2, "data": RECORDS, "next": None}, indent=2),
}


@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "export"])
@pytest.mark.parametrize("form", SAVED)
def test_records_read_the_same_in_every_layout(read, save, form, name):
    assert read(save(name, SAVED[form])) == [("late card", "3"), ("闪退", "bug")]


def test_a_bad_line_is_skipped_and_its_neighbours_are_not(read, save):
    lines = [
        '{"text": "cut sh',
        '{"text": "half \\ud83d", "label": true, "score": NaN}',
        '{"text": NaN, "label": "a"}',
        '{"text": "hi", "label": ["a", "b"]}',
        "[1]",
        "[" * 100_000,
    ]
    assert read(save("t.jsonl", "\n".join(lines))) == [
        (1, "not a valid JSON object"),
        ("half ?", "true"),
        (3, "no text"),
        (4, "the text or label is a list or an object"),
        (5, "not a valid JSON object"),
        (6, "not a valid JSON object"),
    ]


def test_a_long_list_keeps_its_line_numbers(read, save):
    records = [{"text": f"ticket {n}", "label": "a"} for n in range(5000)] + [{"text": "last"}]
    *examples, last = read(save("t.json", json.dumps(records, indent=1)))
    assert examples == [(f"ticket {n}", "a") for n in range(5000)]
    assert last == (20_002, "no label")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAVED["list"][:-9], "line 1: the JSON is invalid or cut short"),
        (SAVED["list"][:-1], "line 1: the JSON is invalid or cut short"),
        (SAVED["list"] * 2, "does not end properly"),
        ('["a", "b"]', "holds no JSON records"),
    ],
)
def test_a_broken_document_is_refused(read, save, content, message):
    with pytest.raises(FileError, match=message):
        read(save("t.json", content))


def test_an_endless_record_is_refused(read, save):
    with pytest.raises(FileError, match="a record is over 16 MiB"):
        read(save("t.json", '[{"text": "' + "a" * 3 * limits.RECORD + '"}]'))
