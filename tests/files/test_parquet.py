import json
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from bayesq.files import FileError, limits


@pytest.fixture
def save_parquet(tmp_path):
    def save_parquet(metadata=None, **columns):
        parquet.write_table(
            pa.table(columns, metadata=metadata), tmp_path / "t", row_group_size=2000
        )
        return tmp_path / "t"

    return save_parquet


def test_the_hubs_numbers_become_their_labels_names(read, save_parquet):
    features = {"text": {"dtype": "string"}, "label": {"names": ["card", "bug"]}}
    hub = {"huggingface": json.dumps({"info": {"features": features}})}
    path = save_parquet(hub, text=["late", "闪退", "unseen"], label=[0, 1, -1])
    assert read(path) == [("late", "card"), ("闪退", "bug"), (3, "no label")]


def test_so_do_those_in_a_list(read, save_parquet):
    hub = {"huggingface": '{"info": {"features": {"labels": {"feature": {"names": ["card"]}}}}}'}
    assert read(save_parquet(hub, text=["late"], labels=[[0]])) == [("late", "card")]


def test_every_row_group_and_kind_of_column_is_read(rows, save_parquet):
    size = 5000
    path = save_parquet(
        ticket=[{"subject": f"s{n}", "body": f"text {n}"} for n in range(size)],
        tags=[["ab"[n % 2]] for n in range(size)],
        opened=pa.array(range(size), pa.timestamp("ns", "UTC")),
        extra=pa.array([[("k", "v")]] * size, pa.map_(pa.string(), pa.string())),
        team=pa.array(["x"] * size).dictionary_encode(),
    )
    assert [(row.text, row.label, row.fields) for row in rows(path)] == [
        (f"text {n}", "ab"[n % 2], {"subject": f"s{n}"}) for n in range(size)
    ]


def test_a_string_that_is_repeated_without_end_is_refused(read, save_parquet):
    repeated = pa.DictionaryArray.from_arrays([0] * 2000, ["a" * limits.MIB])
    with pytest.raises(FileError, match="it unpacks to 1,024 MiB or more"):
        read(save_parquet(text=repeated), labelled=False)


def test_a_row_group_past_the_limit_is_refused(read, save_parquet, monkeypatch):
    monkeypatch.setattr(limits, "ROW_GROUP", 1024)
    with pytest.raises(FileError, match="1 KiB a row group"):
        read(save_parquet(text=["a"] * 1000), labelled=False)


def test_a_file_that_is_cut_short_is_refused(read, save, save_parquet):
    with pytest.raises(FileError, match="cut short"):
        read(save("cut.parquet", Path(save_parquet(text=["a"])).read_bytes()[:-20]))


def test_without_pyarrow_the_message_says_what_to_install(read, save_parquet, monkeypatch):
    path = save_parquet(text=["a"])
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(FileError, match="pip install pyarrow"):
        read(path)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_strings_are_read_however_they_are_encoded(read, tmp_path, encoding):
    table = pa.table({"text": ["late", "闪退"], "label": ["card", "bug"]})
    parquet.write_table(table, tmp_path / "t", use_dictionary=False, column_encoding=encoding)
    assert read(tmp_path / "t") == [("late", "card"), ("闪退", "bug")]
