import gzip
import io
import random
import subprocess
import sys
from pathlib import Path

import pytest

from bayesq.files import FileError, Question, ReadOptions, limits, open_source, survey

CHINESE, WESTERN = "我的银行卡还没有寄到", "It’s £20 at the café"


@pytest.mark.parametrize("ascii_rows", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[(name, CHINESE) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk")],
        ("gb18030", CHINESE + "😀"),
        ("big5", "我的銀行卡還沒有寄到"),
        ("cp1252", WESTERN),
        ("cp1252", "I can’t log in"),
        ("latin-1", "Grüße from Göteborg"),
        ("utf-8", WESTERN),
    ],
)
def test_the_encoding_is_found_however_late_it_shows(read, save, encoding, text, ascii_rows):
    content = "text,label\n" + "hello,a\n" * ascii_rows + f"{text},b\n"
    assert read(save("t.csv", content, encoding))[ascii_rows:] == [(text, "b")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "I don’t know"),
        ("mac-roman", "it’s broken"),
        ("mac-roman", "at the café"),
        ("cp1251", "Где моя карта, верните деньги"),
        ("cp949", "카드가 아직 안 왔어요"),
        ("cp932", "カードがまだ届きません"),
        ("cp1250", "Zażółć gęślą jaźń, proszę"),
    ],
)
def test_an_encoding_in_doubt_is_a_question_with_the_right_choice(read, save, encoding, text):
    path = save("t.csv", "text\tlabel\n" + "where is my card\ta\n" * 40 + f"{text}\tb\n", encoding)
    with pytest.raises(Question, match=r"encoding is in doubt.*--encoding") as asked:
        read(path)
    assert (text, "b") in [read(path, encoding=value)[-1] for value, _ in asked.value.choices[:3]]


def test_utf8_with_a_bad_byte_is_not_taken_for_another_encoding(read, save):
    content = f"text,label\n{WESTERN},a\n{WESTERN},b\n".encode() + b"caf\xe9,c\n"
    with pytest.raises(FileError, match="line 4 is not valid utf-8"):
        read(save("t.csv", content))


def test_a_named_encoding_is_used_and_checked(read, save):
    path = save("t.csv", "text,label\nhello,a\nпривет,b\n", "cp1251")
    assert read(path, encoding="cp1251") == [("hello", "a"), ("привет", "b")]
    with pytest.raises(FileError, match=r"line 3 is not valid utf-8.*--encoding"):
        read(path, encoding="utf8")
    with pytest.raises(FileError, match="--encoding base64 is not a known text encoding"):
        read(path, encoding="base64")


def test_gzip_on_standard_input_can_be_read_twice(monkeypatch):
    packed = gzip.compress(b"text;label\nlate card;card\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    with open_source("-", ReadOptions(), labelled=True) as source:
        assert [row.text for row in source] == [row.text for row in source] == ["late card"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n \n", "it is empty"),
        (gzip.compress(b"text,label\na,b\n")[:-6], "gzip data is cut short"),
        (random.Random(0).randbytes(2000), "it is not text"),
        (b"PK\x03\x04 and no more", "it is damaged"),
    ],
    ids=["empty", "gzip", "binary", "zip"],
)
def test_unreadable_content_is_refused_with_its_cause(read, save, content, message):
    with pytest.raises(FileError, match=message):
        read(save("t.csv", content))


def test_nothing_to_classify_is_no_error(read, save):
    assert read(save("t.txt", ""), labelled=False) == []


def test_a_missing_file_is_named(read, tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: No such file"):
        read(tmp_path / "gone.csv")


def test_a_gzip_bomb_is_refused(read, save):
    with pytest.raises(FileError, match="unpacks to over 200 times its size"):
        read(save("t.gz", gzip.compress(b"a\n" * limits.MIB) * 1000))


def test_an_endless_line_is_refused(read, save):
    with pytest.raises(FileError, match="a line is longer than 16 MiB"):
        read(save("t.txt", b"a" * (limits.RECORD + 1)), labelled=False)


@pytest.mark.parametrize(("limit", "message"), [("UNBROKEN", "no line break"), ("SPOOLED", "over")])
def test_endless_standard_input_is_refused(read, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, limits.MIB)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a" * 3 * limits.MIB)))
    with pytest.raises(FileError, match=f"standard input: .*{message}"):
        read("-")


def test_a_file_that_changes_between_passes_is_refused(save):
    path = save("t.csv", "text,label\na,b\n")
    with open_source(path, ReadOptions(), labelled=True) as source:
        found = survey(source)
        Path(path).write_text("text,label\nother,rows\n")
        with pytest.raises(FileError, match="changed while it was being read"):
            list(found.rows(source))


def test_importing_the_package_loads_no_heavy_library():
    check = (
        "import sys, bayesq.files;"
        "print(*{'numpy', 'python_calamine', 'xlsxwriter', 'pyarrow', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "\n"


def test_a_stray_nul_does_not_make_a_file_binary(read, save):
    assert read(save("t.csv", "text,label\nmy card is late\0,card\n")) == [
        ("my card is late\0", "card")
    ]
