import shutil

import pytest

from bayesq.files import FileError, Question


def test_each_folder_is_a_label_and_each_file_has_its_own_encoding(read, save, tmp_path):
    long_line = "From a reader who signs every message in the same way\n"
    save("card/1", long_line + "ÿ\n", "latin-1")
    save("card/2024/2.txt", long_line + "é\r\n", "latin-1")
    save("账单/3.txt", "发票什么时候能开", "gbk")
    save("账单/.DS_Store", b"\0\0\0\1")
    save("账单/table.csv", "text,label\n")
    save("README", "About these files")
    assert read(tmp_path) == [
        ("README", "no label"),
        (long_line + "ÿ\n", "card"),
        (long_line + "é\n", "card"),
        ("发票什么时候能开", "账单"),
        ("账单/table.csv", "not a file of one text"),
    ]


@pytest.mark.parametrize("name", ["1.txt", "train/card/1.txt"])
def test_a_folder_without_label_folders_can_only_be_classified(read, save, tmp_path, name):
    save(name, "late card")
    assert read(tmp_path, labelled=False) == [("late card", None)]
    with pytest.raises(FileError, match="no label folders"):
        read(tmp_path)


def test_a_link_back_up_is_not_followed(read, save, tmp_path):
    save("card/1", "late card")
    (tmp_path / "card/up").symlink_to(tmp_path)
    assert read(tmp_path) == [("late card", "card"), ("card/up", "not a file of one text")]


def test_a_files_name_may_be_its_id(rows, save, tmp_path):
    save("card/1", "late card")
    assert [row.id for row in rows(tmp_path, id_column="file")] == ["card/1"]


LINES = {"card": ["late card", "lost card"], "bug": ["闪退", "blank page"]}
EXAMPLES = sorted((text, label) for label, texts in LINES.items() for text in texts)


@pytest.mark.parametrize("name", ["{}.txt", "tickets.{}"])
def test_a_file_for_each_label_has_a_text_a_line(read, save, tmp_path, name):
    for label, texts in LINES.items():
        save(name.format(label), "\r\n\r\n".join(texts))
    assert sorted(read(tmp_path)) == EXAMPLES


@pytest.mark.parametrize(
    "names",
    [
        "train.txt test.txt class.txt",
        "news.train.txt news.val.txt",
        "train/urls.txt train/card/1.txt test/urls.txt test/card/1.txt",
        "mail-train/1.txt mail-test/1.txt",
    ],
)
def test_the_parts_of_a_data_set_are_not_labels(read, save, tmp_path, names):
    for name in names.split():
        save(name, "late card\nlost card\n")
    with pytest.raises(FileError, match=r"parts of a data set.*give one"):
        read(tmp_path)


@pytest.mark.parametrize("names", ["2fa card tier1", "train bus", "train test a b c d e"])
def test_a_labels_file_may_have_any_name(read, save, tmp_path, names):
    for name in names.split():
        save(f"{name}.txt", "late card\nlost\tcard\n")
    assert {label for _, label in read(tmp_path)} == set(names.split())


@pytest.mark.parametrize("names", [("0", "1"), ("ticket1", "ticket2")])
def test_numbered_files_are_labels_only_if_the_user_says_so(read, save, tmp_path, names):
    for name in names:
        save(f"{name}.txt", "late card\nlost card\n")
    with pytest.raises(Question, match="--text-per line"):
        read(tmp_path)
    assert {label for _, label in read(tmp_path, text_per="line")} == set(names)


@pytest.mark.parametrize("line", ["{0}\t{1}\n", "{1}_!_{0}\n", "__label__{1} {0}\n"])
def test_files_with_labels_inside_are_tables_to_choose_from(read, save, tmp_path, line):
    examples = [(f"{text} again and again", label) for text, label in EXAMPLES]
    for month in "march", "april":
        save(f"all/{month}.txt", "".join(line.format(*each) for each in examples))
    with pytest.raises(FileError, match="holds tables"):
        read(tmp_path / "all")
    zipped = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "all")
    with pytest.raises(Question, match="--sheet"):
        read(zipped)
    assert read(zipped, sheet="march.txt") == examples


def test_one_file_of_lines_in_each_label_folder_is_a_question(read, save, tmp_path):
    for label, texts in LINES.items():
        save(f"{label}/all.txt", "\n".join(texts))
    with pytest.raises(Question, match="--text-per line or --text-per file"):
        read(tmp_path)
    assert sorted(read(tmp_path, text_per="line")) == EXAMPLES
    assert len(read(tmp_path, text_per="file")) == 2


def test_a_folder_of_tables_says_to_give_one(read, save, tmp_path):
    save("march.csv", "text,label\n")
    save("april.csv", "text,label\n")
    with pytest.raises(FileError, match=r"holds tables, such as 'april\.csv'"):
        read(tmp_path)
