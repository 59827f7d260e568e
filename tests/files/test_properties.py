import csv
import io
import json
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesq.files import FileError, decoding
from tests.files.test_json import EXPORTS
from tests.files.test_mail import mail, mbox
from tests.files.test_rasa import NLU
from tests.files.test_zips import zipped

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

texts = st.text(" ab,;|\t\n\"'\\{}[]é卡😀\u2028", min_size=1, max_size=30).filter(str.strip)
examples = st.lists(st.tuples(texts, st.sampled_from(["card", "账单", "a,b"])), min_size=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@quick
@given(
    examples,
    st.sampled_from(",;|\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_saved_table_reads_back(read, folder, rows, separator, line_end, quoting, encoding):
    table = io.StringIO()
    writer = csv.writer(table, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([("text", "label"), *rows])
    (folder / "t.csv").write_text(table.getvalue(), encoding, newline=line_end)
    assert read(folder / "t.csv") == rows


@quick
@given(examples, st.sampled_from([None, 2]), st.booleans(), st.integers(16, 64))
def test_json_reads_back_wherever_blocks_end(read, folder, rows, indent, as_list, block):
    records = [{"text": text, "label": label} for text, label in rows]
    values = [records] if as_list else records
    content = "\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in values)
    (folder / "t.json").write_text(content, "utf-8")
    with patch.object(decoding, "BLOCK", block):
        assert read(folder / "t.json", encoding="utf-8") == rows


pieces = [b"text", b"label", b"__label__", b"PK\3\4", b"\x1f\x8b", b"\xff\xfe", b"\xef\xbb\xbf"]
pieces += [b'{"text":', *(bytes([byte]) for byte in b'a1 ,;\t\r\n"{}[]\0\xe9')]


@settings(quick, max_examples=500)
@given(
    st.lists(st.sampled_from(pieces), max_size=25).map(b"".join),
    st.sampled_from(["t.csv", "t.json", "t.txt"]),
    st.booleans(),
    st.sampled_from([{}, {"header": False}, {"text_columns": ("2",)}, {"id_column": "1"}]),
)
def test_any_bytes_give_rows_or_a_message(read, folder, content, name, labelled, options):
    (folder / name).write_bytes(content)
    with suppress(FileError):
        assert all(text for text, _ in read(folder / name, labelled, **options))


def damaged(content):
    """The content with a few stretches replaced."""
    patches = st.lists(
        st.tuples(st.integers(0, len(content)), st.integers(0, 6), st.sampled_from(PATCHES)),
        max_size=3,
    )

    def apply(patches):
        data = content
        for at, length, piece in patches:
            data = data[:at] + piece + data[at + length :]
        return data

    return patches.map(apply)


PATCHES = [
    b"",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b" ",
    b":",
    b"-",
    b'"',
    b"[",
    b"{}",
    b"null",
    b"=?x?b?",
]
SPECIMENS = {
    "t.yml": NLU.encode(),
    "t.mbox": mbox(mail("退款", "退款", "Inbox,card", cte="base64"), mail(labels="bug")),
    "t.zip": zipped({"a/1.txt": "late", "b/2.eml": bytes(mail())}),
    **{f"{tool}.json": json.dumps(export).encode() for tool, export in EXPORTS.items()},
}


@settings(quick, max_examples=200)
@given(
    st.sampled_from(list(SPECIMENS)).flatmap(
        lambda n: st.tuples(st.just(n), damaged(SPECIMENS[n]))
    ),
    st.booleans(),
)
def test_a_damaged_file_of_any_format_gives_rows_or_a_message(read, folder, file, labelled):
    (folder / file[0]).write_bytes(file[1])
    with suppress(FileError):
        assert all(text for text, _ in read(folder / file[0], labelled))


KEYS = [
    "text",
    "label",
    "data",
    "annotations",
    "result",
    "value",
    "choices",
    "tag",
    "patterns",
    "0",
]
values = st.recursive(
    st.sampled_from([None, 1, "", "card", "my card is late"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=12,
)


@quick
@given(values, st.booleans())
def test_json_of_any_shape_gives_rows_or_a_message(read, folder, value, labelled):
    (folder / "t.json").write_text(json.dumps(value))
    with suppress(FileError):
        assert all(text for text, _ in read(folder / "t.json", labelled))
