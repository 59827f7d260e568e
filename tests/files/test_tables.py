import pytest

from bayesq.files import FileError, ReadOptions, open_source
from bayesq.files.label_cells import SEVERAL

CLEAN = 'text,label\n"My card is late, again",card\n"It crashes\non login",bug\n发票开错了,账单\n'
ROWS = [("My card is late, again", "card"), ("It crashes\non login", "bug"), ("发票开错了", "账单")]
BODY = CLEAN.partition("\n")[2]


def separated_by(separator):
    return CLEAN.replace(",", separator).replace(f"late{separator}", "late,")


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "semicolons": separated_by(";"),
    "tabs": separated_by("\t"),
    "bars": separated_by("|"),
    "spaces after commas": separated_by(", "),
    "sep line": "sep=;\n" + separated_by(";"),
    "title": "Tickets in March\n\n" + CLEAN,
    "title that is a usual name": "Feedback,\n" + CLEAN,
    "notes above": "Category,all\nExported,today\n" + CLEAN,
    "empty rows": CLEAN.replace("card\n", "card\n\n,\n  \n"),
    "trailing commas": CLEAN.replace("label\n", "label,,\n").replace("bug\n", "bug,,\n"),
    "other names": " Ticket Description ,CATEGORY\n" + BODY,
    "chinese names": "工单内容,问题分类\n" + BODY,
    "spaces around a label": CLEAN.replace(",bug", ", bug "),
    "no header": BODY,
}


