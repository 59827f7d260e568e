import pytest

from bayesq.files import FileError, LabelRow, read_labels


def test_a_list_of_names_may_hold_commas(save):
    path = save("labels.txt", "billing\n\nreturns, refunds\n 物流 \n")
    assert read_labels(path) == [
        LabelRow("billing"),
        LabelRow("returns, refunds"),
        LabelRow("物流"),
    ]


def test_a_table_tells_an_absent_column_from_an_empty_cell(save, save_workbook):
    expected = [LabelRow("billing", None, "We will check, today."), LabelRow("bug", None, "")]
    for path in (
        save("labels.csv", 'Reply,Label\n"We will check, today.",billing\n,bug\n'),
        save(
            "labels.jsonl", '{"label":"billing","reply":"We will check, today."}\n{"label":"bug"}'
        ),
        save_workbook(Labels=[["label", "reply"], ["billing", "We will check, today."], ["bug"]]),
    ):
        assert read_labels(path) == expected


def test_a_row_without_a_label_is_an_error(save):
    with pytest.raises(FileError, match="line 3"):
        read_labels(save("labels.csv", "label,description\nbug,Faults\n,Money\n"))


@pytest.mark.parametrize("name", ["labels.txt", "labels.csv"])
@pytest.mark.parametrize("header", ["", "label\n"])
@pytest.mark.parametrize("names", [["question", "feedback", "a, b"], ["Returns, refunds", "bug"]])
def test_a_list_loses_no_name_to_a_header_or_a_separator(save, name, header, names):
    assert read_labels(save(name, header + "\n".join(names))) == list(map(LabelRow, names))


def test_a_table_without_a_label_column_is_an_error(save):
    with pytest.raises(FileError, match="no column called label"):
        read_labels(save("labels.csv", "name,description\nbug,Faults\n"))
