import json

import pytest

from bayesq.files import FileError, Question, limits
from bayesq.files.label_cells import SEVERAL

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
        (4, SEVERAL),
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
        ("// a note\n" + SAVED["indented list"], "line 1 is not a JSON object"),
    ],
)
def test_a_broken_document_is_refused(read, save, content, message):
    with pytest.raises(FileError, match=message):
        read(save("t.json", content))


def test_an_endless_record_is_refused(read, save):
    with pytest.raises(FileError, match="a record is over 16 MiB"):
        read(save("t.json", '[{"text": "' + "a" * 3 * limits.RECORD + '"}]'))


TEXTS = {"card": ["my card is late", "I lost my card"], "bug": ["the app is blank", "它总是闪退啊"]}
EXAMPLES = [(text, label) for label, texts in TEXTS.items() for text in texts]
FLAT = [{"text": text, "label": label} for text, label in EXAMPLES]


def task(text, *answers, cancelled=False):
    """As Label Studio exports one. An answer is a question's name and its choices."""
    results = [{"from_name": name, "value": {"choices": chosen}} for name, chosen in answers]
    return {
        "id": 1,
        "annotations": [{"result": results, "was_cancelled": cancelled}],
        "predictions": [{"result": [{"from_name": "topic", "value": {"choices": ["guess"]}}]}],
        "data": {"my_text": text, "source": "chat"},
    }


EXPORTS = {
    "doccano": [{"id": 1, "text": t, "label": [label], "Comments": []} for t, label in EXAMPLES],
    "old doccano": [{"id": 1, "data": text, "label": [label]} for text, label in EXAMPLES],
    "Label Studio": [task(text, ("topic", [label])) for text, label in EXAMPLES],
    "intents": {
        "intents": [{"tag": k, "patterns": v, "responses": ["ok"]} for k, v in TEXTS.items()]
    },
    "intents alone": [{"intent": label, "text": texts} for label, texts in TEXTS.items()],
    "Watson": {
        "name": "bot",
        "description": "Answers questions",
        "entities": [{"entity": "city", "values": [{"value": "Paris"}]}],
        "intents": [{"intent": k, "examples": [{"text": t} for t in v]} for k, v in TEXTS.items()],
    },
    "LUIS": {
        "intents": [{"name": "card"}],
        "utterances": [{"text": t, "intent": i} for t, i in EXAMPLES],
    },
    "Rasa 1": {"rasa_nlu_data": {"common_examples": FLAT, "regex_features": []}},
    "texts by label": TEXTS,
    "texts by intent": {"version": 1, "intents": TEXTS},
    "intents by name": {k: {"patterns": v, "responses": ["ok"]} for k, v in TEXTS.items()},
    "Alexa": {
        "interactionModel": {
            "languageModel": {"intents": [{"name": k, "samples": v} for k, v in TEXTS.items()]}
        }
    },
    "Watson with a dialogue": {
        "intents": [{"intent": k, "examples": [{"text": t} for t in v]} for k, v in TEXTS.items()],
        "dialog_nodes": [{"title": "Start", "type": "standard"}],
    },
    "records by id": dict(enumerate(FLAT)),
    "pairs": {"train": EXAMPLES},
    "pandas": {name: {n: row[name] for n, row in enumerate(FLAT)} for name in ("text", "label")},
    "pandas split": {"columns": ["text", "label"], "index": [0], "data": EXAMPLES},
    "columns": {name: [row[name] for row in FLAT] for name in ("text", "label")},
    "Jira": {
        "total": 4,
        "issues": [
            {"key": "A-1", "fields": {"description": t, "issuetype": {"id": "1", "name": label}}}
            for t, label in EXAMPLES
        ],
    },
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("tool", EXPORTS)
def test_other_tools_exports_need_no_option(read, save, tool, indent):
    assert read(save("export.json", json.dumps(EXPORTS[tool], indent=indent))) == EXAMPLES


def test_label_studio_gives_only_what_people_agreed_on(read, save):
    disputed = task("c", ("topic", ["card"]))
    disputed["annotations"] += task("c", ("topic", ["bug"]))["annotations"]
    tasks = [
        task("a b c", ("topic", ["card"])),
        task("b", ("topic", ["bug"]), cancelled=True),
        disputed,
    ]
    assert read(save("t.json", json.dumps(tasks))) == [
        ("a b c", "card"),
        (1, "no label"),
        (1, SEVERAL),
    ]


def test_between_two_of_label_studios_questions_the_user_chooses(read, save):
    path = save("t.json", json.dumps([task("a b c", ("topic", ["card"]), ("mood", ["calm"]))]))
    with pytest.raises(Question, match=r"'choices\.topic', 'choices\.mood'"):
        read(path)
    assert read(path, label_column="choices.mood") == [("a b c", "calm")]


def test_between_a_documents_lists_the_user_chooses(read, save):
    path = save("t.json", json.dumps({"train": FLAT[:2], "test": FLAT[2:]}))
    with pytest.raises(Question, match="'train', 'test'; name it with --sheet"):
        read(path)
    assert read(path, sheet="test") == EXAMPLES[2:]


def test_a_dotted_path_names_a_nested_value(rows, save):
    record = {
        "n": {"id": 7},
        "comments": [{"body": "first"}, {"body": "second"}],
        "a.b": "card",
        "via": {"channel": "web"},
    }
    [row] = rows(
        save("t.jsonl", json.dumps(record) + "\n" + " "),
        text_columns=("comments.0.body",),
        label_column="a.b",
        id_column="n.id",
        field_columns=("via.channel",),
    )
    assert (row.text, row.label, row.id, row.fields) == (
        "first",
        "card",
        "7",
        {"via.channel": "web"},
    )


def test_fields_are_read_as_a_request_has_them(rows, save):
    record = {
        "text": "late",
        "label": "card",
        "fields": {"subject": "Card", "tier": "gold", "to": ""},
    }
    assert rows(save("t.jsonl", json.dumps(record)))[0].fields == {
        "subject": "Card",
        "tier": "gold",
    }
