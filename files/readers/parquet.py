"""Parquet files, as pandas, Spark and the Hugging Face hub keep them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import msgspec

from bayesq.files import limits
from bayesq.files.failures import FileError
from bayesq.files.shapes import Record, Table

BATCH = 1024
VALUE = 8  # bytes that a value takes in memory, however well it packs


def parquet_table(file: IO[bytes]) -> Table:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise FileError(
            "it is Parquet, which needs pyarrow: run pip install pyarrow, "
            'or install bayesq with its "parquet" extra'
        ) from error
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 8))
    footer, ending = int.from_bytes(file.read(4), "little"), file.read(4)
    if ending == b"PAR1" and footer > limits.PARQUET_FOOTER:
        raise FileError(f"its Parquet footer is over {limits.in_words(limits.PARQUET_FOOTER)}")
    with _explaining_damage():
        metadata = pyarrow.parquet.read_metadata(file)
        _check_declared_size(metadata, size)
        # As dictionaries, strings can be measured before their repeats are written out.
        # Arrow cannot read delta encodings that way, so those come in smaller batches.
        strings = [each for each in _chunks(metadata) if each.physical_type == "BYTE_ARRAY"]
        deltas = [each for each in strings if any("DELTA" in name for name in each.encodings)]
        largest = max((each.total_uncompressed_size for each in deltas), default=1)
        rows = max(1, min(BATCH, limits.HARMLESS // max(largest, 1)))
        paths = {each.path_in_schema for each in strings} - {e.path_in_schema for e in deltas}
        parquet = pyarrow.parquet.ParquetFile(file, metadata=metadata, read_dictionary=list(paths))
        class_names = _class_names(metadata)
    done = 0

    def records() -> Iterator[Record]:
        nonlocal done
        done = unpacked = 0
        with _explaining_damage():
            for batch in parquet.iter_batches(rows, use_threads=False):
                unpacked += (in_batch := sum(map(_size, batch.columns)))
                if in_batch > limits.ROW_GROUP or limits.is_bomb(size, unpacked):
                    raise _too_large(unpacked)
                columns = [_values(column) for column in batch.columns]
                for done, values in enumerate(zip(*columns, strict=True), done + 1):  # noqa: B020
                    record = dict(zip(batch.schema.names, values, strict=True))
                    for name, names in class_names.items():
                        record[name] = _named(record.get(name), names)
                    yield done, record, None

    if not metadata.num_rows:
        raise FileError("it is empty")
    return Table("Parquet", records, lambda: done / metadata.num_rows, "row", keyed=True)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, KeyError, OverflowError, MemoryError) as error:
        raise FileError("the Parquet data is cut short, damaged or encrypted") from error


def _chunks(metadata: Any) -> Iterator[Any]:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield from map(group.column, range(group.num_columns))


def _check_declared_size(metadata: Any, packed: int) -> None:
    total = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        size = sum(each.total_uncompressed_size + VALUE * each.num_values for each in chunks)
        total += size
        if size > limits.ROW_GROUP or limits.is_bomb(packed, total):
            raise _too_large(total)


def _too_large(unpacked: int) -> FileError:
    return FileError(
        f"it unpacks to {limits.in_words(unpacked)} or more, which is over {limits.EXPANSION} "
        f"times its size or {limits.in_words(limits.ROW_GROUP)} a row group; save it as JSON Lines"
    )


def _size(array: Any) -> int:
    """Its bytes, with every repeat counted."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary.cast("large_binary"))
        return int(compute.sum(lengths.take(array.indices)).as_py() or 0)
    if types.is_struct(array.type):
        return sum(map(_size, array.flatten()))
    if types.is_map(array.type):
        return _size(array.values)
    return _size(array.flatten()) if types.is_nested(array.type) else int(array.nbytes)


def _values(array: Any) -> list[Any]:
    from pyarrow import types

    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    # Python's times have no nanoseconds.
    plain: list[Any] = (
        array.cast("string") if types.is_timestamp(array.type) else array
    ).to_pylist()
    return plain


class _Feature(msgspec.Struct):
    names: list[str] = []
    feature: "_Feature | None" = None  # of a list's items


class _Info(msgspec.Struct):
    features: dict[str, _Feature | list[Any]] = {}


class _HubMetadata(msgspec.Struct):
    info: _Info


def _class_names(metadata: Any) -> dict[str, dict[Any, str]]:
    """The hub stores a label as a number, and -1 where there is none."""
    stored = (metadata.schema.to_arrow_schema().metadata or {}).get(b"huggingface", b"")
    try:
        features = msgspec.json.decode(stored, type=_HubMetadata).info.features
    except msgspec.DecodeError:
        return {}
    return {
        name: dict(enumerate(names))
        for name, each in features.items()
        if isinstance(each, _Feature) and (names := (each.feature or each).names)
    }


def _named(value: Any, names: dict[Any, str]) -> Any:
    if type(value) is list:
        return [_named(item, names) for item in value]
    return names.get(value) if type(value) is int else value
