import pytest

from bayesq.files import FileError, ReadOptions, open_source, survey


@pytest.fixture
def check(save):
    def check(*lines, **options):
        path = save("t.csv", "\n".join(lines))
        with open_source(path, ReadOptions(**options), labelled=True) as source:
            found = survey(source)
            return found, [(row.text, row.label) for row in found.rows(source)]

    return check


def test_every_row_is_accounted_for_and_the_most_frequent_label_wins(check):
    found, rows = check("text,label", "a,x", "b,x", "a,x", "c,", "a,y", "b,y")
    assert rows == [("a", "x"), ("b", "y")]  # of labels as frequent, the last
    assert (found.total, found.examples, found.labels) == (6, 2, {"x": 1, "y": 1})
    assert found.skipped == [(5, "no label")]
    assert found.repeats == [(4, 2)]
    assert found.conflicts == [(6, 2), (3, 7)]


def test_with_ids_equal_texts_are_separate_examples_and_equal_ids_are_not(check):
    found, rows = check("id,text,label", "1,a,x", "2,a,y", "1,b,x", id_column="id")
    assert rows == [("a", "y"), ("b", "x")]
    assert found.conflicts == [(2, 4)]


def test_with_ids_the_last_row_wins_however_rare(check):
    assert check("id,text,label", "1,a,x", "1,a,x", "1,a,y", id_column="id")[1] == [("a", "y")]


def test_equal_texts_with_other_fields_are_separate_examples(check):
    found, _ = check("subject,body,label", "late,see above,x", "crash,see above,y")
    assert (found.examples, found.conflicts) == (2, [])


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (range(12), "does not look like one: 12 different labels in 12 examples"),
        (["a long sentence " * 5], "does not look like one: most labels are as long as texts"),
        (["x"] * 12, "does not look like one: every example has the same label"),
        (["card", "bug"] * 20 + ["crad"], "a single example, perhaps mistyped: 1"),
        (["card", "Card", "card."], "differ only in case or punctuation, and are kept apart: 2"),
    ],
)
def test_doubtful_labels_are_flagged(check, labels, warning):
    found, _ = check("text,label", *(f"ticket {n},{label}" for n, label in enumerate(labels)))
    [only] = found.warnings
    assert warning in only


def test_a_file_with_nothing_to_learn_is_refused(check):
    with pytest.raises(FileError, match=r"no row has a text and a label \(line 2: no label\)"):
        check("text,label", "hello,")