@pytest.mark.parametrize("name", ["tickets.csv", "tickets.txt"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, save, form, name):
    assert read(save(name, SAVED[form])) == ROWS


def test_rows_carry_the_line_they_start_on_and_the_source_says_what_it_settled(save):
    with open_source(save("t.csv", "Title\n" + CLEAN), ReadOptions(), labelled=True) as source:
        assert [source.where(row.place) for row in source] == ["line 3", "line 4", "line 6"]
        assert source.progress == 1
        assert source.description == (
            "comma-separated, utf-8, header on line 2; "
            "text: 'text' (column 1); label: 'label' (column 2)"
        )


def test_unusable_rows_are_skipped_with_their_reason(read, save):
    rows = ["text,label", ",a", "hi,", "hi", "one,two,a", "text,label", "hi,#N/A", "Total,12"]
    assert read(save("t.csv", "\n".join(rows))) == [
        (2, "no text"),
        (3, "no label"),
        (4, "no label"),
        (5, "more cells than columns"),
        (6, "repeats the header"),
        (7, "the text or label is a formula's error"),
        (8, "a row of totals"),
    ]


def test_a_whole_number_label_loses_its_point_and_other_labels_stay(read, save):
    path = save("t.csv", "text,label\na,3.0\nb,3.10\nc,007\nd,EU\ne,NA\n")
    assert [label for _, label in read(path)] == ["3", "3.10", "007", "EU", "NA"]


def test_columns_are_chosen_by_name_or_position_and_texts_are_joined(read, save):
    path = save("t.csv", "Subject,Body,Team\nLate card,Still waiting,cards\n,Crash,app\n")
    assert read(path, text_columns=("subject", "2"), label_column="team") == [
        ("Late card\nStill waiting", "cards"),
        ("Crash", "app"),
    ]


@pytest.mark.parametrize(("column", "ids"), [(None, [None, None]), ("ID", ["t-1", None])])
def test_an_id_is_read_only_when_asked_for(save, column, ids):
    path = save("t.csv", "id,text\n t-1 ,hello\n,bye\n")
    with open_source(path, ReadOptions(id_column=column), labelled=False) as source:
        assert [row.id for row in source] == ids
        assert [row.problem for row in source] == [None, "no id" if column else None]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("comment,body,label\na,b,c\n", {}, "'comment', 'body' holds the text.*--text-column"),
        ("text,ref\na,b\n", {}, "holds the label; name it with --label-column"),
        ("text,text,label\na,b,c\n", {"text_columns": ("text",)}, "give --text-column a position"),
        ("text,label\na,b\n", {"id_column": "ref"}, "--id-column ref: there is no such column"),
        ("text,label\na,b\n", {"text_columns": ("2",), "label_column": "2"}, "the same column"),
        ("text,label\na,b\n", {"sheet": "1"}, "--sheet is for workbooks"),
        ("words,kind\nmy card is late,a\nit is lost,b\n", {}, "line 1 .* is a header.*--no-header"),
        ("1,my card is late,a\n2,it is lost,a\n", {}, "give its position with --label-column"),
        ("my card is late\ta\n", {"label_column": "3"}, "positions run from 1 to 2"),
        ("my card is late\nit is lost\n", {}, "one column, so no labels"),
        ("hello\nit is lost\n", {}, "one column, so no labels"),
        ('text,label\nok,a\n"never closed,b\nok,c\n', {}, "line 3: a quoted cell is not closed"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(read, save, content, options, message):
    with pytest.raises(FileError, match=rf"t\.csv: .*{message}"):
        read(save("t.csv", content), **options)


def test_no_header_makes_the_first_row_an_example(read, save):
    path = save("t.csv", "text,label\nwhere is my card,card\n")
    assert read(path, header=False) == [("text", "label"), ("where is my card", "card")]


@pytest.mark.parametrize("line", ["{text}\t{label}\n", "{label}\t{text}\n"])
@pytest.mark.parametrize("header", [[], [("text", "label")]])
def test_in_tab_separated_lines_a_quote_mark_is_just_a_character(read, save, line, header):
    rows = [('"Where is my card', "card"), ('it is 5"', "bug"), ('"Help, please"', "card")]
    content = "".join(line.format(text=text, label=label) for text, label in header + rows)
    assert read(save("t.tsv", content)) == rows


def test_a_label_called_question_does_not_make_its_row_a_header(read, save):
    rows = [("how do I pay", "question"), ("nice app", "feedback"), ("is it free", "question")]
    assert read(save("t.txt", "".join(f"{text}\t{label}\n" for text, label in rows))) == rows


def test_fasttext_labels_may_stand_anywhere_but_there_is_only_one(read, save):
    path = save(
        "t.txt", "__label__card late, again\n\n闪退 __label__bug\n__label__a __label__b x\n"
    )
    assert read(path) == [("late, again", "card"), ("闪退", "bug"), (4, SEVERAL)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hi, my card is late", "Sorry, wrong number"],
        ["feedback", '"quoted" words', "[urgent] a\ttab", " spaces "],
        ["question, please", "no commas here", "nor here"],
    ],
)
def test_plain_lines_are_texts_whatever_they_hold(read, save, lines):
    assert read(save("t.txt", "\n\n".join(lines)), labelled=False) == [(x, None) for x in lines]


@pytest.mark.parametrize("header", ["", "text\n"])
def test_commas_in_a_csv_of_one_column_are_punctuation(read, save, header):
    lines = ["Hi, my card is late", "Sorry, wrong number"]
    path = save("t.csv", header + "\n".join(lines))
    assert read(path, labelled=False) == [(line, None) for line in lines]


@pytest.mark.parametrize(
    "line",
    [
        "__label__{label},{text}",
        "__label__{label} , {text}",
        "__label__{label}\t{text}",
        "{text},__label__{label}",
        "{label} {text}",
        "{label}   {text}",
        "{text} {label}",
        "{text}_!_{label}",
        "7{n}_!_10{code}_!_{label}_!_{text}_!_比赛,球队",
    ],
)
def test_a_label_may_stand_on_its_texts_line(read, save, line):
    texts = [
        "主队绝杀对手，晋级决赛",
        "the race starts on Sunday",
        "央行下调了利率",
        "oil falls, and again",
    ]
    rows = list(zip(texts, ["sport", "sport", "财经", "财经"], strict=True))
    lines = [
        line.format(text=t, label=label, n=n, code=n // 2) for n, (t, label) in enumerate(rows)
    ]
    assert read(save("t.txt", "\n".join(lines))) == rows


@pytest.mark.parametrize("words", [("I", "How"), ("Re:", "Fwd:")])
def test_the_first_words_of_sentences_are_not_labels(read, save, words):
    lines = [f"{words[n % 2]} wrote to you about order {n}" for n in range(4)]
    with pytest.raises(FileError, match="one column, so no labels"):
        read(save("t.txt", "\n".join(lines)))


@pytest.mark.parametrize("separator", ["space", "\\t", "::", "~"])
def test_a_separator_can_be_named(read, save, separator):
    mark = {"space": " ", "\\t": "\t"}.get(separator, separator)
    path = save("t.txt", f"card{mark}my card is late, again\nbug{mark}it crashes\n")
    assert read(path, separator=separator) == [
        ("my card is late, again", "card"),
        ("it crashes", "bug"),
    ]


def test_text_that_spills_into_unnamed_columns_is_reported(read, save):
    lines = [
        "v1,v2,,,",
        "ham,see you at lunch,,,",
        "spam,Win a prize, call now,,",
        "ham,I am late today,,,",
    ]
    assert read(save("t.csv", "\n".join(lines))) == [
        ("see you at lunch", "ham"),
        (3, "it spills into a column without a name"),
        ("I am late today", "ham"),
    ]


@pytest.mark.parametrize(
    "line", ["__label__{1};{0}", "__label__{1} {0}", '"__label__{1}","{0}"', "{0}, yes_!_{1}"]
)
@pytest.mark.parametrize("title", ["", "March\nby team\n"])
def test_marked_labels_are_found_below_a_title_and_in_cells(rows, save, line, title):
    examples = [
        (f"my {label} is number {n}", label) for label in ("card", "app") for n in (1, 2, 3)
    ]
    path = save("t.txt", title + "\n".join(line.format(*each) for each in examples))
    found = [(row.text.removesuffix(", yes"), row.label) for row in rows(path) if not row.problem]
    assert found == examples


def test_lines_with_a_label_in_front_may_have_a_header(read, save):
    rows = [(f"ticket number {n}", "xy"[n % 2]) for n in range(6)]
    assert read(save("t.txt", "label text\n" + "".join(f"{b} {a}\n" for a, b in rows))) == rows
