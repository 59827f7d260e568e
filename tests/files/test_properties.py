import csv
import io
import json
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesq.files import FileError, decoding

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
