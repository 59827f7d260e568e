"""Stop-word files and jieba user dictionaries."""

import pytest

from bayesq.files import FileError
from bayesq.files.word_lists import read_dictionary, read_stop_words


def saved(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "words.txt").write_bytes(text.encode(encoding))
    return str(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("separator", ["\n", "\r\n\r\n", " ", "\t", ", ", "，", "、"])
def test_stop_words_are_read_however_they_were_typed_and_saved(tmp_path, encoding, separator):
    words = ["don't", "the", "你好", "我们", "请问", "谢谢"]
    assert read_stop_words(saved(tmp_path, separator.join(words), encoding)) == words


def test_a_mark_alone_is_a_stop_word_and_a_comment_is_not(tmp_path):
    assert read_stop_words(saved(tmp_path, "# our list\n#\n,\nthe\n")) == ["#", ",", "the"]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("云计算", ("云计算", None)),
        ("云计算 5", ("云计算", 5)),
        ("云计算 vn", ("云计算", None)),
        ("云计算\t5\tORG", ("云计算", 5)),
        ("云计算,5,n", ("云计算", 5)),
        ("云计算,,", ("云计算", None)),
        ("C++ 3 nz", ("C++", 3)),
        ("iPhone nz", ("iPhone", None)),
        ("credit card", ("credit card", None)),
        ("credit card 9 n", ("credit card", 9)),
    ],
)
def test_a_dictionary_line_is_a_word_and_perhaps_a_frequency_and_a_tag(tmp_path, line, entry):
    assert read_dictionary(saved(tmp_path, line)) == [entry]


@pytest.mark.parametrize("read", [read_stop_words, read_dictionary])
def test_an_empty_file_does_not_pass_for_an_empty_list(tmp_path, read):
    with pytest.raises(FileError, match="it has no words"):
        read(saved(tmp_path, "\n"))
