"""The input's rows again, with columns of answers added."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from bayesq.files import writers
from bayesq.files.columns import FIELD_PREFIX
from bayesq.files.failures import FileError, named, naming
from bayesq.files.shapes import Row
from bayesq.files.source import Source

TABLES: dict[str, Callable[..., Any]] = {
    ".csv": partial(writers.delimited, separator=","),
    ".tsv": partial(writers.delimited, separator="\t"),
    ".xlsx": writers.workbook,
}
RECORDS = {".jsonl": writers.json_lines, ".ndjson": writers.json_lines, ".json": writers.json_list}


class Output:
    """`columns` are the names that ours got: `label` is `bayesq_label` if the input has one."""

    def __init__(
        self,
        path: str,
        file: IO[bytes],
        names: list[str],
        nested: dict[str, str | None],
        columns: Sequence[str],
        stack: ExitStack,
    ) -> None:
        self._path = path
        self._names, self._nested = names, nested
        self.columns = _beside(names, columns) if names else list(columns)
        suffix = Path(path).suffix.lower()
        self._as_records = suffix in RECORDS
        self._write: Callable[[Any], object]
        if self._as_records:
            self._keys = _distinct(self._names)
            self._write = stack.enter_context(RECORDS[suffix](file))
        else:
            header = [f"input.{name}" if name in self._nested else name for name in names]
            header += [*self._nested, *self.columns]
            self._write = stack.enter_context(TABLES[suffix](file, header))

    def write(self, row: Row, values: Sequence[Any]) -> None:
        """Write the row's own cells, then one value for each of `columns`."""
        cells, width = row.cells, len(self._names)
        entry: list[Any] | dict[str, Any]
        if self._as_records:
            entry = dict(cells if isinstance(cells, dict) else zip(self._keys, cells, strict=False))
            if len(cells) > len(entry):
                entry["unread"] = list(cells)[width:]
            entry.update(zip(self.columns, values, strict=True))
        elif isinstance(cells, dict):
            nested = (row.fields.get(name) if name else row.text for name in self._nested.values())
            entry = [*map(cells.get, self._names), *nested, *values]
        else:  # a row's surplus cells go last, to keep our columns in line
            entry = [*cells[:width], *values, *cells[width:]]
        try:
            self._write(entry)
        except (FileError, OSError) as error:
            raise named(self._path, error) from error


def open_output(
    path: str, source: Source, columns: Sequence[str]
) -> AbstractContextManager[Output]:
    """Write in the format that the suffix names. `path` changes only if the block succeeds."""
    with naming(path):
        _check_target(path)
        if source.path != "-" and Path(path).exists() and Path(path).samefile(source.path):
            raise FileError("it is the input; give --output another name")
    names = _input_names(source)
    return _drafted(path, names, _nested(source, names), columns)


def write_table(path: str, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A table of our own, in the same formats and as safely."""
    with naming(path):
        _check_target(path)
    nothing = Row("", None, None, 0, None, [])
    with _drafted(path, [], {}, names) as output:
        for values in rows:
            output.write(nothing, values)


@contextmanager
def _drafted(
    path: str, names: list[str], nested: dict[str, str | None], columns: Sequence[str]
) -> Iterator[Output]:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".bayesq-{secrets.token_hex(4)}.part")
    writing = ExitStack()
    try:
        with naming(path):
            file = writing.enter_context(draft.open("xb"))
            if target.exists():
                shutil.copymode(target, draft)
            output = Output(path, file, names, nested, columns, writing)
        yield output
        with naming(path):
            writing.close()
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    except BaseException as failure:
        with suppress(OSError):  # a full disk fails again here, and would hide the first message
            writing.__exit__(type(failure), failure, failure.__traceback__)
        with suppress(OSError):
            draft.unlink()
        raise


def _check_target(path: str) -> None:
    if Path(path).suffix.lower() not in TABLES | RECORDS:
        raise FileError("--output must end in .csv, .tsv, .xlsx, .jsonl or .json")
    if Path(path).exists() and not Path(path).is_file():
        raise FileError("it is not an ordinary file")


def _input_names(source: Source) -> list[str]:
    if not source.table.keyed:
        return list(source.table.names)
    names: dict[str, Any] = {}
    for row in source:  # any record may bring a new key
        names.update(row.cells)
    return list(names)


def _nested(source: Source, names: list[str]) -> dict[str, str | None]:
    """Columns for a text and fields that a table would bury in JSON, each with its field."""
    text, fields = source.columns.text, source.columns.fields
    if not source.table.keyed or {*text, *fields.values()} <= set(names):
        return {}
    own: dict[str, str | None] = {} if text == ("text",) else {"text": None}
    return own | {FIELD_PREFIX + name: name for name in fields}


def _beside(names: Iterable[str], ours: Sequence[str]) -> list[str]:
    taken = {name.casefold() for name in names}
    chosen = []
    for name in ours:
        while name.casefold() in taken:
            name = f"bayesq_{name}"
        taken.add(name.casefold())
        chosen.append(name)
    return chosen


def _distinct(names: Sequence[str]) -> list[str]:
    """A header may have empty and repeated names, which JSON keys cannot."""
    return [
        name if name and name not in names[:index] else f"{name} (column {index + 1})".lstrip()
        for index, name in enumerate(names)
    ]
