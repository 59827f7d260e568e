"""Headers, columns and labels that are told by their values, and the questions that remain."""

import csv
import io

import pytest

from bayesq.files import Question, ReadOptions, open_source
from bayesq.files.label_cells import SEVERAL

ENGLISH = [
    ("my card has not arrived", "card"),
    ("where is my new card?", "card"),
    ("the card was sent elsewhere", "card"),
    ("I need another card", "card"),
    ("the app will not start", "bug"),
    ("every page is blank", "bug"),
    ("it freezes when I pay", "bug"),
    ("search shows an error", "bug"),
]
CHINESE = [("多扣了钱", "账务"), ("发票不对", "账务"), ("登录失败", "故障"), ("页面空白", "故障")]


@pytest.fixture
def table(save):
    def table(*rows):
        content = io.StringIO()
        csv.writer(content).writerows(rows)
        return save("t.csv", content.getvalue())

    return table


@pytest.mark.parametrize("title", [[], [["Tickets in March"], []]])
@pytest.mark.parametrize(
    ("header", "examples"),
    [
        (["words", "routed to"], ENGLISH),
        (["What did the customer write?", "handled by"], ENGLISH),
        (["Was ist denn passiert?", "Zuständig"], ENGLISH),
        (["客户的原话是什么", "归口"], CHINESE),
        (["用户问题描述", "一级分类"], CHINESE),
        (["0", "1"], [(text, str(n // 4)) for n, (text, _) in enumerate(ENGLISH)]),
        (["0.0", "1.0"], [(text, str(n // 4)) for n, (text, _) in enumerate(ENGLISH)]),
        (
            ["what was said to us.", "y"],
            [(text, str(n // 4)) for n, (text, _) in enumerate(ENGLISH)],
        ),
    ],
)
def test_a_header_in_unknown_words_is_not_learned(
    read, table, save_workbook, header, examples, title
):
    rows = [*title, header, *examples]
    assert read(table(*rows)) == read(save_workbook(Tickets=rows)) == examples
    assert read(table(*rows), labelled=False) == [(text, None) for text, _ in examples]


@pytest.mark.parametrize("first", [("feedback", "card"), ("hi", "bug"), ("no label here", "N/A")])
def test_a_first_row_that_looks_like_the_others_is_data(rows, table, first):
    assert rows(table(first, *ENGLISH))[0].text == first[0]


def test_a_first_label_that_returns_only_late_is_data(read, table):
    examples = [
        ("hi", "greeting"),
        *((f"{t} {n}", label) for n in range(700) for t, label in ENGLISH),
    ]
    examples.insert(4002, ("hello", "greeting"))
    assert read(table(*examples)) == examples


def test_a_sentence_with_a_label_of_its_own_is_a_question(read, table):
    path = table(("do you ship to Peru", "shipping"), *ENGLISH)
    with pytest.raises(Question, match=r"line 1 .*--header or --no-header"):
        read(path)
    assert (len(read(path, header=True)), len(read(path, header=False))) == (8, 9)


def test_among_other_rare_labels_a_first_sentence_is_data_unless_it_is_a_forms(read, table):
    examples = [(f"{text} again", f"rare{n % 11}") for n, (text, _) in enumerate(ENGLISH * 2)][:12]
    first = ("do you ship to Peru", "shipping")
    assert read(table(first, *examples)) == [first, *examples]
    with pytest.raises(Question, match="is a header"):
        read(table(("What did the customer write?", "handled by"), *examples))


@pytest.mark.parametrize(
    "header", [("Tell us what went wrong", "area"), ("请填写遇到的情况", "归口")]
)
def test_another_lone_label_does_not_make_a_header_data(read, table, header):
    with pytest.raises(Question, match="is a header"):
        read(table(header, *ENGLISH, ("do you ship to Peru", "shipping")))


def cells(names):
    """Rows under a header whose names each end in a sign for what the column holds."""
    kinds = {
        "T": lambda n, text, label: text,
        "L": lambda n, text, label: label,
        "S": lambda n, text, label: f"case {n}",
        "P": lambda n, text, label: f"we wrote back and closed it as number {n}",
        "R": lambda n, text, label: ["one", "two"][n % 2],
        "K": lambda n, text, label: "same",
        "C": lambda n, text, label: 100 + n // 4,
        "I": lambda n, text, label: n,
        "D": lambda n, text, label: f"2{n}/Oct/26 9:12 AM",
        "E": lambda n, text, label: "",
        "W": lambda n, text, label: f"2026-10-0{n % 2 + 1}",
    }
    columns = [name.split(":") for name in names.split(",")]
    body = [[kinds[kind](n, *each) for _, kind in columns] for n, each in enumerate(ENGLISH)]
    return [[name for name, _ in columns], *body]


@pytest.mark.parametrize(
    ("names", "has_subject"),
    [
        ("label:L,text_a:T", False),
        ("No.:I,Consumer narrative:T,Opened:D,Routed to:L", False),
        ("code:C,words:T,name:L,other:K", False),
        ("Id:I,Subject:T,Group:L,Priority:R,Type:K,Tags:E", False),
        ("text:T,category:L,status:R", False),
        ("Message:T,Spam or ham:L,Sent:W", False),
        ("Number:I,Short description:S,Description:T,Assignment group:L,State:R", True),
        ("Summary:S,Issue id:I,Issue Type:L,Project type:K,Labels:E,Labels:E,Description:T", True),
        ("Ticket Type:L,Ticket Subject:S,Ticket Description:T,Resolution:P", True),
        ("Class Index:L,Title:S,Description:T", True),
        ("title:S,summary:T,label:L", True),
        ("标题:S,内容:T,处理部门:L", True),
        ("Title:T,Labels:L,Comments:I", False),
        ("Summary:T,Category:L,Feedback:R", False),
        ("Subject:T,Category:L,Comments:E", False),
        ("Comment:T,Our reply:P,Category:L", False),
        ("text:T,Comment:P,label:L,Service category:R", False),
        ("Body:T,Category:L,Category ID:C,Status category:R,Stage:R,Customer type:K", False),
    ],
)
def test_columns_are_told_by_name_and_value(rows, table, names, has_subject):
    path = table(*cells(names))
    fields = [{"subject": f"case {n}"} if has_subject else {} for n in range(8)]
    assert [(row.text, row.label) for row in rows(path)] == ENGLISH
    assert [row.text for row in rows(path, labelled=False)] == [text for text, _ in ENGLISH]
    assert [row.fields for row in rows(path)] == fields
    assert [row.fields for row in rows(path, labelled=False)] == fields


@pytest.mark.parametrize(
    ("names", "option", "choices"),
    [
        ("Subject:T,Ticket type:R,Group:L,Priority:R", "--label-column", ["Ticket type", "Group"]),
        ("text:T,kind:R,routed to:L", "--label-column", ["kind", "routed to"]),
        ("text:T,type:K,routed to:L", "--label-column", ["type", "routed to"]),
        ("id:I,text:T,status:L", "--label-column", ["id", "status"]),
        ("text:T,tag:R,tag:L", "--label-column", ["2", "3"]),
        ("Description:T,Comment:P,label:L", "--text-column", ["Description", "Comment"]),
        ("Subject:S,What happened:T,label:L", "--text-column", ["Subject", "What happened"]),
        ("Body:T,Group name:L,Ticket type:R", "--label-column", ["Ticket type", "Group name"]),
        ("text:T,Topic:R,Correct topic:L", "--label-column", ["Topic", "Correct topic"]),
        ("Body:T,Type:R,Component/s:L", "--label-column", ["Type", "Component/s"]),
        ("Body:T,Type:R,Case Reason:L", "--label-column", ["Type", "Case Reason"]),
        ("内容:T,类型:R,受理组:L", "--label-column", ["类型", "受理组"]),
        ("Subject:T,Comments:P,label:L", "--text-column", ["Comments", "Subject"]),
        ("They wrote:T,Comment:P,label:L", "--text-column", ["Comment", "They wrote"]),
        ("来电记录:T,反馈:P,label:L", "--text-column", ["反馈", "来电记录"]),
        ("Enquiry:T,Description:P,label:L", "--text-column", ["Enquiry", "Description"]),
        ("text_a:T,text_b:P,label:L", "--text-column", ["text_a", "text_b"]),
    ],
)
def test_a_second_plausible_column_is_a_question_that_a_choice_settles(
    table, names, option, choices
):
    path = str(table(*cells(names)))
    with (
        pytest.raises(Question, match=option) as asked,
        open_source(path, ReadOptions(), labelled=True),
    ):
        pass
    question, readings = asked.value, []
    assert (question.option, [choice.value for choice in question.choices]) == (option, choices)
    for value in choices:
        with open_source(path, question.answered(ReadOptions(), value), labelled=True) as source:
            readings.append([(row.text, row.label) for row in source])
    assert ENGLISH in readings


def test_a_body_of_codes_beside_a_subject_of_sentences_is_a_question(read, table):
    rows = [(text, f"DOC-{n}", label) for n, (text, label) in enumerate(ENGLISH * 2)]
    with pytest.raises(Question, match="'Document', 'Title'"):
        read(table(("Title", "Document", "label"), *rows))


def test_a_label_column_is_judged_by_the_whole_file(read, table):
    rows = [(f"{text} {n}", "xy"[n % 2], label) for text, label in ENGLISH for n in range(400)]
    with pytest.raises(Question, match="'type', 'group'"):
        read(table(("text", "type", "group"), *rows))


def test_fields_are_named_as_asked_and_a_lone_subject_is_the_text(rows, table):
    path = table(("Title", "Body", "Tier"), ("Card", "it is late", "gold"), ("Crash", "nan", ""))

    def read(**options):
        return [(row.text, row.fields) for row in rows(path, labelled=False, **options)]

    expected = [("it is late", {"subject": "Card", "tier": "gold"}), ("Crash", {})]
    assert read(field_columns=("tier",)) == read(field_columns=("Title", "tier")) == expected
    assert read(text_columns=("Body",))[0] == ("it is late", {"subject": "Card"})
    assert read(no_subject=True)[0] == ("it is late", {})
    assert read(text_columns=("Title", "Body"))[0] == ("Card\nit is late", {})


def labels(read, table, *written, **options):
    rows = [(f"ticket {n}", label) for n, label in enumerate(written)]
    return [label for _, label in read(table(("text", "label"), *rows), **options)]


@pytest.mark.parametrize("marker", ["nan", "NaN", "NULL", "null", "N/A", "-", "\\N", "<NA>", "NA"])
def test_a_marker_of_a_gap_is_no_label_unless_it_is_kept(read, table, marker):
    *kept, skipped = labels(read, table, "card", "None", marker)
    assert (kept, "stands for no label" in skipped) == (["card", "None"], True)
    assert labels(read, table, "card", marker, keep_markers=True) == ["card", marker]


@pytest.mark.parametrize(
    "joined",
    [
        "bug,card",
        "bug; card",
        "bug|card",
        "bug#card",
        "bug card",
        "bug、card",
        "['bug', 'card']",
        '{"choices": ["bug", "card"]}',
    ],
)
def test_a_cell_of_several_labels_is_reported_with_a_way_on(read, table, joined):
    written = ["card", "bug", joined]
    assert labels(read, table, *written) == ["card", "bug", SEVERAL]
    assert labels(read, table, *written, multi_label="first") == ["card", "bug", "bug"]


@pytest.mark.parametrize(
    "written",
    [
        ["bug,card", "card,fee", "fee,bug"],
        ["bug", "card"] * 4 + ["bug,card"] * 3,
        ["bug", "card"] * 4 + ["bug|card"] + ["bug|login"] * 3,
    ],
)
def test_joined_cells_that_may_be_whole_classes_are_a_question(read, table, written):
    with pytest.raises(Question, match="--multi-label first"):
        labels(read, table, *written)
    assert labels(read, table, *written, multi_label="keep") == written
    assert set(labels(read, table, *written, multi_label="first")) <= {"bug", "card", "fee"}


def test_cells_in_both_orders_hold_several_labels_however_frequent(read, table):
    written = ["bug", "card"] * 5 + ["bug,card", "card,bug"] * 3 + ["bug,urgent"]
    assert labels(read, table, *written)[10:] == [SEVERAL] * 7


@pytest.mark.parametrize(
    "written",
    [
        ["Returns", "Returns, refunds, or swaps", "Returns, refunds, swaps, or gifts"],
        ["C", "C#", "very good", "good", "not good"],
        ["+", "-"],
        ["Card", "Fee", "Card Fee", "Card Delivery"] * 3,
        ["Mail", "Other", "Fax", "Mail|Spam", "Phone|Line"],
        ["发票", "物流", "退款", "退款、退货", "账号、密码"],
        ["USD to EUR", "EUR to USD"],
    ],
)
def test_names_with_marks_in_them_stay_labels(read, table, written):
    assert labels(read, table, *written) == written
