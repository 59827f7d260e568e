import pytest

from bayesq.files import FileError


def test_each_folder_is_a_label_and_each_file_has_its_own_encoding(read, save, tmp_path):
    long_line = "From a reader who signs every message in the same way\n"
    save("card/1", long_line + "ÿ\n", "latin-1")
    save("card/2024/2.txt", long_line + "é\b\r\n", "latin-1")
    save("账单/3.txt", "发票什么时候能开", "gbk")
    save("账单/.DS_Store", b"\0\0\0\1")
    save("账单/table.csv", "text,label\n")
    save("README", "About these files")
    assert read(tmp_path) == [
        ("README", "no label"),
        (long_line + "ÿ\n", "card"),
        (long_line + "é\b\n", "card"),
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


def test_a_column_option_is_refused_rather_than_ignored(read, tmp_path):
    with pytest.raises(FileError, match="a folder has no columns"):
        read(tmp_path, id_column="file")
